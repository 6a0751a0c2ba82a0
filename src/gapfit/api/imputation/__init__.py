"""`complete`: filling the gaps of a table, and its result."""
