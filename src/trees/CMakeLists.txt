sparseflow_library(trees LINKS sf_model)
