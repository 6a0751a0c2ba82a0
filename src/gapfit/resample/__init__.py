"""Splitting and resampling rows, a whole patient at a time."""
