"""Bayesian linear and logistic regressions on a design matrix whose first column is ones.

Coefficients other than the intercept have a normal prior of precision `penalty`. The effective degrees of
freedom that each fit gives lead to the penalty that the data favour, by MacKay's (1992) evidence update.
"""

import math
from functools import reduce

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import helper, kernel
from gapfit.kernels.shapes import agree
from gapfit.threads import in_blocks

_BLOCK = 256
_MOST_STEPS = 60
_THINNING, _MANY_ROWS, _ROWS_A_TERM = 8, 4_000, 80
_NO_WEIGHTS = np.empty(0)


@helper
def inner(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """a[i] @ b[j]."""
    # A fixed order of summation, unlike a matrix product's, gives a row the same score in any batch.
    total = 0.0
    for c in range(uint64(a.shape[1])):
        total += a[uint64(i), c] * b[uint64(j), c]
    return total


@kernel
def linear_scores(design: np.ndarray, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """design[rows] @ coefficients[0]."""
    agree(len(coefficients) > 0 and coefficients.shape[1] == design.shape[1])
    scores = np.empty(len(rows))
    for i in range(len(rows)):
        scores[i] = inner(design, rows[i], coefficients, 0)
    return scores


@kernel
def draw_classes(design: np.ndarray, rows: np.ndarray, coefficients: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """A class for each row, drawn with probability proportional to exp(design[row] @ coefficients[class])."""
    agree(coefficients.shape[1] == design.shape[1] and len(rows) == len(uniforms))
    drawn, odds = np.empty(len(rows)), np.empty(len(coefficients))
    for i in range(len(rows)):
        top = -np.inf
        for k in range(len(odds)):
            odds[k] = inner(design, rows[i], coefficients, k)
            top = max(top, odds[k])
        total = 0.0
        for k in range(len(odds)):
            total += math.exp(odds[k] - top)
            odds[k] = total
        point, k = uniforms[i] * total, 0
        while k < len(odds) - 1 and odds[k] < point:
            k += 1
        drawn[i] = k
    return drawn


@kernel
def _solve_ridge(
    matrix: np.ndarray, right: np.ndarray, penalty: float, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """With A = matrix + the penalty: A^-1 right, `normals` recast as N(0, A^-1), and the slopes' effective df."""
    size = len(right)
    lower, inverse = np.zeros((size, size)), np.zeros((size, size))
    solution, spread = np.zeros(size), np.zeros(size)
    freedom = size - 1.0
    for i in range(size):
        # Row i of the Cholesky factor, then of its inverse.
        for j in range(i + 1):
            rest = matrix[i, j]
            for k in range(uint64(j)):
                rest -= lower[uint64(i), k] * lower[uint64(j), k]
            lower[i, j] = rest / lower[j, j] if j < i else math.sqrt(max(rest, 1e-12) + (penalty if i else 0.0))
        inverse[i, i] = 1.0
        for j in range(i):
            factor = lower[i, j]
            for k in range(uint64(j + 1)):
                inverse[uint64(i), k] -= factor * inverse[uint64(j), k]
        half_solved = 0.0
        for k in range(i + 1):
            inverse[i, k] /= lower[i, i]
            half_solved += inverse[i, k] * right[k]
        for k in range(i + 1):
            solution[k] += inverse[i, k] * half_solved
            spread[k] += inverse[i, k] * normals[i]
            freedom -= penalty * inverse[i, k] ** 2 if k else 0.0
    return solution, spread, max(freedom, 0.0)


@kernel
def draw_regression(
    gram: np.ndarray,
    used: np.ndarray,
    target: int,
    penalty: float,
    updates: int,
    chi_square: float,
    normals: np.ndarray,
) -> tuple[np.ndarray, float, float]:
    """Regress design column `target` on the columns `used`, from the Gram matrix of the rows that have it.

    Returns the coefficients (row 0 a posterior draw, row 1 the mean; zero where unused), a draw of the
    residual SD, and the penalty after `updates` evidence updates. `chi_square` has rows - 1 degrees of
    freedom, and `normals` has an entry for each of `used`, which starts with the intercept.
    """
    matrix, right = np.empty((len(used), len(used))), np.empty(len(used))
    for i in range(len(used)):
        right[i] = gram[used[i], target]
        for j in range(len(used)):
            matrix[i, j] = gram[used[i], used[j]]
    rows = gram[0, 0]
    for update in range(updates + 1):
        mean, spread, freedom = _solve_ridge(matrix, right, penalty, normals)
        unexplained, squares = gram[target, target], 0.0
        for i in range(len(used)):
            unexplained -= mean[i] * right[i]
            squares += mean[i] ** 2 if i else 0.0
        unexplained = max(unexplained, 0.0)
        if update < updates:
            variance = max(unexplained - penalty * squares, 0.0) / max(rows - 1 - freedom, 1.0)
            # The floor keeps exactly collinear columns solvable; the 0.01 keeps weak signals alive.
            penalty = max((freedom + 1) * variance / (squares + 0.01), 1e-8 * rows)
    noise = math.sqrt(unexplained / chi_square)
    coefficients = np.zeros((2, len(gram)))
    for i in range(len(used)):
        coefficients[0, used[i]], coefficients[1, used[i]] = mean[i] + noise * spread[i], mean[i]
    return coefficients, noise, penalty


def fit_logistic(
    design: np.ndarray,
    events: np.ndarray,
    offset: np.ndarray,
    penalty: float,
    tolerance: float,
    normals: np.ndarray,
    coefficients: np.ndarray,
    weights: np.ndarray | None = None,
) -> tuple[np.ndarray, float]:
    """Move `coefficients` to the posterior mode, by Newton steps until one gains under `tolerance`.

    Returns `normals` recast as a deviation drawn from the posterior's normal approximation, and the slopes'
    effective degrees of freedom. `events` is boolean, and holds both values. A row counts `weights` times.
    """
    if weights is None and len(design) >= max(_MANY_ROWS, _ROWS_A_TERM * len(coefficients)):
        _start_on_a_sample(design, events, offset, penalty, coefficients)
    weights = _NO_WEIGHTS if weights is None else weights

    def sums(rows: slice) -> np.ndarray:
        return _logistic_sums(design, events, offset, weights, coefficients, rows.start, rows.stop)

    loss, step, rounding = np.inf, np.zeros(len(coefficients)), 1e-9 * len(design)
    spread, freedom = step.copy(), 0.0
    for _ in range(_MOST_STEPS):
        total = reduce(np.add, in_blocks(sums, len(design)))
        reached = _newton_step(total, penalty, normals, loss + rounding, coefficients, step)
        if reached[-1] == np.inf:
            continue
        loss, spread, freedom, gain = reached
        if gain < tolerance:
            break
    return spread, freedom


def _start_on_a_sample(
    design: np.ndarray, events: np.ndarray, offset: np.ndarray, penalty: float, coefficients: np.ndarray
) -> None:
    """From slopes of zero, take the first steps on a few of the rows. A ridge keeps them tame if those separate."""
    if not coefficients[1:].any() and 0 < events[::_THINNING].mean() < 1:
        design, events, offset = (each[::_THINNING].copy() for each in (design, events, offset))
        fit_logistic(
            design, events, offset, max(penalty / _THINNING, 1.0), 1.0, np.zeros(len(coefficients)), coefficients
        )


@kernel
def _logistic_sums(
    design: np.ndarray,
    events: np.ndarray,
    offset: np.ndarray,
    weights: np.ndarray,
    coefficients: np.ndarray,
    start: int,
    stop: int,
) -> np.ndarray:
    """Over the rows `start` to `stop` - 1: the Hessian, a row for the gradient, and one that begins with the loss."""
    size = design.shape[1]
    weighted, sums, loss = np.empty((_BLOCK, size)), np.zeros((size + 2, size)), 0.0
    gradient = sums[size]
    for first in range(start, stop, _BLOCK):
        count, likelihood = min(_BLOCK, stop - first), 1.0
        block = design[first : first + count]
        scores = np.dot(block, coefficients)
        for i in range(count):
            row = uint64(first + i)
            score = scores[i] + offset[row]
            tail = math.exp(-abs(score))
            risk = (1.0 if score > 0 else tail) / (1.0 + tail)
            share = weights[row] if len(weights) else 1.0
            if len(weights):
                loss += share * math.log1p(tail)
            else:
                likelihood *= 1.0 + tail
            loss += share * max(-score if events[row] else score, 0.0)
            weight, residual = share * risk * (1.0 - risk), share * (events[row] - risk)
            for c in range(uint64(size)):
                weighted[uint64(i), c] = weight * design[row, c]
                gradient[c] += residual * design[row, c]
        loss += math.log(likelihood)
        product = np.dot(weighted[:count].T, block)
        for i in range(size):
            for c in range(uint64(size)):
                sums[uint64(i), c] += product[uint64(i), c]
    sums[size + 1, 0] = loss
    return sums


@kernel
def _newton_step(
    sums: np.ndarray, penalty: float, normals: np.ndarray, worst: float, coefficients: np.ndarray, step: np.ndarray
) -> tuple[float, np.ndarray, float, float]:
    """Move `coefficients` by a new `step` or, if the loss has risen above `worst`, back by half of the last.

    Returns the loss, `_solve_ridge`'s last two results, and the gain expected: inf for a step back.
    """
    size = len(coefficients)
    gradient, loss = sums[size], sums[size + 1, 0]
    for c in range(1, size):
        gradient[c] -= penalty * coefficients[c]
        loss += 0.5 * penalty * coefficients[c] ** 2
    full, spread, freedom = _solve_ridge(sums[:size], gradient, penalty, normals)
    if loss > worst:
        for c in range(size):
            step[c] *= 0.5
            coefficients[c] -= step[c]
        return loss, spread, freedom, np.inf
    # Far from the mode the curvature can vanish, and a full step would leave for infinity.
    longest, gain = 5.0, 0.0
    for c in range(size):
        longest, gain = max(longest, abs(full[c])), gain + 0.5 * full[c] * gradient[c]
    for c in range(size):
        step[c] = full[c] * (5.0 / longest)
        coefficients[c] += step[c]
    return loss, spread, freedom, gain
