# Each folder is a family: ops.def declares its ops, and the sources hold their kernels and gradients. The one
# exception is shape_rules, which serves all families.
file(GLOB definitions CONFIGURE_DEPENDS */ops.def)
file(GLOB family_sources CONFIGURE_DEPENDS */*.cc)
set(generator ${PROJECT_SOURCE_DIR}/scripts/generate_ops.py)
file(GLOB generator_modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/op_generator/*.py)
set(generated ${PROJECT_BINARY_DIR}/generated)

set(headers ${generated}/include/sparseflow/ops/all.h)
foreach(definition IN LISTS definitions)
  cmake_path(GET definition PARENT_PATH folder)
  cmake_path(GET folder FILENAME family)
  list(APPEND headers ${generated}/include/sparseflow/ops/${family}.h)
endforeach()

# Only the stamp always changes, so that editing one family rebuilds only what includes it.
add_custom_command(
  OUTPUT ${generated}/ops.stamp BYPRODUCTS ${generated}/op_table.cc ${generated}/ops.md ${headers}
  COMMAND Python3::Interpreter -B ${generator} ${generated} ${definitions}
  COMMAND ${CMAKE_COMMAND} -E touch ${generated}/ops.stamp
  DEPENDS ${generator} ${generator_modules} ${definitions} COMMENT "Generating the op builders")
add_custom_target(generated_ops DEPENDS ${generated}/ops.stamp)
add_dependencies(generated generated_ops)

sparseflow_library(ops LINKS sf_compiler sf_math dep::iconv dep::re2 dep::utf8proc)
target_link_libraries(sf_ops PRIVATE dep::eigen)
target_sources(sf_ops PRIVATE ${family_sources} ${generated}/op_table.cc)
sparseflow_group_for_unity(sf_ops ${family_sources})
target_include_directories(sf_ops PUBLIC ${generated}/include)
add_dependencies(sf_ops generated_ops)
