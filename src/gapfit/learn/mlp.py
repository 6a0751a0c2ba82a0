"""A neural network with one hidden layer."""

from gapfit.learn.base import Learner


class MLP(Learner):
    """A neural network with one hidden layer."""
