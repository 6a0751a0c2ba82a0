"""What every learner shares: arrays and an outcome in, the risk of the event out."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator

from gapfit.data.outcome import Binary
from gapfit.data.schema import Layout
from gapfit.storable import Storable


@dataclass(frozen=True)
class Training:
    """Training rows. Those that share a number in `groups` are one patient, whom no inner split may divide."""

    values: np.ndarray
    layout: Layout
    outcome: Binary
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> "Training":
        return Training(self.values[rows], self.layout, self.outcome.take(rows), self.groups[rows])


class Learner(BaseEstimator, Storable):
    """A way to learn risk. Tuning is a step of its own, so that the members of an ensemble pay for it once."""

    complexity: ClassVar[int] = 1
    """0 for a model that is one equation, 1 for anything else."""
    search_space: ClassVar[dict[str, list[Any]]] = {}
    """The settings that `tune=True` searches."""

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
        """Whether the fitted learner keeps training patients' rows."""
        return False

    def tune(self, training: Training, seed: int) -> Any:
        """Whatever `fit` needs that is chosen from the data."""
        return None

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        raise NotImplementedError

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        """Each row's risk of the event, whatever other rows come with it."""
        raise NotImplementedError
