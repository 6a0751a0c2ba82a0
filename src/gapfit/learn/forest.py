"""Random forest, calibrated on its out-of-bag predictions."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from scipy.special import logit

from gapfit.learn.base import Learner, Training
from gapfit.learn.calibration import Recalibration
from gapfit.learn.trees import Binning, Growth, Trees, grow_trees
from gapfit.registry import Count
from gapfit.storable import Storable

_SLOPE_PRIOR_MEAN, _SLOPE_PRIOR_SD = 1.2, 0.3
"""Averaging trees makes risks timid, so the slope is expected to lie above one."""


@dataclass(frozen=True)
class ForestCalibration(Storable):
    """From the trees' mean to a risk."""

    floor: float
    """Unanimous trees give exactly 0 or 1, which no finite cohort can justify."""
    line: Recalibration

    @classmethod
    def learn(cls, out_of_bag: np.ndarray, event: np.ndarray) -> "ForestCalibration":
        floor, known = float(min(event.mean(), 1 - event.mean())) / 30, ~np.isnan(out_of_bag)
        return cls(floor, Recalibration.learn(_log_odds(out_of_bag[known], floor), event[known], _SLOPE_PRIOR_SD))

    def apply(self, mean: np.ndarray) -> np.ndarray:
        return self.line.risk(_log_odds(mean, self.floor))


def _log_odds(mean: np.ndarray, floor: float) -> np.ndarray:
    return _SLOPE_PRIOR_MEAN * logit((mean + floor) / (1 + 2 * floor))


class Forest(Learner):
    """The mean of `trees` probability trees, each grown on a bootstrap sample.

    By default the smallest leaf grows with the cohort, and risks are recalibrated on the predictions of the
    trees that did not see each patient; to that end whole patients are sampled.
    """

    splits_by_order = True
    search_space: ClassVar = {"min_leaf": [1, 3, 10, 30]}

    def __init__(
        self,
        *,
        trees: Count = 300,
        min_leaf: Count | None = None,
        max_depth: Count | None = None,
        calibrate: bool = True,
    ) -> None:
        self.trees = trees
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.calibrate = calibrate

    @property
    def summary(self) -> str:
        return "A random forest" + ", recalibrated on patients that its trees did not see" * self.calibrate + "."

    def _grow(self, training: Training, seed: int, out_of_bag: bool) -> tuple[Binning, Trees, np.ndarray]:
        values = training.values
        binning = Binning.learn(values, training.layout)
        return binning, *grow_trees(
            binning.bins(values),
            training.layout.nominal,
            np.arange(values.shape[1]),
            np.arange(len(values)),
            training.outcome.event.astype(float),
            Growth(self.trees, self.min_leaf or max(1, round(len(values) ** 0.5 / 4)), self.max_depth),
            seed,
            groups=training.groups if self.calibrate else None,
            out_of_bag=out_of_bag,
        )

    def tune(self, training: Training, seed: int) -> ForestCalibration | None:
        if not self.calibrate:
            return None
        return ForestCalibration.learn(self._grow(training, seed, out_of_bag=True)[2], training.outcome.event)

    def fit(self, training: Training, tuning: ForestCalibration | None, seed: int) -> Self:
        self.binning_, self.trees_, _ = self._grow(training, seed, out_of_bag=False)
        self.calibration_ = tuning
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        risk = self.trees_.predict(self.binning_.bins(values), np.arange(len(values)))
        return self.calibration_.apply(risk) if self.calibration_ else risk
