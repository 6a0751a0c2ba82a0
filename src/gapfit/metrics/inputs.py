"""The checks, sorts and weights that the metrics share."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from gapfit.data.outcome import Binary, Outcome, Timed
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError, listing
from gapfit.kernels.scoring import survey
from gapfit.metrics.censoring import FollowUp


class Rows:
    """Outcomes and risks that have been checked. What one metric works out is kept for the next."""

    def __init__(self, outcome: Outcome, risk: np.ndarray, ascending: bool) -> None:
        self.outcome, self.risk, self.ascending = outcome, risk, ascending
        self.event = outcome.cases
        self.timed = isinstance(outcome, Timed)
        self.calibration_line: tuple[float, float] | None = None

    @cached_property
    def follow_up(self) -> FollowUp:
        return FollowUp(self.outcome)

    @cached_property
    def weight(self) -> np.ndarray:
        """How many patients each row stands for. NaN if follow-up stops short, which no weights can mend."""
        if not self.timed:
            return np.ones(len(self.risk))
        return self.follow_up.weights() if self.follow_up.reaches_horizon else np.full(len(self.risk), math.nan)

    def total(self, values: np.ndarray) -> float:
        """The weighted sum of a value per row."""
        if self.timed:
            return float(self.weight @ values)
        return float(np.count_nonzero(values) if values.dtype == np.bool_ else values.sum())

    def events_within(self, group: np.ndarray | None) -> np.ndarray:
        """The events that each row stands for, so that a group's mean is its own observed risk. None is one group."""
        if not self.timed:
            return self.event.astype(np.float64)
        return self.follow_up.estimated_weights(group) * self.event * (self.follow_up.reaches_horizon or math.nan)


Observed = Outcome | ArrayLike | Rows
"""What a metric takes first: an outcome of either kind, or 0 and 1."""


def checked(outcome: Observed, risk: ArrayLike, *, sort: bool = False, any_scale: bool = False) -> Rows:
    """The outcomes with float risks, in order of rising risk if `sort`.

    Rows that are already in order cost no sort, so a caller of many metrics sorts once.
    `any_scale` admits scores that are not probabilities.
    """
    rows = outcome if isinstance(outcome, Rows) else _read(as_outcome(outcome), risk, any_scale)
    if sort and not rows.ascending:
        order = rows.risk.argsort()
        return Rows(rows.outcome.take(order), rows.risk[order], ascending=True)
    return rows


def checked_within(outcome: Observed, risk: ArrayLike, within: ArrayLike | None) -> tuple[Rows, np.ndarray, int]:
    """Rows in order of any real scores, with each one's fold and the number of folds."""
    if within is None:
        rows = checked(outcome, risk, sort=True, any_scale=True)
        return rows, np.zeros(len(rows.risk), dtype=np.int64), 1
    rows, fold = checked(outcome, risk, any_scale=True), np.asarray(within)
    if fold.shape != rows.risk.shape or fold.dtype.kind not in "iu" or fold.min(initial=0) < 0:
        raise InputError(f"`within` does not number {len(rows.risk):,} rows. Pass each row's fold, from 0.")
    if not rows.ascending:
        order = rows.risk.argsort()
        rows, fold = Rows(rows.outcome.take(order), rows.risk[order], ascending=True), fold[order]
    return rows, fold.astype(np.int64), int(fold.max(initial=0)) + 1


def as_outcome(outcome: Outcome | ArrayLike) -> Outcome:
    # A study's fold that falls short scores NaN, but a user's own outcome is owed the reason.
    if isinstance(outcome, TimeToEvent) and not FollowUp(outcome).reaches_horizon:
        outcome.check_horizon()
    if isinstance(outcome, Timed):
        return outcome
    labels = np.ascontiguousarray(outcome.event if isinstance(outcome, Binary) else outcome)
    if labels.dtype == np.bool_:
        return Binary(labels if labels.flags.writeable else labels.copy())
    happened = labels == 1
    if (other := ~happened & (labels != 0)).any():
        raise InputError(
            f"Outcomes must be 0 or 1, but include {listing(dict.fromkeys(map(str, labels[other])))}. "
            "Pass True for each row with the event and False for the rest."
        )
    return Binary(happened)


def _read(outcome: Outcome, risk: ArrayLike, any_scale: bool) -> Rows:
    values = np.ascontiguousarray(risk, dtype=np.float64)
    shape = (outcome.time if isinstance(outcome, Timed) else outcome.event).shape
    if len(shape) != 1 or shape != values.shape:
        raise InputError(
            f"The outcomes have shape {shape} and the risks {values.shape}. Pass one outcome and one risk per row."
        )
    values = values if values.flags.writeable else values.copy()  # Kernels compile anew for read-only arrays.
    missing, outside, ascending = survey(values)
    if missing:
        raise InputError(f"{missing:,} of {len(values):,} risks are missing. Leave those rows out.")
    if outside and not any_scale:
        raise InputError(
            f"Risks must lie between 0 and 1, but run from {values.min():g} to {values.max():g}. "
            "Pass probabilities, not percentages or log-odds."
        )
    return Rows(outcome, values, ascending)
