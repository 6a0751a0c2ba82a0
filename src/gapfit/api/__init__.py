"""What users call: each command as a function, and its result."""
