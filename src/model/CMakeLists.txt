sparseflow_library(model LINKS sf_data dep::zlib)
