sparseflow_library(platform LINKS sf_core dep::highway ${CMAKE_DL_LIBS})
target_compile_definitions(sf_platform PRIVATE SPARSEFLOW_LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}")
