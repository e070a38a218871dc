if(CMAKE_CROSSCOMPILING)
  sparseflow_python_test(aarch64 EMULATED DEPENDS sparseflow_cli)
endif()
