sparseflow_library(data LINKS sf_algorithms dep::zlib dep::utf8proc dep::robin_map)
