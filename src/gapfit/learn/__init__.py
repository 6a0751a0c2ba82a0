"""Learners: arrays and an outcome in, the risk of the event out."""

from typing import Any

from gapfit.learn.base import Learner, Training
from gapfit.learn.boosting import XGBoost
from gapfit.learn.foreign import ForeignLearner
from gapfit.learn.forest import Forest
from gapfit.learn.logistic import Logistic
from gapfit.registry import build

__all__ = [
    "LEARNERS",
    "ForeignLearner",
    "Forest",
    "Learner",
    "Logistic",
    "Training",
    "XGBoost",
    "make_learner",
]

LEARNERS: dict[str, type[Learner]] = {
    "logistic": Logistic,
    "forest": Forest,
    "xgboost": XGBoost,
}


def make_learner(name: str, /, **settings: Any) -> Learner:
    """The learner called `name`, as in `make_learner("forest", trees=500)`."""
    return build(LEARNERS, "learner", name, settings)
