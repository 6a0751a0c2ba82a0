"""Effects estimated on multiply imputed data, and pooled."""
