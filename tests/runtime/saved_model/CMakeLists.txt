sparseflow_test(saved_model LINKS sf_saved_model)
if(NOT SPARSEFLOW_SANITIZE)  # Python cannot load a library that has a sanitizer
  sparseflow_python_test(saved_model.recorded EMULATED DEPENDS sparseflow_cli tensorflow)
  add_dependencies(test_saved_model test_saved_model.recorded)
endif()
