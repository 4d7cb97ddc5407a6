"""Schedules as Prefect deployments."""
