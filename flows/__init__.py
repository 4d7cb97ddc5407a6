"""Prefect flows: the order of the work and nothing else."""

from importlib import import_module

from eigenflow.runtime.guest import as_guest

with as_guest():  # Prefect and MLflow start their telemetry as they are imported.
    import_module("prefect.main")
    import_module("eigenflow.tracking.store")
