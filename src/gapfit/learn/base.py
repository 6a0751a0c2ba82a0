"""What every learner shares: arrays and an outcome in, the risk of the event out."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from gapfit.data.outcome import Binary, Outcome
from gapfit.data.schema import Layout
from gapfit.resample.search import combinations, spread
from gapfit.storable import Storable


@dataclass(frozen=True)
class Training:
    """Training rows. Those that share a number in `groups` are one patient, whom no inner split may divide."""

    values: np.ndarray
    layout: Layout
    outcome: Outcome
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> "Training":
        return Training(self.values[rows], self.layout, self.outcome.take(rows), self.groups[rows])

    def take_columns(self, columns: np.ndarray) -> "Training":
        return Training(self.values.take(columns, axis=1), self.layout.take(columns), self.outcome, self.groups)


class Learner(BaseEstimator, Storable):
    """A way to learn risk. Tuning is a step of its own, so that the members of an ensemble pay for it once."""

    complexity: ClassVar[int] = 1
    """0 for a model that is one equation, 1 for anything else."""
    search_space: ClassVar[dict[str, list[Any]]] = {}
    """The settings that `tune=True` searches."""
    outcomes: ClassVar[tuple[type, ...]] = (Binary,)
    """The kinds of outcome that it can learn."""
    splits_by_order: ClassVar[bool] = False
    """Whether only the order of a number's values matters to it, as to a tree."""
    skips_gaps: ClassVar[bool] = False
    """Whether it does without a missing value, and so needs no training gaps to learn what one means."""

    def takes(self, kind: type) -> bool:
        """Whether it can learn an outcome of this class."""
        return issubclass(kind, self.outcomes)

    def settings_to_try(self, length: int | None, width: int) -> list[dict[str, Any]]:
        """At most `length` settings that span its search space, for a table of `width` columns. None is all."""
        return spread(combinations(self.search_space), length)

    def candidates(self, length: int | None, width: int) -> list[Self]:
        """Copies under each of `settings_to_try`. A setting that its user moved from the default stays there."""
        if (tried := self.settings_to_try(length, width)) == [{}]:
            return [self]
        given, plain = self.get_params(), type(self)().get_params()
        free = [{name: value for name, value in each.items() if given[name] == plain[name]} for each in tried]
        return [clone(self).set_params(**each) for place, each in enumerate(free) if each not in free[:place]]

    @property
    def summary(self) -> str:
        """One line for a reader of the report."""
        return f"The learner {type(self).__name__}, supplied by the analyst."

    @property
    def takes_gaps(self) -> bool:
        """Whether it learns from rows with gaps as they are."""
        return False

    @property
    def holds_rows(self) -> bool:
        """Whether the fitted learner keeps training patients' rows. One from outside gapfit may, unless it says not."""
        return not type(self).__module__.startswith("gapfit.")

    def tune(self, training: Training, seed: int) -> Any:
        """Whatever `fit` needs that is chosen from the data."""
        return None

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        raise NotImplementedError

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        """Each row's risk of the event, whatever other rows come with it."""
        raise NotImplementedError
