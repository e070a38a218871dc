sparseflow_library(formats LINKS sf_table dep::iconv dep::rapidjson dep::zlib dep::zstd)
if(SPARSEFLOW_SANITIZE MATCHES undefined AND CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  target_compile_options(sf_formats PRIVATE -fsanitize-ignorelist=${PROJECT_SOURCE_DIR}/cmake/sanitizer_exceptions.txt)
endif()
