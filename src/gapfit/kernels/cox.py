"""Cox's partial likelihood, on rows sorted from the longest follow-up to the shortest.

In that order a risk set is a run of rows from the first. Rows ends[g - 1] to ends[g] - 1 join it at the g-th
latest event time, and the events among them are tied. Rows after the last end were never at risk.
"""

import math

import numpy as np
from numpy import uint64

from gapfit.kernels.compile import kernel

_LEAST_PIVOT = 1e-11


@kernel
def partial_likelihood(
    design: np.ndarray, scores: np.ndarray, event: np.ndarray, ends: np.ndarray, efron: bool
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The log likelihood, each row's expected events, the log of each baseline jump, and each event's mean row.

    The gradient is design' (event - expected), and the information design' diag(expected) design - means' means.
    `design` may have no columns. Hazards are taken relative to the highest so far, so none overflows.
    """
    size, events = uint64(design.shape[1]), 0
    for row in range(len(event)):
        events += event[row]
    expected, means = np.zeros(len(scores)), np.empty((events, design.shape[1]))
    tops, jumps, spared = np.zeros(len(ends)), np.zeros(len(ends)), np.zeros(len(ends))
    at_risk, dying = np.zeros(design.shape[1]), np.zeros(design.shape[1])
    likelihood, total, top, start, done = 0.0, 0.0, -np.inf, 0, 0
    for g in range(len(ends)):
        last_top = top
        for i in range(uint64(start), uint64(ends[g])):
            top = max(top, scores[i])
        rescale = math.exp(last_top - top) if top > last_top else 1.0
        total *= rescale
        for c in range(size):
            at_risk[c] *= rescale
            dying[c] = 0.0
        tied, tied_total = 0, 0.0
        for i in range(uint64(start), uint64(ends[g])):
            hazard = expected[i] = math.exp(scores[i] - top)
            total += hazard
            for c in range(size):
                at_risk[c] += hazard * design[i, c]
            if event[i]:
                tied, tied_total, likelihood = tied + 1, tied_total + hazard, likelihood + scores[i] - top
                for c in range(size):
                    dying[c] += hazard * design[i, c]
        for k in range(tied):
            gone = k / tied if efron else 0.0
            inverse = 1.0 / (total - gone * tied_total)
            likelihood += math.log(inverse)
            jumps[g] += inverse
            spared[g] += gone * inverse
            for c in range(size):
                means[uint64(done + k), c] = (at_risk[c] - gone * dying[c]) * inverse
        tops[g], start, done = top, ends[g], done + tied

    cumulative = 0.0
    for g in range(len(ends) - 1, -1, -1):
        cumulative = cumulative * (math.exp(tops[g] - top) if tops[g] < top else 1.0) + jumps[g]
        top = tops[g]
        for i in range(uint64(ends[g - 1] if g else 0), uint64(ends[g])):
            expected[i] *= cumulative - event[i] * spared[g]
        jumps[g] = math.log(jumps[g]) - top
    return likelihood, expected, jumps, means


@kernel
def solve_information(information: np.ndarray, scale: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """information^-1 right, and which columns were left out, with a solution of zero.

    A column is left out when what it adds to the earlier ones is lost in the rounding of its `scale`.
    """
    size = len(right)
    lower, solution, left_out = np.zeros((size, size)), np.zeros(size), np.zeros(size, np.bool_)
    for i in range(size):
        half_solved = right[i]
        for j in range(i + 1):
            rest = information[i, j]
            for k in range(uint64(j)):
                rest -= lower[uint64(i), k] * lower[uint64(j), k]
            if j < i:
                lower[i, j] = 0.0 if left_out[j] else rest / lower[j, j]
                half_solved -= lower[i, j] * solution[j]
            elif rest > _LEAST_PIVOT * scale[i]:
                lower[i, i] = math.sqrt(rest)
                solution[i] = half_solved / lower[i, i]
            else:
                left_out[i] = True
    for i in range(size - 1, -1, -1):
        if not left_out[i]:
            solution[i] /= lower[i, i]
            for k in range(i):
                solution[k] -= lower[i, k] * solution[i]
    return solution, left_out
