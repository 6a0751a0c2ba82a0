"""Cox regression with stepwise selection."""

from gapfit.learn.base import Learner


class StepwiseCox(Learner):
    """Cox regression with stepwise selection."""
