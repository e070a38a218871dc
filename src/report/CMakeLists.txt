sparseflow_library(report LINKS sf_model)
