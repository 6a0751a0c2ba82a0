"""Whether risks can be taken at face value. Pass held-out predictions: training rows flatter a model."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gapfit.kernels.recalibration import recalibrate
from gapfit.kernels.smoothing import lowess
from gapfit.metrics.inputs import Observed, Rows, checked

LOGIT_CLIP = 1e-8
"""Risks are kept this far from 0 and 1, whose logits are infinite."""

LOWESS_SPAN = 2 / 3


def _recalibration(rows: Rows, free_slope: bool) -> tuple[float, float]:
    risk = np.minimum(np.maximum(rows.risk, LOGIT_CLIP), 1 - LOGIT_CLIP)
    return recalibrate(rows.event, rows.weight, np.log(risk / (1 - risk)), free_slope)


def _line(rows: Rows) -> tuple[float, float]:
    rows.calibration_line = rows.calibration_line or _recalibration(rows, free_slope=True)
    return rows.calibration_line


def slope(outcome: Observed, risk: ArrayLike) -> float:
    """Slope of a logistic fit of the outcome on the logit of risk.

    One is ideal; below one the risks are too extreme, above one too timid. NaN where the fit has no
    answer: one class, constant risks, or risks that separate the classes.
    """
    return _line(checked(outcome, risk))[1]


def intercept_joint(outcome: Observed, risk: ArrayLike) -> float:
    """Intercept of the fit that gives `slope`: the error in log-odds at a risk of one half."""
    return _line(checked(outcome, risk))[0]


def intercept(outcome: Observed, risk: ArrayLike) -> float:
    """Calibration in the large: the shift in log-odds that makes the mean risk equal the event rate.

    Zero is ideal; above zero the risks are too low. NaN with one class.
    """
    return _recalibration(checked(outcome, risk), free_slope=False)[0]


def oe_ratio(outcome: Observed, risk: ArrayLike) -> float:
    """Observed over expected events. One is ideal; above one the risks are too low. NaN if all are zero."""
    rows = checked(outcome, risk)
    expected, events = float(rows.risk.sum()), rows.total(rows.event)
    patients = float(rows.weight.sum()) if rows.timed else len(rows.risk)
    return events * len(rows.risk) / patients / expected if expected > 0 and patients > 0 else math.nan


def smooth_calibration(outcome: Observed, risk: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The risks in rising order, and the smoothed event rate at each, as by R's `lowess(iter = 0)`.

    The rate is not clipped, so it can stray a little outside [0, 1] at the ends.
    """
    rows = checked(outcome, risk, sort=True)
    risk = rows.risk
    return risk, lowess(risk, rows.event.astype(np.float64), rows.weight, LOWESS_SPAN) if len(risk) else risk


def ici(outcome: Observed, risk: ArrayLike) -> float:
    """Integrated calibration index: the mean absolute gap between a risk and the smoothed event rate there.

    Zero is ideal, but chance alone adds to it in a small sample (Austin and Steyerberg 2019).
    """
    predicted, observed = smooth_calibration(outcome, risk)
    return float(np.abs(predicted - observed).sum()) / len(predicted) if len(predicted) else math.nan
