sparseflow_test(model LINKS sf_interchange)
