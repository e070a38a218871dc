sparseflow_library(math LINKS sf_execution)
