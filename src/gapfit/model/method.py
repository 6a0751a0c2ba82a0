"""What is judged and what is saved: a strategy and a learner together."""

from dataclasses import dataclass, field
from typing import Any

from sklearn.base import clone

from gapfit.errors import InputError, suggestion
from gapfit.learn import ForeignLearner, Learner, make_learner
from gapfit.learn.calibration import CALIBRATIONS
from gapfit.metrics import METRICS
from gapfit.model.strategy import Strategy
from gapfit.registry import check_settings
from gapfit.resample.search import combinations


@dataclass(frozen=True)
class Method:
    """Everything that decides a fit, apart from the rows and the seed. It is checked when it is made."""

    strategy: Strategy
    learner: Learner
    """Unfitted."""
    search: dict[str, list[Any]] = field(default_factory=dict)
    """Settings of the learner to choose among by inner cross-validation."""
    tune_by: str = "brier"
    calibration: str | None = None

    def __post_init__(self) -> None:
        if not can_combine(self.strategy, self.learner):
            raise InputError(
                f"Strategy {self.strategy.name!r} leaves the gaps in, and {type(self.learner).__name__} cannot "
                "learn from them. Use the learner 'xgboost', or a strategy that imputes."
            )
        if self.tune_by not in METRICS:
            raise InputError(f"There is no metric {self.tune_by!r} to tune by. {suggestion(self.tune_by, METRICS)}")
        if self.calibration is not None and self.calibration not in CALIBRATIONS:
            raise InputError(
                f"There is no calibration {self.calibration!r}. {suggestion(self.calibration, CALIBRATIONS)}"
            )
        searched: Any = getattr(self.learner, "estimator", self.learner)
        known = searched.get_params()
        for setting, values in self.search.items():
            if setting not in known:
                raise InputError(f"The learner has no setting {setting!r} to search. {suggestion(setting, known)}")
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"The search gives {values!r} for {setting!r}. Give a list of values to try.")
        for part in filter(None, [self.strategy.imputer, *self.learners]):
            check_settings(part)

    @property
    def learners(self) -> list[Learner]:
        """The learner under each combination of the searched settings."""
        return [clone(self.learner).set_params(**settings) for settings in combinations(self.search)]

    @property
    def complexity(self) -> tuple[int, int]:
        """Sorts the simpler first: an equation before trees, a constant before a model, one before many."""
        strategy = self.strategy
        imputing = strategy.imputer.complexity if strategy.imputer else 0
        return self.learner.complexity + imputing + (strategy.members > 1), int(strategy.indicator)


def can_combine(strategy: Strategy, learner: Learner) -> bool:
    return strategy.base != "native" or learner.takes_gaps


def parse_learner(learner: Any) -> Learner:
    """The learner that a name, or any scikit-learn classifier, stands for."""
    if isinstance(learner, str):
        return make_learner(learner.strip().lower())
    if isinstance(learner, Learner):
        return learner
    if not hasattr(learner, "predict_proba"):
        raise InputError(
            f"{learner!r} gives no probabilities. Give a name such as 'logistic', or a classifier with predict_proba."
        )
    return ForeignLearner(learner)


def search_space(learner: Learner, tune: bool | dict[str, list[Any]]) -> dict[str, list[Any]]:
    """What `tune` asks to be searched: nothing, the learner's own space, or the given one."""
    if isinstance(tune, dict):
        return tune
    if tune and not learner.search_space:
        raise InputError("This learner has no search space of its own. Give tune={'setting': [values]}.")
    return learner.search_space if tune else {}
