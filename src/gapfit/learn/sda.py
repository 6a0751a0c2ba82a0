"""Shrinkage discriminant analysis."""

from gapfit.learn.base import Learner


class SDA(Learner):
    """Shrinkage discriminant analysis."""
