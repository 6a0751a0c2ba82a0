"""How close risks come to outcomes, and what acting on them would gain."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gapfit.errors import InputError, listing
from gapfit.metrics.inputs import checked


def brier(event: ArrayLike, risk: ArrayLike) -> float:
    """Mean squared gap between risk and outcome. Zero is ideal, and honest risks minimise it."""
    event, risk = checked(event, risk)
    gap = risk - event
    return float(np.square(gap, out=gap).sum()) / len(gap) if len(gap) else math.nan


def null_brier(event_rate: float) -> float:
    """The Brier score of giving everyone the event rate."""
    return event_rate * (1 - event_rate)


def scaled_brier(event: ArrayLike, risk: ArrayLike) -> float:
    """The share of the Brier score of giving everyone the event rate that these risks remove.

    One is ideal, zero is no gain, and below zero the risks do harm. NaN with one class.
    """
    event, risk = checked(event, risk)
    events = int(np.count_nonzero(event))
    return 1 - brier(event, risk) / null_brier(events / len(event)) if 0 < events < len(event) else math.nan


class NetBenefit(NamedTuple):
    """Net benefit at each threshold. Treating no one scores zero."""

    model: np.ndarray
    treat_all: np.ndarray


def net_benefit(event: ArrayLike, risk: ArrayLike, thresholds: ArrayLike) -> NetBenefit:
    """True positives per patient, less false positives weighted by the threshold's odds.

    A patient is treated when risk >= threshold. The model is worth using at thresholds where it beats
    both treating everyone and treating no one (Vickers and Elkin 2006).
    """
    event, risk = checked(event, risk)
    cuts = np.atleast_1d(np.asarray(thresholds, dtype=np.float64))
    if not (valid := (cuts >= 0) & (cuts < 1)).all():
        raise InputError(
            f"Net benefit is undefined at thresholds {listing(cuts[~valid])}. Use risks from 0 to below 1."
        )
    cases, others = np.sort(risk[event]), np.sort(risk[~event])
    true, false = len(cases) - cases.searchsorted(cuts), len(others) - others.searchsorted(cuts)
    odds, rows = cuts / (1 - cuts), len(risk) or math.nan
    return NetBenefit((true - false * odds) / rows, (len(cases) - len(others) * odds) / rows)
