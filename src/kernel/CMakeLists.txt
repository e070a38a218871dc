sparseflow_library(kernel LINKS sf_core dep::robin_map)
