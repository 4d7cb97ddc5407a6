"""Example studies, run by name: `eigenflow run wine`."""
