sparseflow_library(interchange LINKS sf_linear)
