"""The one sequence from a config to a result, and what is made of several results."""
