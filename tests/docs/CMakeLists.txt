# The examples need the Python package, which is built without sanitizers.
if(SPARSEFLOW_PYTHON)
  sparseflow_python_test(docs DEPENDS products python_package)
endif()
