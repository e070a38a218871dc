sparseflow_library(wire LINKS sf_core dep::protozero dep::snappy)
