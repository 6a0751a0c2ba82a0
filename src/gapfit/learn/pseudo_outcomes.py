"""Censored outcomes as numbers that a regression tree can average (Rubin and van der Laan 2007)."""

import numpy as np

from gapfit.data.outcome import CENSORED, Timed
from gapfit.kernels.cox_fit import baseline_hazard
from gapfit.learn.incidence import CAUSES

_NODES = 16
_HALF_TRUSTED = 1000
"""The number of events at which half of the correction is made."""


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
    """The times of censoring by the horizon, and one over Kaplan-Meier's chance of escaping it through each."""
    lost = (outcome.cause == CENSORED) & (outcome.time <= outcome.horizon)
    times, counts = np.unique(outcome.time[lost], return_counts=True)
    later = len(outcome) - np.sort(outcome.time).searchsorted(times, "right")
    return times, np.cumprod(1 + counts / np.maximum(later, 1))
