"""Naive Bayes."""

from gapfit.learn.base import Learner


class NaiveBayes(Learner):
    """Naive Bayes."""
