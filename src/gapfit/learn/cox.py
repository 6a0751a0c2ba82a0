"""Cox regression."""

from gapfit.learn.base import Learner


class Cox(Learner):
    """Cox regression."""
