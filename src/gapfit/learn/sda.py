"""Shrinkage discriminant analysis (Ahdesmaki and Strimmer 2010)."""

import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field

from gapfit.learn.base import Training
from gapfit.learn.design import scores
from gapfit.learn.scorer import Encoding, Link, Scorer, inner_folds

_FOLDS = 3
_LEAST_SHRINKAGE = 1e-6
"""Keeps collinear columns solvable."""
_LEAST_VARIANCE = 1e-4
"""Of the squared gap between the class means, for a column that does not vary within the classes."""


class SDA(Scorer):
    """Linear discriminant analysis with the correlations, variances and class shares each shrunk, as in R's `sda`.

    `shrinkage` draws the correlations towards zero, and is estimated unless given; `diagonal` ignores them. The
    posterior is too sure of itself on clinical columns, which are seldom normal, so it is calibrated on held-out
    patients; `calibrate=False` gives R's. Variances are drawn towards their median, which makes the units matter a
    little, unless `standardise`.
    """

    complexity = 0
    search_space: ClassVar = {"shrinkage": [None, 0.5, 1.0, 0.1, 0.25, 0.75, 0.01, 0.9, 0.05, 0.35]}

    def __init__(
        self,
        *,
        shrinkage: Annotated[float, Field(ge=0, le=1)] | None = None,
        diagonal: bool = False,
        calibrate: bool = True,
        standardise: bool = False,
        tame: bool = False,
    ) -> None:
        self.shrinkage = shrinkage
        self.diagonal = diagonal
        self.calibrate = calibrate
        self.standardise = standardise
        self.tame = tame

    @property
    def summary(self) -> str:
        return "Shrinkage discriminant analysis" + ", calibrated on held-out patients" * self.calibrate + "."

    def settings_to_try(self, length: int | None, width: int) -> list[dict[str, Any]]:
        """One column has no correlations to shrink."""
        return super().settings_to_try(length if width > 1 else 1, width)

    def fit(self, training: Training, tuning: Any, seed: int) -> Self:
        self.encoding_, matrix = Encoding.learn(training, self.tame, self.standardise)
        event, columns = training.outcome.event, matrix[:, 1:]
        self.coefficients_, self.shrinkage_ = _discriminant(columns, event, 1.0 if self.diagonal else self.shrinkage)
        self.link_ = Link.of_log_odds(len(event))
        if self.calibrate:
            fold, held_out = inner_folds(training, seed, _FOLDS), np.empty(len(event))
            for held in fold == np.arange(_FOLDS)[:, None]:
                held_out[held] = matrix[held] @ _discriminant(columns[~held], event[~held], self.shrinkage_)[0]
            self.link_ = Link.learn(held_out, event)
        return self

    def score(self, values: np.ndarray) -> np.ndarray:
        """The posterior log-odds."""
        return scores(self.encoding_.matrix(values), np.arange(len(values)), self.coefficients_)


def _discriminant(columns: np.ndarray, event: np.ndarray, shrinkage: float | None) -> tuple[np.ndarray, float]:
    """The intercept and slopes of the posterior log-odds, and the shrinkage of the correlations."""
    (rows, width), events = columns.shape, np.count_nonzero(event)
    coefficients = np.zeros(width + 1)
    coefficients[0] = _prior_log_odds(events, rows)
    if not (width and 0 < events < rows):
        return coefficients, 1.0
    means = np.array([~event / (rows - events), event / events]) @ columns
    gap, centred = means[1] - means[0], columns - means[event.astype(np.intp)]
    squares = centred * centred
    sums = squares.sum(axis=0)
    variances = _shrunk_variances(squares, sums / rows) * (rows / max(rows - 2, 1))
    scale = np.sqrt(np.maximum(variances, _LEAST_VARIANCE * gap * gap + 1e-200))
    # Of length one, so that their products are correlations; a column of mere rounding error is zero.
    unit = centred / np.sqrt(np.where(sums > 1e-20 * (means * means).sum(axis=0), sums, np.inf))
    gram = unit.T @ unit if width <= rows else unit @ unit.T
    shrinkage = max(_correlation_shrinkage(unit, gram) if shrinkage is None else shrinkage, _LEAST_SHRINKAGE)
    gram *= 1 - shrinkage
    gram.flat[:: len(gram) + 1] += shrinkage
    if width <= rows:
        slopes = np.linalg.solve(gram, gap / scale)
    else:  # Woodbury's identity
        slopes = (gap / scale - (1 - shrinkage) * np.linalg.solve(gram, unit @ (gap / scale)) @ unit) / shrinkage
    coefficients[1:] = slopes / scale
    coefficients[0] -= coefficients[1:] @ (means[0] + means[1]) / 2
    return coefficients, shrinkage


def _intensity(noise: float, distance: float, rows: int) -> float:
    """How far to shrink: the estimates' sampling variance over their squared distance from the target."""
    return min(max(float(noise / distance) / max(rows - 1, 1), 0.0), 1.0) if distance > 0 else 1.0


def _prior_log_odds(events: int, rows: int) -> float:
    rate = min(max(events, 0.5), rows - 0.5) / rows
    rate += (0.5 - rate) * _intensity(rate * (1 - rate), (0.5 - rate) ** 2, rows)
    return math.log(rate / (1 - rate))


def _shrunk_variances(squares: np.ndarray, variances: np.ndarray) -> np.ndarray:
    ascending = np.sort(variances)
    towards = (ascending[len(ascending) // 2] + ascending[(len(ascending) - 1) // 2]) / 2 - variances
    noise = np.vdot(squares, squares) / len(squares) - variances @ variances
    return variances + towards * _intensity(noise, towards @ towards, len(squares))


def _correlation_shrinkage(unit: np.ndarray, gram: np.ndarray) -> float:
    """Schafer and Strimmer's (2005) estimate. Its sums over pairs of columns need no columns x columns matrix."""
    squares = unit * unit
    by_row = squares.sum(axis=1)
    correlations = np.vdot(gram, gram) - by_row.sum()
    noise = len(unit) * (by_row @ by_row - np.vdot(squares, squares)) - correlations
    return _intensity(noise, correlations if correlations > 1e-10 else 0.0, len(unit))
