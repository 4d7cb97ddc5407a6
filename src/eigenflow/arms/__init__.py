"""An arm is one scikit-learn pipeline: steps, preprocessing, a reducer and a model."""
