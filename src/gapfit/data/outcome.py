"""What is predicted: the risk of an event."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from gapfit.data.labels import TRUTHS, is_among, label_key
from gapfit.errors import InputError, listing


@dataclass(frozen=True)
class Binary:
    """Whether each patient had the event."""

    noun: ClassVar = "a yes/no outcome"
    event: np.ndarray

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: np.ndarray) -> "Binary":
        return Binary(self.event[rows])

    @property
    def cases(self) -> np.ndarray:
        """Who is known to have had the event."""
        return self.event

    @property
    def controls(self) -> np.ndarray:
        """Who is known not to have had it."""
        return ~self.event

    @property
    def strata(self) -> np.ndarray:
        """The labels that folds keep in balance."""
        return self.event.astype(np.int64)


CENSORED, EVENT, COMPETING = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Timed:
    """When and how each patient's follow-up ended. The risk is that of the event by the horizon.

    It has no `event`, so that code for binary outcomes fails on it rather than ignore the censoring.
    """

    noun: ClassVar = "a time-to-event outcome"
    time: np.ndarray
    cause: np.ndarray
    """`CENSORED`, `EVENT` or `COMPETING`, as int64."""
    horizon: float
    weights: np.ndarray | None = None
    """Each row's censoring weight for the metrics. None means that they are estimated from the rows scored."""
    bands: np.ndarray | None = None
    """Each row's band of risk, if the estimated weights are to let censoring depend on it; else Kaplan-Meier's."""

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: np.ndarray) -> "Timed":
        weights, bands = (None if each is None else each[rows] for each in (self.weights, self.bands))
        return Timed(self.time[rows], self.cause[rows], self.horizon, weights, bands)

    @property
    def cases(self) -> np.ndarray:
        """Who is known to have had the event by the horizon."""
        return (self.cause == EVENT) & (self.time <= self.horizon)

    @property
    def controls(self) -> np.ndarray:
        """Who is known not to have: followed past the horizon, or stopped by a competing event."""
        return (self.time > self.horizon) | (self.cause == COMPETING)

    @property
    def competes(self) -> bool:
        return bool((self.cause == COMPETING).any())

    @property
    def strata(self) -> np.ndarray:
        """The labels that folds keep in balance: each patient's state at the horizon, with cases highest."""
        return np.where(self.time > self.horizon, 0, np.array([1, 3, 2])[self.cause])

    def censoring_curve(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct times, how many are followed past each, and Kaplan-Meier's chance of being uncensored."""
        times, places = np.unique(self.time, return_inverse=True)
        followed = len(self) - np.cumsum(np.bincount(places))
        censored = np.bincount(places, weights=self.cause == CENSORED)
        return times, followed, np.cumprod(1 - censored / np.maximum(censored + followed, 1))

    def censoring_competitors(self) -> "Timed":
        """The outcome as if competing events only ended follow-up. Its risks are higher than the real ones."""
        return Timed(self.time, np.where(self.cause == COMPETING, CENSORED, self.cause), self.horizon)


Outcome = Binary | Timed


def joined(parts: Sequence[Any]) -> Outcome:
    """Outcomes of one kind, end to end."""
    if isinstance(parts[0], Binary):
        return Binary(np.concatenate([part.event for part in parts]))
    names = [name for name in ("time", "cause", "weights", "bands") if getattr(parts[0], name) is not None]
    arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
    return Timed(horizon=parts[0].horizon, **arrays)


def read_binary(labels: pd.Series, event: Sequence[Hashable] | None = None) -> Binary:
    """Turn labels with no gaps into an outcome.

    `event` lists the values that count as the event. Without it the labels must plainly be 0/1, yes/no
    or true/false: with 1/2, say, either could be the event.
    """
    name = "The outcome" if labels.name is None else f"Outcome {labels.name!r}"
    seen = {label_key(value): value for value in sorted(labels.unique().tolist(), key=str)}
    if not event:
        if not seen.keys() <= TRUTHS.keys():
            raise InputError(
                f"{name} has the values {listing(seen.values())}, so it is unclear which count as the event. "
                "List them with --event (in Python, event=[...])."
            )
        event = [key for key in seen if TRUTHS[key]]
    elif absent := [value for value in event if label_key(value) not in seen]:
        raise InputError(f"{name} never has the event value {listing(absent)}. Choose from {listing(seen.values())}.")
    happened = is_among(labels, event)
    if happened.all() or not happened.any():
        raise InputError(
            f"{name} has only one class: {'every' if happened.any() else 'no'} patient had the event "
            f"(values: {listing(seen.values())}). A risk model needs patients with and without it."
        )
    return Binary(happened)
