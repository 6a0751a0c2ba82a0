"""Partial least squares."""

from gapfit.learn.base import Learner


class PLS(Learner):
    """Partial least squares."""
