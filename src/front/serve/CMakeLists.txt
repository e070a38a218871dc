sparseflow_library(serve INTERNAL LINKS sf_interchange sf_http dep::boost dep::rapidjson dep::zlib)

file(READ page.html page)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page.html)
file(CONFIGURE OUTPUT generated/page_text.h @ONLY CONTENT
  "#pragma once\ninline constexpr char kPageText[] = R\"page(@page@)page\";\n")
target_include_directories(sf_serve PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
