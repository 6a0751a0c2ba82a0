"""Nearest neighbours."""

from gapfit.learn.base import Learner


class KNN(Learner):
    """Nearest neighbours."""
