# A wheel for Python 3.12 or later asks for the stable ABI, so native/ keeps to the limited API.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
# A module that is built with NumPy 2's headers runs with NumPy 1 too.
execute_process(COMMAND ${Python_EXECUTABLE} -c "import numpy; print(numpy.get_include())"
  OUTPUT_VARIABLE numpy_headers OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

# The build folder gets a whole package, with links to the Python sources, for the tests to import.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sparseflow)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/sparseflow sparseflow/*.*)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/sparseflow/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
nanobind_add_module(_native STABLE_ABI NB_DOMAIN sparseflow NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_include_directories(_native SYSTEM PRIVATE ${numpy_headers})
target_link_libraries(_native PRIVATE sf_interchange)
target_link_options(_native PRIVATE -Wl,--exclude-libs,ALL)  # so that nothing can clash with another module's symbols
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

file(GLOB definitions CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/runtime/ops/*/ops.def)
set(generator ${PROJECT_SOURCE_DIR}/scripts/generate_python.py)
file(GLOB generator_modules CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/scripts/op_generator/*.py)
set(generated_modules ${package}/raw_ops.py ${package}/_options.py)
add_custom_command(OUTPUT ${generated_modules}
  COMMAND Python::Interpreter -B ${generator} $<TARGET_FILE:_native> ${definitions}
  DEPENDS _native ${generator} ${generator_modules} ${definitions} COMMENT "Generating raw_ops and the estimators' options")
add_custom_target(python_package ALL DEPENDS ${generated_modules})
if(TARGET sparseflow_arrow)
  add_dependencies(python_package sparseflow_arrow)
  file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libsparseflow-arrow.so ${package}/libsparseflow-arrow.so SYMBOLIC)
endif()

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION sparseflow COMPONENT python)
  install(FILES ${generated_modules} DESTINATION sparseflow COMPONENT python)
  # Only beside the package can the program find a wheel's libraries, wherever pip puts commands.
  install(TARGETS sparseflow_cli RUNTIME DESTINATION sparseflow.scripts COMPONENT python)
  install(FILES _sparseflow_launcher.py DESTINATION . COMPONENT python)
  if(SPARSEFLOW_LICENCES)
    install(DIRECTORY ${SPARSEFLOW_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses COMPONENT python)
  endif()
endif()

if(SPARSEFLOW_TESTS)
  sparseflow_python_test(python FOLDER ${PROJECT_SOURCE_DIR}/tests/python DEPENDS python_package sparseflow_cli)
endif()
