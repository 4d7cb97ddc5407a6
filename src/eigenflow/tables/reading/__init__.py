"""Find the cells of a table, without understanding them: what studies and predictions share."""
