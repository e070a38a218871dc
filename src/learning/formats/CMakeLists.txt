sparseflow_library(formats LINKS sf_table dep::iconv dep::rapidjson dep::zlib dep::zstd)
