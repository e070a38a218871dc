# A sanitized library cannot be linked into the plain programs that this builds.
if(NOT SPARSEFLOW_SANITIZE)
  sparseflow_python_test(docs DEPENDS products)
endif()
