"""Random forest, calibrated on its out-of-bag predictions."""

from typing import ClassVar, Self

import numpy as np
from scipy.special import logit

from gapfit.learn.base import Learner, Training
from gapfit.learn.calibration import Recalibration
from gapfit.learn.trees import Binning, Growth, grow_trees
from gapfit.registry import Count

_SLOPE_PRIOR_MEAN, _SLOPE_PRIOR_SD = 1.2, 0.3
"""Averaging trees makes risks timid, so the slope is expected to lie above one."""


class Forest(Learner):
    """The mean of `trees` probability trees, each grown on a bootstrap sample.

    By default the smallest leaf grows with the cohort, and risks are recalibrated on the predictions of the
    trees that did not see each patient; to that end whole patients are sampled.
    """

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

    def fit(self, training: Training, tuning: None, seed: int) -> Self:
        values, event = training.values, training.outcome.event
        min_leaf = self.min_leaf or max(1, round(len(values) ** 0.5 / 4))
        self.binning_ = Binning.learn(values, training.layout)
        self.trees_, held_out = grow_trees(
            self.binning_.bins(values),
            training.layout.nominal,
            np.arange(values.shape[1]),
            np.arange(len(values)),
            event.astype(float),
            Growth(self.trees, min_leaf, self.max_depth),
            seed,
            groups=training.groups if self.calibrate else None,
            out_of_bag=self.calibrate,
        )
        self.recalibration_ = None
        if self.calibrate:
            # Unanimous trees give exactly 0 or 1, which no finite cohort can justify.
            self.floor_ = float(min(event.mean(), 1 - event.mean())) / 30
            known = ~np.isnan(held_out)
            self.recalibration_ = Recalibration.learn(self._log_odds(held_out[known]), event[known], _SLOPE_PRIOR_SD)
        return self

    def _log_odds(self, risk: np.ndarray) -> np.ndarray:
        return _SLOPE_PRIOR_MEAN * logit((risk + self.floor_) / (1 + 2 * self.floor_))

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        risk = self.trees_.predict(self.binning_.bins(values), np.arange(len(values)))
        return self.recalibration_.risk(self._log_odds(risk)) if self.recalibration_ else risk
