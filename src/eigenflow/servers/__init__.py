"""The local Prefect and MLflow servers, shared by all commands on one home."""
