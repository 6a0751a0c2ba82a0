"""Shrinkage discriminant analysis (Ahdesmaki and Strimmer 2010)."""

import math
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from annotated_types import Interval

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

    `shrinkage` draws the correlations towards zero, and is estimated unless given; `diagonal` ignores them. The risk
    is the posterior, which is too sure of itself where columns are far from normal; `calibrate` corrects it on
    held-out patients. Variances are drawn towards their median, which makes the units matter a little, unless
    `standardise`.
    """

    complexity = 0
    search_space: ClassVar = {"shrinkage": [None, 0.5, 1.0, 0.1, 0.25, 0.75, 0.01, 0.9, 0.05, 0.35]}

    def __init__(
        self,
        *,
        shrinkage: Annotated[float, Interval(ge=0, le=1)] | None = None,
        diagonal: bool = False,
        calibrate: bool = False,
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
        event, given = training.outcome.cases, 1.0 if self.diagonal else self.shrinkage
        self.coefficients_, self.shrinkage_, self.variance_shrinkage_ = _discriminant(matrix.copy(), event, given, None)
        self.link_ = Link.of_log_odds(len(event))
        if self.calibrate:
            fold, held_out = inner_folds(training, seed, _FOLDS), np.empty(len(event))
            for held in fold == np.arange(_FOLDS)[:, None]:
                inner = _discriminant(matrix[~held], event[~held], self.shrinkage_, self.variance_shrinkage_)[0]
                held_out[held] = (matrix @ inner)[held]
            self.link_ = Link.learn(held_out, event)
        return self

    def raw_score(self, values: np.ndarray) -> np.ndarray:
        """The posterior log-odds."""
        return scores(self.encoding_.matrix(values), np.arange(len(values)), self.coefficients_)


def _discriminant(
    matrix: np.ndarray, event: np.ndarray, shrinkage: float | None, variance_shrinkage: float | None
) -> tuple[np.ndarray, float, float]:
    """The coefficients of the posterior log-odds, and both shrinkages, estimated where None. Overwrites `matrix`."""
    (rows, size), events = matrix.shape, int(np.count_nonzero(event))
    coefficients = np.zeros(size)
    coefficients[0] = _prior_log_odds(events, rows)
    if size == 1 or not 0 < events < rows:
        return coefficients, 1.0, 1.0
    means = np.array([~event / (rows - events), event / events]) @ matrix
    matrix -= means[0]
    np.subtract(matrix, means[1] - means[0], out=matrix, where=event[:, None])
    centred, means = matrix[:, 1:], means[:, 1:]
    gap, sums = means[1] - means[0], np.einsum("ij,ij->j", centred, centred)
    variances, variance_shrinkage = _shrink_variances(centred, sums / rows, variance_shrinkage)
    scale = np.sqrt(np.maximum(variances * (rows / max(rows - 2, 1)), _LEAST_VARIANCE * gap * gap + 1e-200))
    # At length one, columns' products are correlations. A column of mere rounding error becomes zero.
    centred *= np.where(sums > 1e-20 * (means * means).sum(axis=0), sums, np.inf) ** -0.5
    wide = size > rows
    gram = centred @ centred.T if wide else centred.T @ centred
    shrinkage = max(_correlation_shrinkage(centred, gram) if shrinkage is None else shrinkage, _LEAST_SHRINKAGE)
    gram *= 1 - shrinkage
    gram.flat[:: len(gram) + 1] += shrinkage
    gap /= scale
    if wide:  # Woodbury's identity
        slopes = (gap - (1 - shrinkage) * np.linalg.solve(gram, centred @ gap) @ centred) / shrinkage
    else:
        slopes = np.linalg.solve(gram, gap)
    coefficients[1:] = slopes / scale
    coefficients[0] -= coefficients[1:] @ (means[0] + means[1]) / 2
    return coefficients, shrinkage, variance_shrinkage


def _intensity(noise: float, distance: float, rows: int) -> float:
    """How far to shrink: the estimates' sampling variance over their squared distance from the target."""
    return min(max(float(noise / distance) / max(rows - 1, 1), 0.0), 1.0) if distance > 0 else 1.0


def _prior_log_odds(events: int, rows: int) -> float:
    rate = min(max(events, 0.5), rows - 0.5) / rows
    rate += (0.5 - rate) * _intensity(rate * (1 - rate), (0.5 - rate) ** 2, rows)
    return math.log(rate / (1 - rate))


def _shrink_variances(centred: np.ndarray, variances: np.ndarray, shrinkage: float | None) -> tuple[np.ndarray, float]:
    ascending = np.sort(variances)
    to_median = (ascending[len(ascending) // 2] + ascending[(len(ascending) - 1) // 2]) / 2 - variances
    if shrinkage is None:
        squares = centred * centred
        noise = np.vdot(squares, squares) / len(squares) - variances @ variances
        shrinkage = _intensity(noise, to_median @ to_median, len(squares))
    return variances + shrinkage * to_median, shrinkage


def _correlation_shrinkage(unit: np.ndarray, gram: np.ndarray) -> float:
    """Schafer and Strimmer's (2005) estimate. Its sums over pairs of columns need no columns x columns matrix."""
    squares = unit * unit
    by_row = squares @ np.ones(unit.shape[1])
    correlations = np.vdot(gram, gram) - by_row.sum()
    noise = len(unit) * (by_row @ by_row - np.vdot(squares, squares)) - correlations
    return _intensity(noise, correlations if correlations > 1e-10 else 0.0, len(unit))
