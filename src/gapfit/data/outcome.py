"""What is predicted: the risk of an event."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.data.labels import TRUTHS, is_among, label_key
from gapfit.errors import InputError, listing


@dataclass(frozen=True)
class Binary:
    """Whether each patient had the event."""

    event: np.ndarray

    def __len__(self) -> int:
        return len(self.event)

    def take(self, rows: np.ndarray) -> "Binary":
        return Binary(self.event[rows])

    @property
    def strata(self) -> np.ndarray:
        """The labels that folds keep in balance."""
        return self.event.astype(np.int64)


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
