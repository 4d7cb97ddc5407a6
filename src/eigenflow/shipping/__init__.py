"""From a scored arm to a model in use: fit, package, load, predict and write."""
