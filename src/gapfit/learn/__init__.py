"""Learners: arrays and an outcome in, the risk of the event out."""

from typing import Any

from gapfit.learn.base import Learner, Training
from gapfit.learn.blend import Blend
from gapfit.learn.boosting import XGBoost
from gapfit.learn.cox import Cox
from gapfit.learn.foreign import ForeignLearner
from gapfit.learn.forest import Forest
from gapfit.learn.frugal_tree import FrugalTree
from gapfit.learn.knn import KNN
from gapfit.learn.logistic import Logistic
from gapfit.learn.mlp import MLP
from gapfit.learn.naive_bayes import NaiveBayes
from gapfit.learn.parsing import parse_learner
from gapfit.learn.pls import PLS
from gapfit.learn.sda import SDA
from gapfit.learn.stack import Stack
from gapfit.learn.stepwise import StepwiseCox
from gapfit.learn.svm import SVM
from gapfit.registry import build

__all__ = [
    "KNN",
    "LEARNERS",
    "MLP",
    "PLS",
    "SDA",
    "SVM",
    "Blend",
    "Cox",
    "ForeignLearner",
    "Forest",
    "FrugalTree",
    "Learner",
    "Logistic",
    "NaiveBayes",
    "Stack",
    "StepwiseCox",
    "Training",
    "XGBoost",
    "make_learner",
    "parse_learner",
]

LEARNERS: dict[str, type[Learner]] = {
    "logistic": Logistic,
    "forest": Forest,
    "xgboost": XGBoost,
    "blend": Blend,
    "cox": Cox,
    "cox-stepwise": StepwiseCox,
    "naive-bayes": NaiveBayes,
    "sda": SDA,
    "pls": PLS,
    "knn": KNN,
    "svm": SVM,
    "mlp": MLP,
    "stack": Stack,
    "frugal-tree": FrugalTree,
}


def make_learner(name: str, /, **settings: Any) -> Learner:
    """The learner called `name`, as in `make_learner("forest", trees=500)`."""
    return build(LEARNERS, "learner", name, settings)
