sparseflow_library(wire LINKS sf_platform dep::snappy dep::utf8proc)
