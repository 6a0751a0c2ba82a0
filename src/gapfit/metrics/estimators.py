"""What happened to a group of patients over time, allowing for censoring and using no predictors.

Each estimate is a step function, which keeps its last value after follow-up ends.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gapfit.data.outcome import COMPETING, EVENT, Outcome, Timed
from gapfit.metrics.censoring import FollowUp
from gapfit.metrics.inputs import as_outcome


class Estimate(NamedTuple):
    """A value and its standard error at each time."""

    time: np.ndarray
    value: np.ndarray
    se: np.ndarray


class _LifeTable:
    """Counts at each distinct time, as far as the last of the `times` that are asked for."""

    def __init__(self, outcome: Timed, times: ArrayLike | None) -> None:
        ascending = np.sort(outcome.time)
        asked = None if times is None else np.array(times, dtype=np.float64, ndmin=1)
        early = ascending if asked is None else ascending[: ascending.searchsorted(asked.max(initial=-np.inf), "right")]
        is_first = np.ones(len(early), dtype=bool)
        is_first[1:] = early[1:] != early[:-1]
        (first,) = is_first.nonzero()
        self.time, self.at_risk = early[first], float(len(ascending)) - first
        self.asked = self.time.astype(np.float64) if asked is None else asked
        self.events = ended = self._count(outcome, EVENT)
        if outcome.competes:
            ended = ended + self._count(outcome, COMPETING)
        left = self.at_risk - ended
        self.survival = np.cumprod(left / self.at_risk)
        self.greenwood = np.divide(ended, self.at_risk * left, out=np.zeros(len(left)), where=left > 0)

    def _count(self, outcome: Timed, cause: int) -> np.ndarray:
        # Sorting values is several times quicker than sorting their positions.
        counts = np.sort(outcome.time.compress(outcome.cause == cause)).searchsorted(self.time, "right")
        counts[1:] -= counts[:-1].copy()
        return counts

    def at(self, start: float, value: np.ndarray, variance: np.ndarray) -> Estimate:
        steps = self.time.searchsorted(self.asked, side="right")
        value, variance = np.concatenate([[start], value])[steps], np.concatenate([[0], variance])[steps]
        return Estimate(self.asked, value, np.sqrt(np.maximum(variance, 0)))


def kaplan_meier(outcome: Timed, times: ArrayLike | None = None) -> Estimate:
    """The chance of being free of any event, competing ones included, with Greenwood's standard error.

    It is given at `times`, or else at each time in the data, as are the other estimates.
    """
    table = _LifeTable(outcome, times)
    return table.at(1, table.survival, table.survival**2 * table.greenwood.cumsum())


def aalen_johansen(outcome: Timed, times: ArrayLike | None = None) -> Estimate:
    """The cumulative incidence of the event: its risk, given that a competing event can come first.

    With no competing events it is one less `kaplan_meier`. The standard error is the delta method's, which
    equals the infinitesimal jackknife's.
    """
    table = _LifeTable(outcome, times)
    hazard, before = table.events / table.at_risk, np.append(1, table.survival)[:-1]
    risk = np.cumsum(before * hazard)
    # Each moment adds a quadratic in the risk still to come. Expanding it leaves only running sums.
    square, cross = table.greenwood, before * hazard / table.at_risk
    alone = cross * before * (1 - hazard)
    variance = (
        risk**2 * square.cumsum()
        - 2 * risk * np.cumsum(square * risk + cross)
        + np.cumsum(square * risk**2 + 2 * cross * risk + alone)
    )
    return table.at(0, risk.clip(max=1), variance)


def nelson_aalen(outcome: Timed, times: ArrayLike | None = None) -> Estimate:
    """The cumulative hazard of the event, for which a competing event ends follow-up."""
    table = _LifeTable(outcome, times)
    hazard = table.events / table.at_risk
    return table.at(0, hazard.cumsum(), np.cumsum(hazard / table.at_risk))


def observed_risk(outcome: Outcome | ArrayLike) -> float:
    """The risk of the group as a whole. NaN with no rows.

    That is its event rate, or `aalen_johansen` at the horizon, corrected by any `bands` that the outcome carries.
    """
    outcome = as_outcome(outcome)
    events = FollowUp(outcome).estimated_weights() * outcome.cases if isinstance(outcome, Timed) else outcome.event
    return min(float(events.mean()), 1.0) if len(events) else math.nan
