"""gapfit."""
