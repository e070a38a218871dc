sparseflow_test(data LINKS sf_data)
