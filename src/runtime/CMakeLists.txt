sparseflow_library(runtime LINKS sf_kernel sf_wire)
