"""A fast-and-frugal tree."""

from gapfit.learn.base import Learner


class FrugalTree(Learner):
    """A fast-and-frugal tree."""
