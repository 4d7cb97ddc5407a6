"""Accelerators. Each gives the numbers of an arm's pipeline, and a test holds it to that."""
