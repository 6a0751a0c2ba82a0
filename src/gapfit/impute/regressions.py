"""Posterior draws of one column's regression on the others."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import ndtri

from gapfit.impute.chained import Target
from gapfit.impute.tables import DesignTable
from gapfit.kernels.linear import draw_classes, draw_regression, fit_logistic, linear_scores
from gapfit.storable import Storable
from gapfit.threads import in_blocks

_MOST_TERMS = 100
_TOLERANCE = 0.5
"""In log likelihood. The step that gains this is still taken, and leaves far less than the posterior's SD."""


@dataclass(frozen=True)
class Regression(Storable):
    """A normal linear model: row 0 of `coefficients` is a posterior draw, and row 1 the posterior mean."""

    coefficients: np.ndarray
    noise: float
    penalty: float

    def fill(self, table: DesignTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        return linear_scores(table.matrix, rows, self.coefficients) + self.noise * ndtri(uniforms)


@dataclass(frozen=True)
class Classification(Storable):
    """A multinomial logistic model: a posterior draw of each level's coefficients."""

    coefficients: np.ndarray
    penalty: float

    def fill(self, table: DesignTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        return draw_classes(table.matrix, rows, self.coefficients, uniforms)


def _predictors(table: DesignTable, j: int) -> np.ndarray:
    """The intercept and the other columns' terms; on wide tables, those most correlated with column j."""
    start, stop = table.design.starts[j : j + 2]
    others = np.arange(len(table.gram) - (stop - start))
    others[start:] += stop - start
    if len(others) <= _MOST_TERMS:
        return others
    strength = np.abs(table.gram[start:stop, others]).max(axis=0) / np.sqrt(table.gram[others, others])
    strength[0] = np.inf
    return np.sort(others[np.argsort(-strength, kind="stable")[:_MOST_TERMS]])


def _part(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """matrix[np.ix_(rows, columns)], several times faster, and in blocks to spare a large table's memory."""
    part = np.empty((len(rows), len(columns)))
    # Unless told what to do with a wild index, `take` writes to a buffer first.
    in_blocks(lambda block: matrix.take(rows[block], axis=0).take(columns, 1, part[block], "clip"), len(rows))
    return part


def _gram(table: DesignTable, target: Target, terms: np.ndarray | None) -> np.ndarray:
    """Of the rows that have the column, in some `terms` or all. If few lack it, their share is taken from the whole."""
    subtract = len(target.missing) < len(target.observed)
    rows = target.missing if subtract else target.observed

    def products(block: slice) -> np.ndarray:
        part = table.matrix.take(rows[block], axis=0)
        part = part if terms is None else part.take(terms, axis=1)
        return part.T @ part

    share = reduce(np.add, in_blocks(products, len(rows)))
    return (table.gram if terms is None else table.gram[np.ix_(terms, terms)]) - share if subtract else share


def _affordable(table: DesignTable, target: Target, rows_a_term: int | None) -> np.ndarray:
    """Of `_predictors`, one for every `rows_a_term` rows that have the column: the most correlated in those rows."""
    used = _predictors(table, target.index)
    if rows_a_term is None or len(used) - 1 <= (most := len(target.observed) // rows_a_term):
        return used
    part = table.matrix.take(target.observed, axis=0)
    part -= part.mean(axis=0)
    part /= np.maximum(np.linalg.norm(part, axis=0), 1e-9)
    start, stop = table.design.starts[target.index : target.index + 2]
    strength = np.abs(part[:, start:stop].T @ part[:, used]).max(axis=0)
    strength[0] = np.inf
    return np.sort(used[np.argsort(-strength, kind="stable")[: most + 1]])


def draw_linear(
    table: DesignTable,
    target: Target,
    penalty: float | None,
    rng: np.random.Generator,
    shrink: bool = True,
    rows_a_term: int | None = None,
) -> Regression:
    """Draw from the conjugate posterior under a ridge prior whose strength the evidence chooses.

    `penalty` is the last sweep's, if there was one. Without `shrink` the prior stays at the weight of one row.
    The model comes back in the column's own units.
    """
    used, own = _affordable(table, target, rows_a_term), table.design.starts[target.index]
    kept, terms, place = None, used, own
    if len(table.gram) > 2 * _MOST_TERMS:
        # The products of all terms would make a sweep cubic in the columns.
        kept, terms, place = np.append(used, own), np.arange(len(used)), len(used)
    coefficients, noise, penalty = draw_regression(
        _gram(table, target, kept),
        terms,
        place,
        penalty or 1.0,
        (3 if penalty is None else 1) if shrink else 0,
        rng.chisquare(len(target.observed) - 1),
        rng.standard_normal(len(used)),
    )
    if kept is not None:
        found, coefficients = coefficients, np.zeros((2, len(table.gram)))
        coefficients[:, kept] = found
    _, centre, multiplier = table.design.terms[own].tolist()
    coefficients /= multiplier
    coefficients[:, 0] += centre
    return Regression(coefficients, noise / multiplier, penalty)


def draw_logistic(
    table: DesignTable,
    target: Target,
    previous: Classification | None,
    rng: np.random.Generator,
    shrink: bool = True,
    rows_a_term: int | None = None,
) -> Classification:
    """Draw from the posterior of a binary or multinomial logistic model, by its normal approximation.

    Given the other levels' coefficients, one level's posterior is a binary regression with an offset (Holmes
    and Held 2006), so levels are drawn in turn. The ridge prior keeps separated data finite.
    """
    used = _affordable(table, target, rows_a_term)
    design = _part(table.matrix, target.observed, used)
    labels = table.columns[target.index].take(target.observed)
    if previous is None:
        coefficients, penalty = np.zeros((target.levels, len(used))), 1.0
        counts = np.bincount(labels.astype(np.intp), minlength=target.levels)
        coefficients[:, 0] = np.log(counts / counts[0])
    else:
        coefficients, penalty = previous.coefficients.take(used, axis=1), previous.penalty
    # With two levels the first is the reference. With more, none is, so that all are shrunk alike.
    free = range(target.levels == 2, target.levels)
    odds = np.exp(np.clip(coefficients @ design.T, -200, 200)) if target.levels > 2 else None
    offset = np.zeros(len(design))

    cycles = 3 if previous is None else 1
    for cycle in range(1, cycles + 1):
        freedom = squares = 0.0
        for level in free:
            if odds is not None:
                odds[level] = 0
                offset = -np.log(odds.sum(axis=0))
            own, normals = coefficients[level], rng.standard_normal(len(used))
            deviation, own_freedom = fit_logistic(design, labels == level, offset, penalty, _TOLERANCE, normals, own)
            freedom, squares = freedom + own_freedom, squares + float(own[1:] @ own[1:])
            if cycle == cycles:
                own += deviation
            if odds is not None:
                odds[level] = np.exp(np.clip(design @ own, -200, 200))
        if shrink:
            penalty = max((freedom + 1) / (squares + 0.05), 0.02)

    placed = np.zeros((target.levels, len(table.gram)))
    placed[:, used] = coefficients
    return Classification(placed, penalty)
