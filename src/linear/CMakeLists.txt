sparseflow_library(linear LINKS sf_model)
