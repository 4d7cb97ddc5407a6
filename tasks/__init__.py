"""Prefect tasks: retries, caching and logging around the library's functions."""
