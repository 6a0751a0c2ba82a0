"""How close risks come to outcomes, and what acting on them would gain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gapfit.errors import InputError, listing
from gapfit.metrics.inputs import Observed, checked


def brier(outcome: Observed, risk: ArrayLike) -> float:
    """Mean squared gap between risk and outcome. Zero is ideal, and honest risks minimise it."""
    rows = checked(outcome, risk)
    gap = rows.risk - rows.event
    return rows.total(np.square(gap, out=gap)) / len(gap) if len(gap) else math.nan


def null_brier(event_rate: float) -> float:
    """The Brier score of giving everyone the event rate."""
    return event_rate * (1 - event_rate)


def scaled_brier(outcome: Observed, risk: ArrayLike, null_risk: float | None = None) -> float:
    """The share of the Brier score of giving everyone `null_risk` that these risks remove.

    One is ideal, zero is no gain, and below zero the risks do harm. NaN with one class. `null_risk` is the
    observed risk of these rows unless given, say as that of the training rows.
    """
    rows = checked(outcome, risk)
    events, others = rows.total(rows.event), rows.total(~rows.event)
    if not (events > 0 and others > 0):
        return math.nan
    if null_risk is None:
        null_risk = (float(rows.events_within(None).sum()) if rows.timed else events) / len(rows.risk)
    null = (events * (1 - null_risk) ** 2 + others * null_risk**2) / len(rows.risk)
    return 1 - brier(rows, rows.risk) / null


class NetBenefit(NamedTuple):
    """Net benefit at each threshold. Treating no one scores zero."""

    model: np.ndarray
    treat_all: np.ndarray


def net_benefit(outcome: Observed, risk: ArrayLike, thresholds: ArrayLike) -> NetBenefit:
    """True positives per patient, less false positives weighted by the threshold's odds.

    A patient is treated when risk >= threshold. The model is worth using at thresholds where it beats
    both treating everyone and treating no one (Vickers and Elkin 2006). With censoring, the true positives
    come from the Kaplan-Meier or Aalen-Johansen risk of those treated (Vickers and colleagues 2008).
    """
    rows = checked(outcome, risk)
    cuts = np.atleast_1d(np.asarray(thresholds, dtype=np.float64))
    if not (valid := (cuts >= 0) & (cuts < 1)).all():
        raise InputError(
            f"Net benefit is undefined at thresholds {listing(cuts[~valid])}. Use risks from 0 to below 1."
        )
    patients = len(rows.risk)
    treated = _at_or_above(rows.risk, cuts)
    if rows.timed:
        true = np.array([rows.events_within(above := rows.risk >= cut) @ above for cut in cuts])
    else:
        true = _at_or_above(rows.risk[rows.event], cuts)
    events, odds, size = rows.events_within(None).sum(), cuts / (1 - cuts), patients or math.nan
    return NetBenefit((true - (treated - true) * odds) / size, (events - (patients - events) * odds) / size)


def _at_or_above(risk: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return len(risk) - np.sort(risk).searchsorted(cuts)
