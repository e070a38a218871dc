sparseflow_library(core LINKS dep::fmt dep::highway dep::fast_float Threads::Threads)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS SPARSEFLOW_VERSION="${PROJECT_VERSION}")
