cmake_minimum_required(VERSION 3.25)
project(sparseflow VERSION 0.1.0 LANGUAGES C CXX)

option(SPARSEFLOW_TESTS "Build the tests, examples and benchmarks" OFF)
option(SPARSEFLOW_PYTHON "Build the Python package" OFF)
option(SPARSEFLOW_PACKAGE "Prepare the tarball and the .deb that cpack makes" OFF)
option(SPARSEFLOW_WERROR "Treat warnings as errors" OFF)
# Most of a file's compile time goes to headers that its folder shares.
option(CMAKE_UNITY_BUILD "Compile each folder as one unit" ON)
set(SPARSEFLOW_LICENCES "" CACHE PATH "A folder of the libraries' licences, for a package that carries their code")
set(SPARSEFLOW_SANITIZE "" CACHE STRING "Sanitizers to build with, as in -fsanitize=")

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

# A folder with a CMakeLists.txt is a part of the build; scripts/check_layers.py says what each may use.
sparseflow_add_subdirectories(src)
include(cmake/Install.cmake)
if(SPARSEFLOW_PACKAGE)
  include(cmake/Packaging.cmake)
endif()

if(SPARSEFLOW_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  sparseflow_add_subdirectories(tests)
  add_subdirectory(examples)
endif()
if(SPARSEFLOW_PYTHON)
  add_subdirectory(python)
endif()
