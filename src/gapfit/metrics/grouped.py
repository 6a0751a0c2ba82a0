"""Calibration in groups of similar risk.

Each group's observed risk is its own Kaplan-Meier or Aalen-Johansen estimate, so censoring may depend on the
predicted risk. An outcome's `bands` are allowed for within the group, and its `weights` play no part.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from gapfit.errors import InputError
from gapfit.kernels.scoring import bin_means
from gapfit.metrics.estimators import aalen_johansen
from gapfit.metrics.inputs import Observed, Rows, checked

_LEAST_EVENTS = 5
"""In a group of the GND test, for its chi-square distribution to hold."""


def _in_order(outcome: Observed, risk: ArrayLike, bins: int) -> Rows:
    if bins < 1:
        raise InputError(f"Calibration cannot be measured in {bins} bins. Ask for at least one.")
    return checked(outcome, risk, sort=True)


def _means(rows: Rows, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Mean risk and observed risk of rows edges[k] to edges[k + 1]."""
    # For its censoring, a tie goes with the bin in which it starts.
    group = rows.risk[edges[1:-1] - 1].searchsorted(rows.risk) if rows.timed else None
    return bin_means(rows.events_within(group), rows.risk, edges)


class BinnedCalibration(NamedTuple):
    """Mean risk, observed risk and number of rows in each bin, from the lowest risks up."""

    predicted: np.ndarray
    observed: np.ndarray
    rows: np.ndarray


def binned_calibration(outcome: Observed, risk: ArrayLike, bins: int = 5) -> BinnedCalibration:
    """Calibration in equal-size bins of risk; the lowest bins take the rows left over.

    Tied risks that straddle an edge share their events in proportion, so row order does not matter.
    """
    rows = _in_order(outcome, risk, bins)
    size, spare = divmod(len(rows.risk), bins)
    edges = np.array([k * size + min(k, spare) for k in range(min(bins, len(rows.risk)) + 1)])
    return BinnedCalibration(*_means(rows, edges), edges[1:] - edges[:-1])


def binned_error(outcome: Observed, risk: ArrayLike, bins: int = 5) -> float:
    """Mean absolute gap between mean risk and observed risk over equal-size bins of risk.

    Zero is ideal, but chance alone adds to it in a small sample. NaN with fewer rows than bins.
    """
    predicted, observed, rows = binned_calibration(outcome, risk, bins)
    return float(np.abs(predicted - observed).sum()) / bins if len(rows) == bins else math.nan


def _quantile_edges(risk: np.ndarray, groups: int) -> np.ndarray:
    """Where ascending risks are cut into right-closed quantile groups. Ties stay whole, so there may be fewer."""
    highest = risk[(len(risk) - 1) * np.arange(1, groups + 1) // groups] if len(risk) else risk
    return np.array(sorted({0, *risk.searchsorted(highest, side="right").tolist()}))


def grouped_error(outcome: Observed, risk: ArrayLike, groups: int = 10) -> float:
    """Mean squared gap between mean risk and observed risk over quantile groups of risk.

    Zero is ideal, but chance alone adds to it in a small sample. NaN with fewer rows than groups.
    """
    rows = _in_order(outcome, risk, groups)
    if len(rows.risk) < groups:
        return math.nan
    gap = np.subtract(*_means(rows, _quantile_edges(rows.risk, groups)))
    return float(gap @ gap) / len(gap)


class GroupedCalibration(NamedTuple):
    """Each quantile group, from the lowest risks up. `se` is the standard error of `observed`."""

    predicted: np.ndarray
    observed: np.ndarray
    se: np.ndarray
    rows: np.ndarray
    events: np.ndarray


def _describe(rows: Rows, edges: np.ndarray) -> GroupedCalibration:
    timed = rows.follow_up.outcome
    se = [aalen_johansen(timed.take(np.arange(*ends)), timed.horizon).se[0] for ends in pairwise(edges)]
    events = np.diff(np.append(0, rows.event.cumsum())[edges])
    return GroupedCalibration(*_means(rows, edges), np.array(se), np.diff(edges), events)


def grouped_calibration(outcome: Observed, risk: ArrayLike, groups: int = 10) -> GroupedCalibration:
    """The points of the calibration plot that `grouped_error` summarises."""
    rows = _in_order(outcome, risk, groups)
    return _describe(rows, _quantile_edges(rows.risk, groups))


class ChiSquare(NamedTuple):
    statistic: float
    df: int
    p_value: float


def gnd_test(outcome: Observed, risk: ArrayLike, groups: int = 10) -> ChiSquare:
    """The Greenwood-Nam-D'Agostino test that risks are calibrated (Demler, Paynter and Cook 2015).

    A group joins the next until it has five events and a patient known to be without one. NaN if that leaves
    fewer than two groups.
    """
    rows = _in_order(outcome, risk, groups)
    controls, edges = rows.outcome.controls, [0]
    for edge in _quantile_edges(rows.risk, groups):
        if rows.event[edges[-1] : edge].sum() >= _LEAST_EVENTS and controls[edges[-1] : edge].any():
            edges.append(edge)
    if len(edges) < 3:
        return ChiSquare(math.nan, 0, math.nan)
    found = _describe(rows, np.array([*edges[:-1], len(rows.risk)]))
    statistic, df = float((((found.observed - found.predicted) / found.se) ** 2).sum()), len(found.rows) - 1
    return ChiSquare(statistic, df, float(chdtrc(df, statistic)))
