"""Repeated-measures analysis of variance, with every factor within subjects.

References: Greenhouse and Geisser (1959), Psychometrika 24, 95-112; Mauchly (1940), Annals of
Mathematical Statistics 11, 204-209.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from gapfit.stats.scores import rounding, untestable

_SINGULAR = 1e-12


class AnovaTerm(NamedTuple):
    """A main effect or interaction, tested against its own interaction with subjects."""

    df1: int
    df2: int
    f: float = math.nan
    p_value: float = math.nan
    """Assumes sphericity, and is too small without it."""
    partial_eta2: float = math.nan
    gg_epsilon: float = math.nan
    """From 1 under sphericity down to 1 / df1. It needs no inverse, so it exists even with fewer than
    df1 + 1 subjects; it then cannot exceed (subjects - 1) / df1, which makes `gg_p` cautious."""
    gg_p: float = math.nan
    """The p-value with both degrees of freedom multiplied by `gg_epsilon`."""
    mauchly_w: float = math.nan
    mauchly_p: float = math.nan
    """Small when sphericity fails. NaN when df1 is 1, where it cannot fail; with fewer than df1 + 1
    subjects; and when the contrasts are collinear, as two identical levels make them."""
    reason: str | None = None
    """Why `f` is NaN, if it is."""


def repeated_anova(scores: np.ndarray, factors: Sequence[str]) -> dict[str, AnovaTerm]:
    """Test every term of a subjects x levels x levels x ... array, whose later axes `factors` names.

    Main effects come first, and an interaction is named as in "strategy:learner". A factor with one level
    has no terms.
    """
    scores = np.asarray(scores, dtype=float)
    if len(set(factors)) != len(factors) or len(factors) != scores.ndim - 1:
        raise ValueError(f"Scores of shape {scores.shape} need {scores.ndim - 1} factor names, not {factors}.")
    subjects, *levels = scores.shape
    reason = untestable(scores) if all(levels) else "a factor has no levels"
    rotated, noise = scores, rounding(scores)
    if reason is None:
        # Each product consumes axis 1 and appends its result, so the axes end in their first order.
        for count in levels:
            rotated = np.tensordot(rotated, _helmert(count), axes=(1, 1))
    axes = [axis for axis, count in enumerate(levels) if count > 1]
    terms = {}
    for term in (term for size in range(len(axes)) for term in combinations(axes, size + 1)):
        name = ":".join(factors[axis] for axis in term)
        df = math.prod(levels[axis] - 1 for axis in term)
        if reason:
            terms[name] = AnovaTerm(df, df * max(subjects - 1, 0), reason=reason)
        else:
            block = [slice(1, None) if axis in term else slice(1) for axis in range(len(levels))]
            terms[name] = _test(rotated[:, *block].reshape(subjects, df), noise)
    return terms


@cache
def _helmert(levels: int) -> np.ndarray:
    """Orthonormal rows: the mean, then the contrasts."""
    from scipy.linalg import helmert

    return helmert(levels, full=True)


def _test(contrasts: np.ndarray, noise: float) -> AnovaTerm:
    """Whether a term's orthonormal contrasts, a row for each subject, have a mean of zero."""
    subjects, df1 = contrasts.shape
    df2 = df1 * (subjects - 1)
    mean = contrasts.mean(axis=0)
    spread = np.linalg.svd(contrasts - mean, compute_uv=False) ** 2
    effect, error = subjects * float(mean @ mean), float(spread.sum())
    if error <= df2 * noise**2:
        return AnovaTerm(df1, df2, reason="the effect is the same in every repeat")
    f = (effect / df1) / (error / df2)
    epsilon = min(error**2 / (df1 * float(spread @ spread)), 1.0)
    p_value, gg_p = float(fdtrc(df1, df2, f)), float(fdtrc(df1 * epsilon, df2 * epsilon, f))
    sphericity = _mauchly(spread, subjects - 1) if 1 < df1 < subjects else (math.nan, math.nan)
    return AnovaTerm(df1, df2, f, p_value, effect / (effect + error), epsilon, gg_p, *sphericity)


def _mauchly(spread: np.ndarray, df: int) -> tuple[float, float]:
    """W and its p-value from the eigenvalues of the contrasts' covariance, by Box's second-order series."""
    if spread.min() < _SINGULAR * spread.max():
        return math.nan, math.nan
    size = len(spread)
    log_w = min(float(np.log(spread / spread.mean()).sum()), 0.0)
    scale = df - (2 * size**2 + size + 2) / (6 * size)
    second = (size + 2) * (size - 1) * (size - 2) * (2 * size**3 + 6 * size**2 + 3 * size + 2)
    second_weight = second / (288 * (size * scale) ** 2)
    terms = size * (size + 1) // 2 - 1
    tail, wider = chdtrc([terms, terms + 4], -scale * log_w).tolist()
    return math.exp(log_w), min(tail + second_weight * (wider - tail), 1.0)
