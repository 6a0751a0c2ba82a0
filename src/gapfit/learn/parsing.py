"""What may be given wherever a learner is asked for."""

from typing import Any

from gapfit.errors import InputError
from gapfit.learn.base import Learner
from gapfit.learn.foreign import ForeignLearner


def parse_learner(learner: Any) -> Learner:
    """The learner that a name, or any scikit-learn classifier, stands for."""
    # The registry imports the stack, which imports this file.
    from gapfit.learn import make_learner

    if isinstance(learner, str):
        return make_learner(learner.strip().lower())
    if isinstance(learner, Learner):
        return learner
    if not hasattr(learner, "predict_proba"):
        raise InputError(
            f"{learner!r} gives no probabilities. Give a name such as 'logistic', or a classifier with predict_proba."
        )
    return ForeignLearner(learner)
