"""Studies of tables larger than memory: a spectrum of all rows, and models on a sample."""
