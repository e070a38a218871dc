sparseflow_test(execution LINKS sf_execution)
if(CMAKE_CROSSCOMPILING_EMULATOR)
  # qemu 7.2 itself aborts when a forked child starts a thread.
  set_property(TEST execution APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-Parallel.WorksInAForkedChild)
endif()
