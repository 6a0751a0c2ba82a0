"""Pure functions from what a study stored to tidy tables and plain sentences."""
