# CPack reads this for each kind of package. A tarball has a folder of its own, so its libraries, libtensorflow among
# them, replace nothing of the system's.
if(CPACK_GENERATOR STREQUAL TGZ)
  list(GET CPACK_INSTALL_CMAKE_PROJECTS 0 build_folder)
  foreach(component IN ITEMS libraries tensorflow)
    list(APPEND CPACK_INSTALL_CMAKE_PROJECTS ${build_folder} sparseflow ${component} /)
  endforeach()
endif()
