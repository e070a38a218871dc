sparseflow_library(interchange LINKS sf_linear sf_trees dep::json)
