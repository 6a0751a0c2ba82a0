"""The engine: a study's design, its cells, their running and their storage."""
