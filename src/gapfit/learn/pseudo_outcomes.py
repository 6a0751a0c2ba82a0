"""Censored outcomes as numbers that any regression can average (Rubin and van der Laan 2007).

Censoring weights alone would not do. Where a site or a period is never followed to the horizon, only its events
are known, and their weighted mean is one.
"""

import numpy as np

from gapfit.data.outcome import Outcome, Timed
from gapfit.kernels.cox_fit import baseline_hazard, fit_cox
from gapfit.kernels.linear import fit_logistic
from gapfit.learn.incidence import CAUSES

_NODES = 16
_HALF_TRUSTED = 1000
"""The number of events at which half of the correction is made."""
_WORKING_RIDGE = 0.25


def known_share(outcome: Outcome) -> float:
    """The share of rows whose state at the horizon was seen."""
    return 1 - np.count_nonzero(~(outcome.cases | outcome.controls)) / max(len(outcome), 1)


def states_given(outcome: Outcome, log_odds: np.ndarray) -> np.ndarray:
    """Each row's state at the horizon; under censoring, `pseudo_outcomes` from these predictions of it alone."""
    if not isinstance(outcome, Timed) or known_share(outcome) == 1:
        return outcome.cases.astype(float)
    log_hazard = np.log(np.logaddexp(0, log_odds))
    design, early = (log_hazard - log_hazard.mean())[:, None], outcome.time <= outcome.horizon
    fits = [fit_cox(design, outcome.time, early & (outcome.cause == each), penalty=_WORKING_RIDGE) for each in CAUSES]
    return pseudo_outcomes(outcome, [design @ fit.coefficients for fit in fits])


def fit_states(
    design: np.ndarray,
    states: np.ndarray,
    offset: np.ndarray,
    penalty: float,
    tolerance: float,
    coefficients: np.ndarray,
) -> float:
    """`fit_logistic` for states that need not be 0 or 1. Returns the slopes' effective degrees of freedom."""
    events, weights = states == 1, None
    if len(split := np.flatnonzero(~events & (states != 0))):
        # Such a row is an event by its state, and no event by the rest.
        design, offset = np.vstack([design, design[split]]), np.append(offset, offset[split])
        weights = np.append(np.where(events, 1, 1 - states), states[split])
        events = np.append(events, np.ones(len(split), dtype=bool))
    no_draw = np.zeros(len(coefficients))
    return fit_logistic(design, events, offset, penalty, tolerance, no_draw, coefficients, weights)[1]


def pseudo_outcomes(outcome: Timed, scores: list[np.ndarray]) -> np.ndarray:
    """A number for each row whose mean, among patients like it, is their cumulative incidence at the horizon.

    `scores` are a working model's log hazard ratios for each of `CAUSES`. A censored patient gets the risk that
    they still ran under it, and censoring weights then remove its bias. The mean is right if either that model
    is, or censoring is unrelated to the predictors. That correction is noisy, and costs a small cohort more
    than the bias does, so it is phased in as the events grow.
    """
    baselines = [
        baseline_hazard(score, outcome.time, outcome.cause == cause)
        for cause, score in zip(CAUSES, scores, strict=True)
    ]

    def remaining_risk(after: np.ndarray) -> np.ndarray:
        own, other = (
            np.exp(score) * (_at(*baseline, np.array(outcome.horizon)) - _at(*baseline, after))
            for score, baseline in zip(scores, baselines, strict=True)
        )
        return own / np.maximum(own + other, np.finfo(float).tiny) * -np.expm1(-own - other)

    times, inverse = _inverse_censoring(outcome)
    weight = np.append(1.0, inverse)[times.searchsorted(outcome.time)]
    last = np.where(
        outcome.cases | outcome.controls, outcome.cases, remaining_risk(np.minimum(outcome.time, outcome.horizon))
    )
    # What a patient's weight adds to one is lent by those censored earlier, each of whom had a risk left.
    passed = 1 + np.outer((np.arange(_NODES) + 0.5) / _NODES, weight - 1)
    correction = (weight - 1) * (last - remaining_risk(times[inverse.searchsorted(passed)]).mean(axis=0))
    events = outcome.cases.sum()
    return last + events / (events + _HALF_TRUSTED) * correction


def _at(times: np.ndarray, hazard: np.ndarray, when: np.ndarray) -> np.ndarray:
    return np.append(0.0, hazard)[times.searchsorted(when, "right")]


def _inverse_censoring(outcome: Timed) -> tuple[np.ndarray, np.ndarray]:
    """The times by the horizon, and one over Kaplan-Meier's chance of escaping censoring through each."""
    times, _, uncensored = outcome.censoring_curve()
    # The chance falls to zero only once nobody is left to stand in, and no row's weight is read there.
    early = times <= outcome.horizon
    return times[early], 1 / np.maximum(uncensored[early], 1 / (2 * len(outcome)))
