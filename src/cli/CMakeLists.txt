file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(sparseflow_cli ${sources})
target_link_libraries(sparseflow_cli PRIVATE sf_interchange dep::cli11 dep::json)
set_target_properties(sparseflow_cli PROPERTIES OUTPUT_NAME sparseflow)
# Nothing in the parser is hot, and it is the slowest file to compile.
set_source_files_properties(main.cc PROPERTIES COMPILE_OPTIONS -O1)
add_dependencies(products sparseflow_cli)
install(TARGETS sparseflow_cli)
