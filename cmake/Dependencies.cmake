# Each dependency becomes a target dep::NAME. A missing one is reported by its Debian package.
set(missing_packages "")

function(sparseflow_dependency name package header)
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES eigen3)
  add_library(dep::${name} INTERFACE IMPORTED)
  if(ARGN)
    find_library(${name}_LIBRARY NAMES ${ARGN})
    target_link_libraries(dep::${name} INTERFACE ${${name}_LIBRARY})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR (ARGN AND NOT ${name}_LIBRARY))
    set(missing_packages "${missing_packages} ${package}" PARENT_SCOPE)
  endif()
  target_include_directories(dep::${name} INTERFACE ${${name}_INCLUDE_DIR})
endfunction()

sparseflow_dependency(boost libboost-dev boost/beast/http/basic_parser.hpp)
sparseflow_dependency(cli11 libcli11-dev CLI/CLI.hpp)
sparseflow_dependency(eigen libeigen3-dev unsupported/Eigen/FFT)
sparseflow_dependency(fast_float libfast-float-dev fast_float/fast_float.h)
sparseflow_dependency(fmt libfmt-dev fmt/core.h fmt)
sparseflow_dependency(highway libhwy-dev hwy/highway.h)
sparseflow_dependency(json nlohmann-json3-dev nlohmann/json.hpp)
sparseflow_dependency(snappy libsnappy-dev snappy-c.h snappy)
sparseflow_dependency(rapidjson rapidjson-dev rapidjson/reader.h)
sparseflow_dependency(re2 libre2-dev re2/re2.h re2)
sparseflow_dependency(robin_map robin-map-dev tsl/robin_map.h)
sparseflow_dependency(utf8proc libutf8proc-dev utf8proc.h utf8proc)
sparseflow_dependency(zlib zlib1g-dev zlib.h z)
sparseflow_dependency(zstd libzstd-dev zstd.h zstd)

if(missing_packages)
  message(FATAL_ERROR "sparseflow needs more libraries. On Debian or Ubuntu:\n"
                      "  sudo apt-get install${missing_packages}\n"
                      "Elsewhere, or without root, `./dev build` and `./dev wheel` take them from conda-forge.")
endif()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Three targets (AVX-512, AVX2, portable) keep the build short and the binaries small. Later Highways have more.
  set(unused_targets HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL)
  file(READ ${highway_INCLUDE_DIR}/hwy/detect_targets.h known_targets)
  foreach(target IN ITEMS HWY_SSE2 HWY_AVX3_ZEN4 HWY_AVX3_SPR HWY_AVX10_2)
    if(known_targets MATCHES "#define ${target} ")
      string(APPEND unused_targets |${target})
    endif()
  endforeach()
  target_compile_definitions(dep::highway INTERFACE "HWY_DISABLED_TARGETS=(${unused_targets})")
else()
  # The portable target is the one that every such processor has, which on aarch64 is NEON.
  target_compile_definitions(dep::highway INTERFACE HWY_COMPILE_ONLY_STATIC)
endif()

if(SPARSEFLOW_SANITIZE OR NOT CMAKE_BUILD_TYPE MATCHES "Rel")
  target_link_libraries(dep::highway INTERFACE hwy)  # only its assertions need the library
endif()

# From version 11, fmt keeps format() and join() in other headers than those that the sources name. It also deprecates
# the conversion of a format string, for which version 9 has no other spelling.
if(EXISTS ${fmt_INCLUDE_DIR}/fmt/base.h)
  target_compile_options(dep::fmt INTERFACE "SHELL:-include fmt/ranges.h" -Wno-deprecated-declarations)
endif()

# glibc has iconv. But where GNU's libiconv is installed, as with conda, that one's header is found first.
add_library(dep::iconv INTERFACE IMPORTED)
find_library(iconv_LIBRARY iconv)
if(iconv_LIBRARY)
  target_link_libraries(dep::iconv INTERFACE ${iconv_LIBRARY})
endif()

find_package(Threads REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
