function(sparseflow_add_subdirectories parent)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${parent}/CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# With CMAKE_UNITY_BUILD, a folder's sources are one unit. Highway includes its files again, so those stay apart.
function(sparseflow_group_for_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} highway_lines REGEX "foreach_target.h")
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    if(NOT highway_lines)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endif()
  endforeach()
endfunction()

# sparseflow_library(NAME [INTERNAL] LINKS targets...): the folder's sources as the static library sf_NAME.
# Unless INTERNAL, it is also a part of libsparseflow.so.
function(sparseflow_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg INTERNAL "" LINKS)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(sf_${name} STATIC ${sources})
  sparseflow_group_for_unity(sf_${name} ${sources})
  target_include_directories(sf_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(sf_${name} PUBLIC ${arg_LINKS})
  if(NOT arg_INTERNAL)
    set_property(GLOBAL APPEND PROPERTY SPARSEFLOW_LIBRARIES sf_${name})
  endif()
endfunction()

# sparseflow_test(NAME LINKS targets...): the folder's sources as the GoogleTest program test_NAME.
function(sparseflow_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINKS)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(test_${name} ${sources})
  sparseflow_group_for_unity(test_${name} ${sources})
  target_compile_options(test_${name} PRIVATE -O0)  # tests take longer to compile than to run
  target_link_libraries(test_${name} PRIVATE ${arg_LINKS} sf_test_support GTest::gmock_main)
  set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
  add_test(NAME ${name} COMMAND test_${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "ASAN_OPTIONS=allocator_may_return_null=1;TSAN_OPTIONS=allocator_may_return_null=1:die_after_fork=0")
endfunction()

# sparseflow_python_test(NAME [EMULATED] [FOLDER path] DEPENDS targets...): the folder's test_*.py, which use programs as a
# user does. A cross build runs only those marked EMULATED, with the sysroot's Python, which has no further packages.
function(sparseflow_python_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg EMULATED FOLDER DEPENDS)
  if(NOT arg_FOLDER)
    set(arg_FOLDER ${CMAKE_CURRENT_SOURCE_DIR})
  endif()
  set(interpreter ${Python3_EXECUTABLE})
  if(SPARSEFLOW_PYTHON)
    set(interpreter ${Python_EXECUTABLE})
  endif()
  add_custom_target(test_${name} ALL)
  add_dependencies(test_${name} ${arg_DEPENDS})
  if(CMAKE_CROSSCOMPILING)
    if(NOT arg_EMULATED)
      return()
    endif()
    set(interpreter ${CMAKE_CROSSCOMPILING_EMULATOR} ${CMAKE_SYSROOT}/usr/bin/python3)
  endif()
  add_test(NAME ${name} COMMAND ${interpreter} -B -m unittest discover -s ${arg_FOLDER})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "SPARSEFLOW_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${PROJECT_BINARY_DIR}/python")
endfunction()

# The kernel cannot start a program for another processor, so the Python tests start this script in its place.
if(CMAKE_CROSSCOMPILING_EMULATOR)
  list(JOIN CMAKE_CROSSCOMPILING_EMULATOR "' '" emulator)
  file(GENERATE OUTPUT emulated-sparseflow
    CONTENT "#!/bin/sh\nexec '${emulator}' '$<TARGET_FILE:sparseflow_cli>' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()

# What `./dev build` makes, and the generated sources that the linter needs. Folders add themselves to both.
add_custom_target(products)
add_custom_target(generated)
