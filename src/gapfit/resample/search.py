"""Choosing settings by their held-out score."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from gapfit.data.outcome import Binary
from gapfit.metrics import METRICS


def combinations(space: Mapping[Any, Sequence[Any]]) -> list[dict[Any, Any]]:
    """Every way to give each setting one of its values."""
    return [dict(zip(space, values, strict=True)) for values in itertools.product(*space.values())]


def held_out_risks(folds: np.ndarray, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """Each row's risk from `predict(training rows, held-out rows)` in the fold that holds it out."""
    risks = np.empty(len(folds))
    for fold in np.unique(folds):
        risks[folds == fold] = predict(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
    return risks


def loss(metric: str, outcome: Binary, risks: np.ndarray, folds: np.ndarray) -> float:
    """The metric's mean distance from its ideal, over the folds in which it is defined."""
    chosen = METRICS[metric]
    scores = np.array([chosen.function(outcome.event[folds == k], risks[folds == k]) for k in np.unique(folds)])
    defined = scores[~np.isnan(scores)]
    return float(np.abs(defined - chosen.ideal).mean()) if len(defined) else np.inf
