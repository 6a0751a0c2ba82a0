"""The outcome and the groups that `RiskModel.fit` is given beside its table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.frames import as_list
from gapfit.data.outcome import Outcome, read_binary
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError, listing


@dataclass(frozen=True)
class GivenOutcome:
    outcome: Outcome
    labels: pd.Series
    target: str
    """What the risk is of, in words."""
    horizon: float | None
    classes: np.ndarray
    event_index: int
    """The event's place among the classes."""


def read_y(y: Any, frame: pd.DataFrame, event: Any) -> GivenOutcome:
    """`y` is a label for each of the frame's rows, or a `TimeToEvent`."""
    if isinstance(y, TimeToEvent):
        return _read_follow_up(y, frame, event)
    labels = _per_row(y, frame, "y")
    if labels.hasnans:
        raise InputError(f"The outcome is missing in {labels.isna().sum():,} rows. Leave those rows out.")
    outcome = read_binary(labels, as_list(event))
    events = sorted(map(str, labels[outcome.event].unique().tolist()))
    target = f"{'the outcome' if labels.name is None else labels.name} = {', '.join(events)}"
    classes = sorted(labels.unique().tolist(), key=lambda label: (isinstance(label, str), label))
    if len(classes) > 2:
        return GivenOutcome(outcome, labels, target, None, np.array([False, True]), 1)
    return GivenOutcome(outcome, labels, target, None, np.array(classes), classes.index(labels[outcome.event].iloc[0]))


def read_groups(groups: Any, frame: pd.DataFrame) -> np.ndarray:
    """Each row's patient as a number. A row with none is a patient of its own."""
    if groups is None:
        return np.arange(len(frame))
    patients = pd.factorize(_per_row(groups, frame, "groups"))[0]
    if not patients.any():
        raise InputError("`groups` has one value, so all rows would be one patient's. Give each row its patient.")
    return np.where(patients < 0, len(frame) + np.arange(len(frame)), patients)


def _read_follow_up(y: TimeToEvent, frame: pd.DataFrame, event: Any) -> GivenOutcome:
    if event is not None:
        raise InputError("With a TimeToEvent, the event is named there. Leave `event` out of the RiskModel.")
    _per_row(y.labels, frame, "y")
    if inside := [name for name in (y.time_name, y.labels.name) if isinstance(name, str) and name in frame]:
        raise InputError(f"X has the column {listing(inside)}, which is part of the outcome. Drop it from X.")
    y.check_horizon()
    return GivenOutcome(y, y.labels, y.target, y.horizon, np.array([False, True]), 1)


def _per_row(values: Any, frame: pd.DataFrame, name: str) -> pd.Series:
    """One value for each of the frame's rows, by position."""
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if not isinstance(values, pd.Series):
        array = np.asarray(values, dtype=object if isinstance(values, list) else None)
        if array.dtype.names:
            raise InputError(f"{name} has several fields. For a censored outcome, give gapfit.TimeToEvent(...).")
        if array.ndim == 0 or array.size != len(array):
            raise InputError(f"{name} should be one column, with a value for each row of X.")
        values = pd.Series(array.ravel())
    elif not values.index.equals(frame.index) and values.index.sort_values().equals(frame.index.sort_values()):
        raise InputError(f"{name} has X's row labels in another order. Put its rows in the order of X.")
    if len(values) != len(frame):
        raise InputError(f"X has {len(frame):,} rows but {name} has {len(values):,}. Give one value for each row.")
    return values
