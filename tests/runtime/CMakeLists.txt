sparseflow_test(runtime LINKS sf_ops)
