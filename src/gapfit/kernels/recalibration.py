"""Weighted logistic regression of the outcome on one predictor, the logit of risk."""

import math

import numpy as np

from gapfit.kernels.compile import helper, kernel

_REACH = np.array([np.inf, 0.0])
"""How far a row is moved: out of reach unless it counts."""
_LONGEST_STEP = 5.0


@helper
def _has_maximum(event: np.ndarray, weight: np.ndarray, x: np.ndarray, free_slope: bool) -> bool:
    """Whether the likelihood peaks: both classes occur and, for a slope, they overlap beyond rounding."""
    lowest_event = lowest_other = np.inf
    highest_event = highest_other = -np.inf
    for i in range(len(x)):
        # Not a branch on the row's class, which the processor cannot guess.
        as_event, as_other = _REACH[int(event[i] & (weight[i] > 0.0))], _REACH[int(~event[i] & (weight[i] > 0.0))]
        lowest_event, highest_event = min(lowest_event, x[i] + as_event), max(highest_event, x[i] - as_event)
        lowest_other, highest_other = min(lowest_other, x[i] + as_other), max(highest_other, x[i] - as_other)
    overlap = min(highest_event - lowest_other, highest_other - lowest_event)
    return overlap > (1e-9 if free_slope else -np.inf)


@helper
def _newton_step(
    event: np.ndarray, weight: np.ndarray, x: np.ndarray, centre: float, level: float, slope: float, free_slope: bool
) -> tuple[float, float, float]:
    """The negative log-likelihood of `level + slope * (x - centre)`, and Newton's step for each."""
    loss = g0 = g1 = h00 = h01 = h11 = 0.0
    product = 1.0
    for i in range(len(x)):
        z = x[i] - centre
        eta = level + slope * z
        odds = math.exp(-abs(eta))
        likelier = 1.0 / (1.0 + odds)
        surprise = (eta >= 0.0) != event[i]
        residual = weight[i] * (likelier if surprise else odds * likelier) * (2.0 * event[i] - 1.0)
        curvature = weight[i] * odds * likelier * likelier
        g0 += residual
        g1 += residual * z
        h00 += curvature
        h01 += curvature * z
        h11 += curvature * z * z
        loss += weight[i] * surprise * abs(eta)
        if weight[i] != 1.0:
            loss += weight[i] * math.log(1.0 + odds)
            continue
        # One logarithm serves hundreds of rows.
        product *= 1.0 + odds
        if product > 1e200:
            loss += math.log(product)
            product = 1.0
    slope_step = (h00 * g1 - h01 * g0) / (h00 * h11 - h01 * h01) if free_slope else 0.0
    return loss + math.log(product), (g0 - h01 * slope_step) / h00, slope_step


@kernel
def recalibrate(event: np.ndarray, weight: np.ndarray, x: np.ndarray, free_slope: bool) -> tuple[float, float]:
    """Maximum-likelihood intercept and slope of `event` on finite `x`; the slope is 1 unless `free_slope`.

    Both are NaN where no maximum exists: one class and, for a free slope, constant or separating `x`.
    """
    if not _has_maximum(event, weight, x, free_slope):
        return np.nan, np.nan
    centre = events = total = 0.0
    for i in range(len(x)):
        centre += weight[i] * x[i]
        events += weight[i] * event[i]
        total += weight[i]
    centre /= total
    level, slope = (math.log(events / (total - events)), 0.0) if free_slope else (centre, 1.0)
    least_loss, level_step, slope_step = np.inf, 0.0, 0.0
    for _ in range(200):
        loss, next_level_step, next_slope_step = _newton_step(
            event, weight, x, centre, level + level_step, slope + slope_step, free_slope
        )
        # Each row's loss is rounded by about 1e-16, however small it is.
        if not (loss <= least_loss * (1.0 + 1e-10) + 1e-15 * total and math.isfinite(next_level_step)):
            level_step, slope_step = level_step / 2.0, slope_step / 2.0
            continue
        level, slope = level + level_step, slope + slope_step
        least_loss, level_step, slope_step = loss, next_level_step, next_slope_step
        if not free_slope:
            # Where every risk is near 0 or 1 the curvature vanishes, and a full step would leave for infinity.
            level_step = min(max(level_step, -_LONGEST_STEP), _LONGEST_STEP)
        # Convergence is quadratic, so the error left after a step this small is near its square.
        if abs(level_step) + abs(slope_step) < 1e-5:
            return level + level_step - (slope + slope_step) * centre, slope + slope_step
    return np.nan, np.nan
