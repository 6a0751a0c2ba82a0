"""A censored outcome as users give it."""

import copy
import math
from numbers import Real
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from gapfit.data.columns import read_numbers
from gapfit.data.frames import as_list
from gapfit.data.outcome import CENSORED, EVENT, Timed
from gapfit.data.statuses import MOST_STATUSES, read_causes, spelled
from gapfit.errors import InputError, counted, listing

_HEAVIEST_WEIGHT = 20
"""The most patients for whom one who is followed past the horizon may have to stand."""
_FEWEST_FOLLOWED = 10


class TimeToEvent(Timed):
    """Each patient's follow-up `time` and `status`. The risk is that of `event` by `horizon`.

    `time` and `horizon` are numbers in one unit. `event` and `censored` are values of `status`, or lists
    of them, and any other value is a competing event. `censored="none"` says that nobody was censored.

    It can be indexed by row positions, so scikit-learn's `train_test_split` and `KFold` take it as `y`.
    To keep the events in balance, stratify on its `strata`.
    """

    labels: pd.Series
    """The status as it was given."""
    time_name: Any
    event_labels: list[str]

    def __init__(self, time: Any, status: Any, horizon: float, event: Any = 1, censored: Any = 0) -> None:
        times, labels = _paired(time, status)
        numbers = _read_times(times)
        if isinstance(horizon, bool) or not isinstance(horizon, Real) or not horizon > 0:
            raise InputError(f"The horizon is {horizon!r}. Give a number above 0, in the unit of the follow-up times.")
        if times.nunique() <= MOST_STATUSES < labels.nunique() and not read_numbers(labels)[1].any():
            raise InputError(
                f"{_named('Time', times)} has only {counted(times.nunique(), 'value')} and the status has "
                f"{labels.nunique():,}, so the two are probably swapped. --time is the length of follow-up, "
                "and --outcome how it ended (in Python, TimeToEvent(time, status, horizon))."
            )
        cause = read_causes(labels, as_list(event), as_list(censored))
        super().__init__(_through_horizon(numbers, cause, float(horizon)), cause, float(horizon))
        vars(self).update(labels=labels, time_name=times.name, event_labels=spelled(labels[cause == EVENT]))

    @property
    def target(self) -> str:
        """What the risk is of, in the table's own words."""
        status = "status" if self.labels.name is None else self.labels.name
        time = "time" if self.time_name is None else self.time_name
        return f"{status} = {', '.join(self.event_labels)} by {time} {self.horizon:.10g}"

    def check_horizon(self) -> None:
        """Refuse a horizon at which these patients cannot give a risk."""
        first, end = self.time[self.cause == EVENT].min(initial=math.inf), self._end_of_support()
        if first <= self.horizon < end:
            return
        followed = int((self.time > self.horizon).sum())
        if self.horizon < first:
            fact = "Nobody had the event by"
        elif followed:
            verb = "was" if followed == 1 else "were"
            fact = f"Censoring leaves too few patients for a stable risk: only {followed:,} {verb} followed past"
        else:
            fact = "Nobody was followed past"
        if first >= end:
            advice = "These data support no horizon: they need events while patients are still being followed."
        else:
            advice = (
                f"These data support a horizon from {first:.10g} to below {end:.10g}. "
                "Check that it is in the unit of the times, be that days, months or years."
            )
        raise InputError(f"{fact} the horizon {self.horizon:.10g}. {advice}")

    def _end_of_support(self) -> float:
        """The first time past which nobody is followed, or so few that each must stand for too many."""
        times, followed, uncensored = self.censoring_curve()
        few = (followed < _FEWEST_FOLLOWED) & (uncensored < 0.5)
        return float(times[np.argmax((followed == 0) | few | (uncensored < 1 / _HEAVIEST_WEIGHT))])

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def __getitem__(self, rows: Any) -> Self:
        """These rows, by position. The statuses keep their meaning, even if some no longer occur."""
        places = np.atleast_1d(np.arange(len(self))[rows])
        part = copy.copy(self)
        vars(part).update(vars(self.take(places)), labels=self.labels.iloc[places])
        return part

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        # Any plain array would let a classifier or its scorer count the censored as free of the event.
        raise TypeError(
            "A TimeToEvent is no array of labels. Split it with train_test_split or cv=KFold(...), stratify on "
            "its `strata`, and score risks with gapfit.metrics, which allows for censoring."
        )

    def __repr__(self) -> str:
        return f"<TimeToEvent: {self.target}; {counted(len(self), 'row')}, {counted(int(self.cases.sum()), 'event')}>"


def _through_horizon(time: np.ndarray, cause: np.ndarray, horizon: float) -> np.ndarray:
    """Where the study itself ends at the horizon, as with 28-day mortality, those who reach it are free of the event.

    Otherwise R's convention holds: a patient censored at exactly the horizon counts as lost.
    """
    reached = (time == horizon) & (cause == CENSORED)
    return np.where(reached, np.nextafter(horizon, math.inf), time) if reached.sum() > (time > horizon).sum() else time


def _named(role: str, cells: pd.Series) -> str:
    return f"The {role.lower()}" if cells.name is None else f"{role} {cells.name!r}"


def _column(values: Any, role: str) -> pd.Series:
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.ndim(values) != 1 or not len(values):
        raise InputError(f"The {role.lower()} should be one column, with a value for each patient. Give its values.")
    # Plain arrays have no row labels, and must not seem to have 0, 1, 2 when compared with a frame's.
    cells = (
        values.copy() if isinstance(values, pd.Series) else pd.Series(values, copy=True).set_axis([-1] * len(values))
    )
    if gaps := int((cells.isna() | (cells.astype(str).str.strip() == "")).sum()):
        raise InputError(f"{_named(role, cells)} is missing in {counted(gaps, 'row')}. Leave those rows out.")
    return cells


def _paired(time: Any, status: Any) -> tuple[pd.Series, pd.Series]:
    times, labels = _column(time, "Time"), _column(status, "Status")
    if len(times) != len(labels):
        raise InputError(f"There are {len(times):,} times but {len(labels):,} statuses. Give one of each per patient.")
    if not isinstance(status, pd.Series | pd.DataFrame):
        return times, labels.set_axis(times.index)
    if isinstance(time, pd.Series | pd.DataFrame) and not times.index.equals(labels.index):
        raise InputError("The time and the status have different row labels. Take both from one table, in one order.")
    return times, labels


def _read_times(times: pd.Series) -> np.ndarray:
    name, held = _named("Time", times), pd.api.types.infer_dtype(times)
    if held.startswith("timedelta"):
        raise InputError(f"{name} holds durations. Give numbers in the horizon's unit, as from `.dt.days`.")
    if held.startswith(("date", "period")):
        raise InputError(f"{name} holds dates. Give the length of follow-up as a number, such as days since entry.")
    if held == "boolean":
        raise InputError(f"{name} holds true and false. Give the length of follow-up: is it swapped with the status?")
    numbers, unreadable = read_numbers(times)
    if unreadable.any():
        raise InputError(
            f"{name} is no finite number in {counted(int(unreadable.sum()), 'row')}, such as "
            f"{listing(times[unreadable].unique().tolist()[:3])}. Give the length of follow-up as a number, such as "
            "days since entry: not a date or the status. Declare a code for unknown with --missing."
        )
    if (negative := numbers < 0).any():
        raise InputError(
            f"{name} is negative in {counted(int(negative.sum()), 'row')}: "
            f"{listing(times[negative].unique().tolist(), 5)}. Follow-up counts from 0, the time of prediction. "
            "Correct those rows, or declare a code for unknown with --missing."
        )
    return numbers
