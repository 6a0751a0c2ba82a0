"""Random forest, calibrated on its out-of-bag predictions."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from gapfit.data.outcome import Binary, Outcome, Timed
from gapfit.learn.base import Learner, Training
from gapfit.learn.calibration import Recalibration
from gapfit.learn.cox import states_at_horizon
from gapfit.learn.log_odds import floored_log_odds
from gapfit.learn.pseudo_outcomes import known_share
from gapfit.learn.trees import Binning, Growth, Trees, grow_trees
from gapfit.metrics import observed_risk
from gapfit.registry import Count, TreeCount
from gapfit.resample.search import spread
from gapfit.storable import Storable

_SLOPE_PRIOR_MEAN, _SLOPE_PRIOR_SD = 1.2, 0.3
"""Averaging trees makes risks timid, so the slope is expected to lie above one."""
_LEAVES = [1, 2, 3, 5, 7, 10, 14, 20, 30, 45]
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class ForestCalibration(Storable):
    """From the trees' mean to a risk."""

    floor: float
    """Unanimous trees give exactly 0 or 1, which no finite cohort can justify."""
    line: Recalibration

    @classmethod
    def learn(cls, out_of_bag: np.ndarray, states: np.ndarray, outcome: Outcome) -> "ForestCalibration":
        share, known = observed_risk(outcome), np.flatnonzero(~np.isnan(out_of_bag))
        floor = min(share, 1 - share) / 30
        log_odds = _log_odds(np.clip(out_of_bag[known], 0, 1), floor)
        return cls(floor, Recalibration.learn(log_odds, states[known], _SLOPE_PRIOR_SD, known_share(outcome)))

    def apply(self, mean: np.ndarray) -> np.ndarray:
        return self.line.risk(_log_odds(mean, self.floor))


def _log_odds(mean: np.ndarray, floor: float) -> np.ndarray:
    return _SLOPE_PRIOR_MEAN * floored_log_odds(mean, floor)


class Forest(Learner):
    """The mean of `trees` probability trees, each grown on a bootstrap sample.

    By default the smallest leaf grows with the cohort, and risks are recalibrated on the predictions of the
    trees that did not see each patient; to that end whole patients are sampled. `mtry` columns are tried at
    each split, by default the square root of their number. Under censoring the trees grow on
    `pseudo_outcomes`, with a Cox regression as their working model.
    """

    outcomes: ClassVar = (Binary, Timed)
    splits_by_order = True
    search_space: ClassVar = {"min_leaf": [1, 3, 10, 30]}

    mtry: int | None = None

    def __init__(
        self,
        *,
        trees: TreeCount = 300,
        min_leaf: Count | None = None,
        max_depth: Count | None = None,
        mtry: Count | None = None,
        calibrate: bool = True,
    ) -> None:
        self.trees = trees
        self.min_leaf = min_leaf
        self.max_depth = max_depth
        self.mtry = mtry
        self.calibrate = calibrate

    @property
    def summary(self) -> str:
        return "A random forest" + ", recalibrated on patients that its trees did not see" * self.calibrate + "."

    def settings_to_try(self, length: int | None, width: int) -> list[dict[str, Any]]:
        """Given a length, that many leaf sizes, paired with values of `mtry` so that the two are unrelated."""
        if length is None:
            return super().settings_to_try(length, width)
        leaves = spread(_LEAVES, length)
        tries = spread(list(range(1, width + 1)), len(leaves))
        ranks = np.argsort(np.argsort((0.5 + _GOLDEN * np.arange(len(leaves))) % 1))
        return [
            {"min_leaf": leaf, "mtry": tries[rank * len(tries) // len(leaves)]}
            for leaf, rank in zip(leaves, ranks, strict=True)
        ]

    def _grow(
        self, training: Training, states: np.ndarray, seed: int, out_of_bag: bool
    ) -> tuple[Binning, Trees, np.ndarray]:
        values = training.values
        share = None if self.mtry is None else min((self.mtry + 0.5) / values.shape[1], 1.0)
        binning = Binning.learn(values, training.layout)
        return binning, *grow_trees(
            binning.bins(values),
            training.layout.nominal,
            np.arange(values.shape[1]),
            np.arange(len(values)),
            states,
            Growth(self.trees, self.min_leaf or max(1, round(len(values) ** 0.5 / 4)), self.max_depth, share),
            seed,
            groups=training.groups if self.calibrate else None,
            out_of_bag=out_of_bag,
        )

    def tune(self, training: Training, seed: int) -> ForestCalibration | None:
        if not self.calibrate:
            return None
        states = states_at_horizon(training)
        return ForestCalibration.learn(self._grow(training, states, seed, out_of_bag=True)[2], states, training.outcome)

    def fit(self, training: Training, tuning: ForestCalibration | None, seed: int) -> Self:
        self.binning_, self.trees_, _ = self._grow(training, states_at_horizon(training), seed, out_of_bag=False)
        self.calibration_ = tuning
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        risk = np.clip(self.trees_.predict(self.binning_.bins(values), np.arange(len(values))), 0, 1)
        return self.calibration_.apply(risk) if self.calibration_ else risk
