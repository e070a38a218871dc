sparseflow_library(formats LINKS sf_table dep::rapidjson dep::zlib dep::zstd)
