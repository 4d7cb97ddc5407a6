"""Prefect flows: the order of the work and nothing else."""
