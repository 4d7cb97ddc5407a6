"""Score the arms of each model on paired folds, and reach verdicts."""
