"""How the training table recorded its outcome, so that another table's can be read the same way."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.labels import codes_of, label_key
from gapfit.data.outcome import CENSORED, Outcome, Timed
from gapfit.data.statuses import spelled
from gapfit.data.time_to_event import TimeToEvent
from gapfit.metrics import observed_risk
from gapfit.storable import Storable


@dataclass(frozen=True)
class Recorded(Storable):
    """The outcome's columns, if they had names, and what each of their values meant."""

    outcome: str | None
    event: list[str]
    values: list[str]
    """Every value that the outcome took."""
    risk: float
    """The cohort's observed risk."""
    codes: dict[str, str]
    """The code behind each value, if the column had value labels."""
    time: str | None = None
    horizon: float | None = None
    censored: list[str] = field(default_factory=list)
    missing: dict[Any, list[Any]] = field(default_factory=dict)
    """The codes for "missing" in these two columns."""
    follow_up: float | None = None
    """As `long_follow_up` gives it."""

    @classmethod
    def learn(cls, labels: pd.Series, outcome: Outcome) -> "Recorded":
        codes = {label.strip(): label_key(code) for label, code in codes_of(labels).items()}
        name, rest = _text(labels.name), (spelled(labels), observed_risk(outcome), codes)
        if not isinstance(outcome, TimeToEvent):
            return cls(name, spelled(labels[outcome.cases]), *rest)
        censored = spelled(labels[outcome.cause == CENSORED])
        time = _text(outcome.time_name)
        return cls(name, outcome.event_labels, *rest, time, outcome.horizon, censored, {}, long_follow_up(outcome))

    def in_codes(self) -> "Recorded":
        """For a table that has the codes without their labels."""
        event, values, censored = (
            [self.codes.get(value, value) for value in each] for each in (self.event, self.values, self.censored)
        )
        return replace(self, event=event, values=values, censored=censored)


def long_follow_up(outcome: Timed) -> float:
    """The 90th percentile of the times, which shows their unit. It has two digits, so as to be no patient's own."""
    return float(f"{np.quantile(outcome.time, 0.9):.2g}")


def _text(name: Any) -> str | None:
    return None if name is None else str(name)
