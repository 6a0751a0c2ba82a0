"""A censored outcome as users give it."""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.frames import as_list
from gapfit.data.labels import is_among
from gapfit.data.outcome import CENSORED, COMPETING, EVENT, Timed
from gapfit.errors import InputError


class TimeToEvent(Timed):
    """Each patient's follow-up `time` and `status`. The risk is that of `event` by `horizon`.

    `event` and `censored` are values of `status`, or lists of them. Any other value is a competing event.
    """

    labels: pd.Series
    """The status as it was given."""

    def __init__(self, time: Any, status: Any, horizon: float, event: Any = 1, censored: Any = 0) -> None:
        labels = self.__dict__["labels"] = pd.Series(status)
        known = [is_among(labels, as_list(event)), is_among(labels, as_list(censored))]
        super().__init__(np.asarray(time, dtype=float), np.select(known, [EVENT, CENSORED], COMPETING), float(horizon))

    def check_horizon(self) -> None:
        """Refuse a horizon at which these patients cannot give a risk."""
        if not (self.cases.any() and (self.time > self.horizon).any()):
            raise InputError(f"The follow-up cannot support the horizon {self.horizon:g}. Choose another.")

    @property
    def target(self) -> str:
        """What the risk is of, in the table's own words."""
        return f"the event by {self.horizon:g}"
