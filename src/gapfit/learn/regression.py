"""What the regressions share: their design matrix, their ridge, and their equation in the table's own units."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gapfit.learn.base import Learner, Training
from gapfit.learn.design import Design, scores
from gapfit.learn.skew import Taming

_MOST_UPDATES = 25
_PRIOR_TERMS, _PRIOR_SQUARES = 1.0, 0.05
"""As if one more coefficient had been seen, of this squared size: a weak signal is shrunk, never erased."""


@dataclass(frozen=True)
class Term:
    """A coefficient, and what it multiplies.

    With a `level`, that is 1 where the column has this level and 0 elsewhere. Otherwise it is the column's value
    held between `low` and `high`; or, with a `shift`, the natural logarithm of that plus the shift.
    """

    column: int
    coefficient: float
    level: int | None = None
    low: float = -np.inf
    high: float = np.inf
    shift: float | None = None


@dataclass(frozen=True)
class Equation:
    """A score: the intercept plus the terms. Columns and levels are numbered as in the training matrix."""

    intercept: float
    terms: list[Term]


class Regression(Learner):
    """A learner whose score is linear in standardised numbers and dummies."""

    complexity = 0
    search_space: ClassVar = {"penalty": [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0]}

    tame: bool
    taming_: Taming | None
    design_: Design
    coefficients_: np.ndarray

    def _learn_design(self, training: Training, standardise: bool = True) -> tuple[Taming | None, Design, np.ndarray]:
        taming = Taming.learn(training.values, training.layout) if self.tame else None
        values = taming.apply(training.values) if taming else training.values
        design = Design.learn(values, training.layout, standardise)
        return taming, design, design.matrix(values)

    def _scores(self, values: np.ndarray, *coefficients: np.ndarray) -> list[np.ndarray]:
        matrix = self.design_.matrix(self.taming_.apply(values) if self.taming_ else values)
        return [scores(matrix, np.arange(len(matrix)), each) for each in coefficients]

    def equation(self) -> Equation:
        """The fitted log odds or log hazard ratio, in the table's own units."""
        return self._equation(self.coefficients_)

    def _equation(self, coefficients: np.ndarray) -> Equation:
        levels, centres, multipliers = self.design_.terms.T
        slopes, taming, terms = coefficients * multipliers, self.taming_, []
        shifts = dict(zip(taming.logged.tolist(), taming.shifts.tolist(), strict=True)) if taming else {}
        for j, places in enumerate(self.design_.blocks):
            bounds = (float(taming.low[j]), float(taming.high[j])) if taming else (-np.inf, np.inf)
            for c in places[slopes[places] != 0]:
                level = None if levels[c] < 0 else int(levels[c])
                terms.append(Term(j, float(slopes[c]), level, *bounds, shifts.get(j)))
        return Equation(float(slopes[0] - slopes @ centres), terms)


def favoured_penalty(refit: Callable[[float], tuple[np.ndarray, float, float]]) -> float:
    """The ridge under which the training rows are most probable, by MacKay's (1992) evidence update.

    `refit(penalty)` gives the slopes, their effective degrees of freedom and the rows' `design_effect`.
    """
    penalty = 10.0
    for _ in range(_MOST_UPDATES):
        slopes, freedom, effect = refit(penalty)
        penalty, last = float((freedom + _PRIOR_TERMS) / (slopes @ slopes + _PRIOR_SQUARES) * effect), penalty
        if abs(penalty - last) < 0.02 * last:
            break
    return penalty


def design_effect(matrix: np.ndarray, residuals: np.ndarray, groups: np.ndarray) -> float:
    """How many rows carry one row's information: 1 if they are independent, k if each is there k times."""
    patients, patient = np.unique(groups, return_inverse=True)
    if len(patients) == len(matrix):
        return 1.0
    gradients = matrix * residuals[:, None]
    summed = np.array([np.bincount(patient, column) for column in gradients.T])
    return max(float(np.square(summed).sum() / (np.square(gradients).sum() or 1.0)), 1.0)
