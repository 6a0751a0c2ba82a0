"""The scalar metrics, with what a table or an interval needs to know about each."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from gapfit.data.outcome import Binary, Timed
from gapfit.metrics.accuracy import brier, scaled_brier
from gapfit.metrics.calibration import ici, intercept, intercept_joint, oe_ratio, slope
from gapfit.metrics.classification import balanced_accuracy, f1, kappa
from gapfit.metrics.discrimination import auprc, auroc, harrell_c, uno_c
from gapfit.metrics.grouped import binned_error, grouped_error
from gapfit.metrics.inputs import Observed, checked


@dataclass(frozen=True)
class Metric:
    """One number that scores risks against outcomes."""

    function: Callable[[Any, np.ndarray], float]
    label: str
    ideal: float
    bounds: tuple[float, float]
    calibration: bool = False
    """Whether it measures calibration alone, so that a model which tells no one apart can be ideal."""
    outcomes: tuple[type, ...] = (Binary, Timed)
    """The kinds of outcome whose records hold it, and which it can tune."""
    compared: bool = True
    """Whether a comparison reports it. The others serve studies that ask for them."""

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
        Metric(grouped_error, "Grouped calibration error", ideal=0, bounds=(0, 1), calibration=True, compared=False),
        Metric(harrell_c, "Harrell's C", ideal=1, bounds=(0, 1), outcomes=(Timed,)),
        Metric(uno_c, "Uno's C", ideal=1, bounds=(0, 1), outcomes=(Timed,)),
        Metric(kappa, "Kappa", ideal=1, bounds=(-1, 1), outcomes=(Binary,), compared=False),
        Metric(f1, "F1 score", ideal=1, bounds=(0, 1), outcomes=(Binary,), compared=False),
        Metric(balanced_accuracy, "Balanced accuracy", ideal=1, bounds=(0, 1), outcomes=(Binary,), compared=False),
    )
}
"""By name, in the order of the columns of records.csv."""


def metrics_for(kind: type) -> dict[str, Metric]:
    """Those of `METRICS` that score a kind of outcome, `Binary` or `Timed`."""
    return {name: metric for name, metric in METRICS.items() if issubclass(kind, metric.outcomes)}


def score(outcome: Observed, risk: ArrayLike) -> dict[str, float]:
    """Every metric for this kind of outcome, with NaN for those that these rows leave undefined."""
    rows = checked(outcome, risk, sort=True)
    return {name: metric.function(rows, rows.risk) for name, metric in metrics_for(type(rows.outcome)).items()}
