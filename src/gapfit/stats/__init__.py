"""Tests and intervals for scores and tables."""
