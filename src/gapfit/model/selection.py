"""Choosing the predictors, from training rows."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval

from gapfit.data.outcome import Timed
from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.learn import Training, XGBoost
from gapfit.metrics import auroc
from gapfit.registry import Count, check_settings
from gapfit.seeds import derive_seed
from gapfit.storable import Storable

Limit = Annotated[float, Interval(ge=0, le=1)]
Ranker = Literal["gain", "roc"]


@dataclass(frozen=True)
class Selection(Storable):
    """Which predictors a model keeps. The default keeps all."""

    missing_limit: Limit = 1.0
    """A column with a larger share of gaps is dropped."""
    category_missing_limit: Limit | None = None
    """The same for categories, where theirs differs."""
    features: Count | None = None
    """How many of the rest are kept, from the most important."""
    by: Ranker = "gain"

    def __post_init__(self) -> None:
        check_settings(self)

    def screen(self, values: np.ndarray, layout: Layout) -> np.ndarray:
        """The columns within the limits on gaps."""
        for_categories = self.missing_limit if self.category_missing_limit is None else self.category_missing_limit
        limits = np.where(layout.levels > 0, for_categories, self.missing_limit)
        kept = np.flatnonzero(np.isnan(values).mean(axis=0) <= limits)
        if not len(kept):
            raise InputError("Every predictor has more gaps than the missing_limit allows. Raise the limit.")
        return kept

    def choose(self, training: Training, seed: int, ranked: bool = False) -> tuple[np.ndarray, np.ndarray | None]:
        """The kept columns, in the table's order, and their ranking among themselves if one was made."""
        kept = self.screen(training.values, training.layout)
        if self.features is None and not ranked:
            return kept, None
        order = np.argsort(-importance(training.take_columns(kept), self.by, seed), kind="stable")
        best = kept[order[: self.features]]
        return np.sort(best), np.searchsorted(np.sort(best), best)


def importance(training: Training, by: Ranker, seed: int) -> np.ndarray:
    """Each column's share of a boosted model's gain, or its own AUROC."""
    if by == "roc":
        return np.array([_own_auroc(training, j) for j in range(training.values.shape[1])])
    if isinstance(training.outcome, Timed):
        training = replace(training, outcome=training.outcome.censoring_competitors())
    booster = XGBoost(rounds=300, max_depth=2, learning_rate=0.03, min_child_weight=1.5, reg_lambda=1.0)
    seed = derive_seed(seed, "selection")
    gains = booster.fit(training, booster.tune(training, seed), seed).gains()
    return gains / (gains.sum() or 1)


def _own_auroc(training: Training, column: int) -> float:
    """On the rows where it is observed, in whichever direction is better; for unordered levels, the best one's."""
    rows = np.flatnonzero(~np.isnan(training.values[:, column]))
    values, outcome = training.values[rows, column], training.outcome.take(rows)
    markers = [values == level for level in np.unique(values)] if training.layout.nominal[column] else [values]
    return 0.5 + max((abs(np.nan_to_num(auroc(outcome, marker), nan=0.5) - 0.5) for marker in markers), default=0)
