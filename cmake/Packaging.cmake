# CPack's tarball and .deb. Both carry Arrow's libraries, which Debian lacks, in lib/sparseflow.
if(NOT TARGET sparseflow_arrow OR NOT SPARSEFLOW_PYARROW)
  message(FATAL_ERROR "The packages take Apache Arrow from pyarrow. Name its folder in SPARSEFLOW_PYARROW.")
endif()
set(private_libraries ${CMAKE_INSTALL_LIBDIR}/sparseflow)

get_target_property(arrow_libraries sparseflow_arrow LINK_LIBRARIES)
file(GLOB_RECURSE arrow_notices ${SPARSEFLOW_PYARROW}-*.dist-info/LICENSE* ${SPARSEFLOW_PYARROW}-*.dist-info/NOTICE*)
install(FILES ${arrow_libraries} DESTINATION ${private_libraries})
install(FILES ${arrow_notices} DESTINATION ${CMAKE_INSTALL_DOCDIR}/arrow)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs ${SPARSEFLOW_LICENCES} TYPE DOC)

foreach(target IN ITEMS sparseflow_cli sparseflow_mpi sparseflow_arrow sparseflow_grpc sparseflow tensorflow)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES
      INSTALL_RPATH "$ORIGIN/../${private_libraries}" INSTALL_RPATH_USE_LINK_PATH OFF)
  endif()
endforeach()

# The tarball also carries the program's other libraries, apart from those that every Linux has.
install(RUNTIME_DEPENDENCY_SET program_libraries
  PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|dl|gcc_s|m|pthread|rt|stdc[+][+])[.]so"
  LIBRARY DESTINATION ${private_libraries} COMPONENT libraries EXCLUDE_FROM_ALL)

set(CPACK_PACKAGE_CONTACT "The sparseflow maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Small, fast runtime for machine learning on sparse data")
set(CPACK_PACKAGE_DESCRIPTION "Trains linear models, boosted trees and embeddings from raw files,\nand runs and serves them and TensorFlow's models.")
set(CPACK_PACKAGE_FILE_NAME sparseflow-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageContents.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DEPENDS tzdata)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS openmpi-bin)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
