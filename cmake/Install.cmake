# libsparseflow.so holds the whole C++ API, so that its users need none of our dependencies' headers.
get_property(libraries GLOBAL PROPERTY SPARSEFLOW_LIBRARIES)
list(TRANSFORM libraries REPLACE "(.+)" "$<TARGET_OBJECTS:\\1>" OUTPUT_VARIABLE objects)
add_library(sparseflow SHARED ${objects})
add_library(sparseflow::sparseflow ALIAS sparseflow)
target_link_libraries(sparseflow PRIVATE ${libraries})
target_compile_features(sparseflow PUBLIC cxx_std_20)
target_include_directories(sparseflow PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/generated/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(sparseflow PROPERTIES
  LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

add_dependencies(products sparseflow)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(sparseflowConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/sparseflow)

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/include/sparseflow)
install(TARGETS sparseflow EXPORT sparseflow)
install(DIRECTORY include/sparseflow ${PROJECT_BINARY_DIR}/generated/include/sparseflow TYPE INCLUDE)
install(EXPORT sparseflow NAMESPACE sparseflow:: FILE sparseflowConfig.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/sparseflowConfigVersion.cmake DESTINATION ${package_folder})
