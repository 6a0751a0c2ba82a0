"""Whether risks can be taken at face value. Pass held-out predictions: training rows flatter a model."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gapfit.errors import InputError
from gapfit.kernels.recalibration import recalibrate
from gapfit.kernels.scoring import bin_means
from gapfit.kernels.smoothing import lowess
from gapfit.metrics.inputs import checked

LOGIT_CLIP = 1e-8
"""Risks are kept this far from 0 and 1, whose logits are infinite."""

LOWESS_SPAN = 2 / 3


def _recalibration(event: ArrayLike, risk: ArrayLike, free_slope: bool) -> tuple[float, float]:
    event, risk = checked(event, risk)
    risk = np.minimum(np.maximum(risk, LOGIT_CLIP), 1 - LOGIT_CLIP)
    return recalibrate(event, np.log(risk / (1 - risk)), free_slope)


def slope(event: ArrayLike, risk: ArrayLike) -> float:
    """Slope of a logistic fit of the outcome on the logit of risk.

    One is ideal; below one the risks are too extreme, above one too timid. NaN where the fit has no
    answer: one class, constant risks, or risks that separate the classes.
    """
    return _recalibration(event, risk, free_slope=True)[1]


def intercept_joint(event: ArrayLike, risk: ArrayLike) -> float:
    """Intercept of the fit that gives `slope`: the error in log-odds at a risk of one half."""
    return _recalibration(event, risk, free_slope=True)[0]


def intercept(event: ArrayLike, risk: ArrayLike) -> float:
    """Calibration in the large: the shift in log-odds that makes the mean risk equal the event rate.

    Zero is ideal; above zero the risks are too low. NaN with one class.
    """
    return _recalibration(event, risk, free_slope=False)[0]


def oe_ratio(event: ArrayLike, risk: ArrayLike) -> float:
    """Observed over expected events. One is ideal; above one the risks are too low. NaN if all are zero."""
    event, risk = checked(event, risk)
    expected = float(risk.sum())
    return int(np.count_nonzero(event)) / expected if expected > 0 else math.nan


class BinnedCalibration(NamedTuple):
    """Mean risk, event rate and number of rows in each bin, from the lowest risks up."""

    predicted: np.ndarray
    observed: np.ndarray
    rows: np.ndarray


def binned_calibration(event: ArrayLike, risk: ArrayLike, bins: int = 5) -> BinnedCalibration:
    """Calibration in equal-size bins of risk; the lowest bins take the rows left over.

    Tied risks that straddle an edge share their events in proportion, so row order does not matter.
    """
    if bins < 1:
        raise InputError(f"Calibration cannot be measured in {bins} bins. Ask for at least one.")
    event, risk = checked(event, risk, sort=True)
    size, spare = divmod(len(risk), bins)
    edges = np.array([k * size + min(k, spare) for k in range(min(bins, len(risk)) + 1)])
    predicted, observed = bin_means(event, risk, edges)
    return BinnedCalibration(predicted, observed, edges[1:] - edges[:-1])


def binned_error(event: ArrayLike, risk: ArrayLike, bins: int = 5) -> float:
    """Mean absolute gap between mean risk and event rate over equal-size bins of risk.

    Zero is ideal, but chance alone adds to it in a small sample. NaN with fewer rows than bins.
    """
    predicted, observed, rows = binned_calibration(event, risk, bins)
    return float(np.abs(predicted - observed).sum()) / bins if len(rows) == bins else math.nan


def smooth_calibration(event: ArrayLike, risk: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The risks in rising order, and the smoothed event rate at each, as by R's `lowess(iter = 0)`.

    The rate is not clipped, so it can stray a little outside [0, 1] at the ends.
    """
    event, risk = checked(event, risk, sort=True)
    return risk, lowess(risk, event.astype(np.float64), LOWESS_SPAN) if len(risk) else risk


def ici(event: ArrayLike, risk: ArrayLike) -> float:
    """Integrated calibration index: the mean absolute gap between a risk and the smoothed event rate there.

    Zero is ideal, but chance alone adds to it in a small sample (Austin and Steyerberg 2019).
    """
    predicted, observed = smooth_calibration(event, risk)
    return float(np.abs(predicted - observed).sum()) / len(predicted) if len(predicted) else math.nan
