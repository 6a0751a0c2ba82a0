"""Base learners under a meta-learner."""

from gapfit.learn.base import Learner


class Stack(Learner):
    """Base learners under a meta-learner."""
