"""The scalar metrics, with what a table or an interval needs to know about each."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gapfit.data.outcome import Binary
from gapfit.metrics.accuracy import brier, scaled_brier
from gapfit.metrics.calibration import binned_error, ici, intercept, intercept_joint, oe_ratio, slope
from gapfit.metrics.discrimination import auprc, auroc
from gapfit.metrics.inputs import checked


@dataclass(frozen=True)
class Metric:
    """One number that scores risks against outcomes."""

    function: Callable[[Any, np.ndarray], float]
    label: str
    ideal: float
    bounds: tuple[float, float]
    calibration: bool = False
    """Whether it measures calibration alone, so that a model which tells no one apart can be ideal."""
    outcomes: tuple[type, ...] = (Binary,)
    """The kinds of outcome that it scores."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def direction(self) -> Literal["higher", "lower", "nearer"]:
        """Which values are better: higher, lower, or nearer the ideal from either side."""
        lowest, highest = self.bounds
        return "higher" if self.ideal == highest else "lower" if self.ideal == lowest else "nearer"


METRICS = {
    metric.name: metric
    for metric in (
        Metric(auroc, "AUROC", ideal=1, bounds=(0, 1)),
        Metric(auprc, "AUPRC", ideal=1, bounds=(0, 1)),
        Metric(brier, "Brier score", ideal=0, bounds=(0, 1)),
        Metric(scaled_brier, "Scaled Brier score", ideal=1, bounds=(-inf, 1)),
        Metric(slope, "Calibration slope", ideal=1, bounds=(-inf, inf), calibration=True),
        Metric(intercept, "Calibration in the large", ideal=0, bounds=(-inf, inf), calibration=True),
        Metric(intercept_joint, "Intercept fitted with slope", ideal=0, bounds=(-inf, inf), calibration=True),
        Metric(oe_ratio, "Observed / expected", ideal=1, bounds=(0, inf), calibration=True),
        Metric(binned_error, "Binned calibration error", ideal=0, bounds=(0, 1), calibration=True),
        Metric(ici, "Integrated calibration index", ideal=0, bounds=(0, 1), calibration=True),
    )
}
"""By name, in the order of the columns of records.csv."""


def score(outcome: Binary | ArrayLike, risk: ArrayLike) -> dict[str, float]:
    """Every metric in `METRICS`, with NaN for those that these rows leave undefined."""
    event, risk = checked(outcome.event if isinstance(outcome, Binary) else outcome, risk, sort=True)
    return {name: metric.function(event, risk) for name, metric in METRICS.items()}
