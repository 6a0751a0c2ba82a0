"""The fewest patients with whom a risk model can be developed.

These are the criteria of Riley et al., Statistics in Medicine 2019;38:1276. They are derived for a regression with a
fixed list of terms, so a learner that also searches for shapes and interactions needs more.
"""

import math

import numpy as np

from gapfit.data.outcome import Binary, Outcome
from gapfit.kernels.cox_fit import RiskSets

SHRINKAGE, OPTIMISM, RISK_MARGIN = 0.9, 0.05, 0.05
CONVENTIONAL_SHARE = 0.15
"""Of the largest possible Cox-Snell R²: what to assume where no model has been scored."""

_Z = 1.96
_SUREST = 1e-4
"""A risk of exactly 0 or 1 is scored as this far from it, or one patient could decide the likelihood."""


def largest_r2(share: float, timed: bool = False) -> float:
    """The Cox-Snell R² of a perfect model, when this share of patients is seen to have the event."""
    rest = -share if timed else (1 - share) * math.log1p(-share)
    return -math.expm1(2 * (share * math.log(share) + rest))


def for_shrinkage(parameters: int, r2: float, shrinkage: float = SHRINKAGE) -> int:
    """Patients with whom the coefficients are expected to need shrinking by no more than this factor."""
    return math.ceil(parameters / ((shrinkage - 1) * math.log1p(-r2 / shrinkage)))


def for_optimism(parameters: int, r2: float, largest: float) -> int:
    """Patients with whom Nagelkerke's R² on the training rows is expected to flatter by at most `OPTIMISM`."""
    return for_shrinkage(parameters, r2, r2 / (r2 + OPTIMISM * largest))


def for_overall_risk(share: float) -> int:
    """Patients with whom the 95% interval of a yes/no outcome's overall risk reaches `RISK_MARGIN` either way."""
    return math.ceil((_Z / RISK_MARGIN) ** 2 * share * (1 - share))


def for_overall_risk_in_time(rate: float, horizon: float, mean_follow_up: float) -> int:
    """The same for the risk by a horizon, with events at a constant `rate` per unit of follow-up.

    The interval is that of the rate, carried over to the risk. Its lower arm is the longer, and so decides.
    """
    hazard = rate * horizon
    events = (_Z * hazard / np.logaddexp(0, hazard + math.log(RISK_MARGIN))) ** 2
    return math.ceil(events / (rate * mean_follow_up))


def cox_snell_r2(outcome: Outcome, risk: np.ndarray) -> float:
    """The Cox-Snell R² of these risks as they are; below zero if they are worse than one risk for all.

    From held-out risks it is free of optimism, as the criteria require. For a time to event the likelihood is Cox's,
    with follow-up cut at the horizon and each risk read as a hazard ratio.
    """
    risk, event = np.clip(np.asarray(risk, dtype=float), _SUREST, 1 - _SUREST), outcome.cases
    if isinstance(outcome, Binary):
        gain = np.log(np.where(event, risk / event.mean(), (1 - risk) / (1 - event.mean()))).sum()
    else:
        sets = RiskSets.of(np.minimum(outcome.time, outcome.horizon), event)
        gain = sets.residuals(np.log(-np.log1p(-risk))[sets.order])[0] - sets.residuals(np.zeros(len(risk)))[0]
    return -math.expm1(-2 * gain / len(risk))
