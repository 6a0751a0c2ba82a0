"""Choosing settings by their held-out score."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from annotated_types import Interval

from gapfit.data.outcome import Outcome
from gapfit.errors import InputError, listing, suggestion
from gapfit.metrics import METRICS
from gapfit.registry import Count, check_settings
from gapfit.resample.folds import stratified_folds
from gapfit.seeds import derive_seed
from gapfit.stats.scores import mean_of_defined
from gapfit.storable import Storable

Candidate = TypeVar("Candidate")

MOST_COMBINATIONS = 10_000


def combinations(space: Mapping[Any, Sequence[Any]]) -> list[dict[Any, Any]]:
    """Every way to give each setting one of its values."""
    if (count := math.prod(map(len, space.values()))) > MOST_COMBINATIONS:
        raise InputError(
            f"The grid of {listing(space)} has {count:,} combinations, and gapfit tries up to "
            f"{MOST_COMBINATIONS:,}. List fewer values."
        )
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]


def spread(items: list[Candidate], length: int | None) -> list[Candidate]:
    """`length` of the items, each from the middle of an equal stretch of them; all, if there are no more."""
    if length is None or length >= len(items):
        return items
    return [items[(2 * place + 1) * len(items) // (2 * length)] for place in range(length)]


@dataclass(frozen=True)
class Choice(Generic[Candidate]):
    """The candidate with the best held-out score."""

    candidate: Candidate
    risks: np.ndarray
    """Repeats x rows: its held-out risks."""


@dataclass(frozen=True)
class Tuning(Storable):
    """Repeated k-fold cross-validation within the training rows: the one way in which settings are chosen."""

    by: str = "brier"
    folds: Annotated[int, Interval(ge=2)] = 3
    repeats: Count = 1
    length: Count | None = None
    """How many of a learner's own settings are tried; None is all."""

    def __post_init__(self) -> None:
        check_settings(self)
        if self.by not in METRICS:
            raise InputError(f"There is no metric {self.by!r} to tune by. {suggestion(self.by, METRICS)}")

    def split(self, outcome: Outcome, groups: np.ndarray, seed: int) -> np.ndarray:
        """Repeats x rows: the fold that holds each row out."""
        seeds = [seed, *(derive_seed(seed, "folds", repeat) for repeat in range(1, self.repeats))]
        return np.array([stratified_folds(outcome.strata, groups, self.folds, each) for each in seeds])

    def choose(
        self,
        candidates: Sequence[Candidate],
        predict: Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]],
        outcome: Outcome,
        folds: np.ndarray,
    ) -> Choice[Candidate]:
        """`predict(training rows, held-out rows)` gives each candidate's risks. The first of equals wins."""
        risks = np.empty((len(candidates), *folds.shape))
        losses: list[list[float]] = [[] for _ in candidates]
        for repeat, fold_of in enumerate(folds):
            for fold in np.unique(fold_of):
                held = np.flatnonzero(fold_of == fold)
                risks[:, repeat, held] = predict(np.flatnonzero(fold_of != fold), held)
                if len(candidates) > 1:
                    truth = outcome.take(held)
                    for found, risk in zip(losses, risks[:, repeat, held], strict=True):
                        found.append(self._loss(truth, risk))
        best = int(np.nan_to_num(mean_of_defined(np.transpose(losses)), nan=np.inf).argmin())
        return Choice(candidates[best], risks[best])

    def _loss(self, outcome: Outcome, risk: np.ndarray) -> float:
        metric = METRICS[self.by]
        return abs(metric.function(outcome, risk) - metric.ideal)
