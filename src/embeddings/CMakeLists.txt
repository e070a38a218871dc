sparseflow_library(embeddings LINKS sf_model)
