"""Predicting one column of a table from the others, for the imputers that stack several such predictions."""
