sparseflow_library(cli INTERNAL LINKS sf_interchange sf_serve dep::cli11 dep::json dep::rapidjson)
# Nothing in the parser is hot, and it is the slowest file to compile.
set_source_files_properties(program.cc PROPERTIES COMPILE_OPTIONS -O1)

add_executable(sparseflow_cli main/main.cc)
target_link_libraries(sparseflow_cli PRIVATE sf_cli)
set_target_properties(sparseflow_cli PROPERTIES OUTPUT_NAME sparseflow)
add_dependencies(products sparseflow_cli)
if(SPARSEFLOW_PACKAGE)
  install(TARGETS sparseflow_cli RUNTIME_DEPENDENCY_SET program_libraries)
else()
  install(TARGETS sparseflow_cli)
endif()
