"""The manual PCA and what can be read from a spectrum."""
