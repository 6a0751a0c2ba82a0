"""What is judged and what is saved: a strategy and a learner together."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sklearn.base import clone

from gapfit.data.outcome import Binary, Outcome
from gapfit.errors import InputError, listing, suggestion
from gapfit.learn import LEARNERS, Learner, Stack
from gapfit.learn.calibration import CALIBRATIONS
from gapfit.metrics import METRICS
from gapfit.model.strategy import Strategy
from gapfit.registry import check_settings
from gapfit.resample.search import Tuning, combinations, spread

PoolBy = Literal["mean", "median"]
Search = bool | dict[str, list[Any]]
"""Whether to search the learner's own space; or the grid to search."""


@dataclass(frozen=True)
class Method:
    """Everything that decides a fit, apart from the rows and the seed. It is checked when it is made."""

    strategy: Strategy
    learner: Learner
    """Unfitted."""
    search: Search = False
    tuning: Tuning = field(default_factory=Tuning)
    calibration: str | None = None
    pool_by: PoolBy = "mean"

    def __post_init__(self) -> None:
        if not can_combine(self.strategy, self.learner):
            able = [name for name, kind in LEARNERS.items() if can_combine(self.strategy, kind())]
            raise InputError(
                f"Strategy {self.strategy.name!r} leaves the gaps to the learner, and {type(self.learner).__name__} "
                f"cannot learn from them. Use a strategy that imputes, or one of the learners {listing(able)}."
            )
        if self.pool_by not in ("mean", "median"):
            raise InputError(f"Risks cannot be pooled by {self.pool_by!r}. Use 'mean' or 'median'.")
        if self.search is True and self.learner.settings_to_try(None, 1) == [{}]:
            other = " For a stack, give it search=True." * isinstance(self.learner, Stack)
            raise InputError("This learner has no search space of its own. Give tune={'setting': [values]}." + other)
        if self.calibration is not None and self.calibration not in CALIBRATIONS:
            raise InputError(
                f"There is no calibration {self.calibration!r}. {suggestion(self.calibration, CALIBRATIONS)}"
            )
        searched: Any = getattr(self.learner, "estimator", self.learner)
        known = searched.get_params()
        for setting, values in (self.search if isinstance(self.search, dict) else {}).items():
            if setting not in known:
                raise InputError(f"The learner has no setting {setting!r} to search. {suggestion(setting, known)}")
            if not isinstance(values, list | tuple) or not values:
                raise InputError(f"The search gives {values!r} for {setting!r}. Give a list of values to try.")
        for part in filter(None, [self.strategy.imputer, *self.learners(1)]):
            check_settings(part)

    def learners(self, width: int) -> list[Learner]:
        """The learner under each of the searched settings, for a table of `width` columns."""
        if not self.search:
            return [self.learner]
        if not isinstance(self.search, dict):
            return self.learner.candidates(self.tuning.length, width)
        tried = spread(combinations(self.search), self.tuning.length)
        return [clone(self.learner).set_params(**settings) for settings in tried]

    def check_outcome(self, kind: type[Outcome]) -> None:
        """Refuse an outcome of a class that the learner, or the metric that tunes it, is not made for."""
        if isinstance(self.learner, Stack) and (objection := self.learner.objection(kind)):
            raise InputError(objection)
        if not self.learner.takes(kind):
            able = [name for name, learner in LEARNERS.items() if learner().takes(kind)]
            given = type(getattr(self.learner, "estimator", self.learner))
            name = next((name for name, learner in LEARNERS.items() if learner is given), given.__name__)
            other = ", or give the follow-up with --time and --horizon" * issubclass(kind, Binary)
            raise InputError(f"The learner {name!r} cannot learn {kind.noun}. Use one of {listing(able, 20)}{other}.")
        if self.search and not issubclass(kind, METRICS[self.tuning.by].outcomes):
            raise InputError(
                f"The metric {self.tuning.by!r} does not score {kind.noun}. Tune by another, such as 'brier'."
            )

    @property
    def complexity(self) -> tuple[int, int]:
        """Sorts the simpler first: an equation before trees, a constant before a model, one before many."""
        strategy = self.strategy
        imputing = strategy.imputer.complexity if strategy.imputer else 0
        return self.learner.complexity + imputing + (strategy.members > 1), int(strategy.indicator)


def can_combine(strategy: Strategy, learner: Learner) -> bool:
    return {"native": learner.takes_gaps, "mia": learner.splits_by_order}.get(strategy.base, True)
