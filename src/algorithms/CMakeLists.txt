sparseflow_library(algorithms LINKS sf_core dep::random123 dep::highway)
