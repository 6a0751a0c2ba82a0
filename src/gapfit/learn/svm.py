"""A radial support vector machine."""

from gapfit.learn.base import Learner


class SVM(Learner):
    """A radial support vector machine."""
