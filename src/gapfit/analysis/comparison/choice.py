"""The Brier scores that decide a comparison, and the rule that picks a candidate from them."""

from collections.abc import Sequence

import numpy as np

from gapfit.metrics import brier, censoring_weights, null_brier, observed_risk
from gapfit.stats.between_sites import site_t
from gapfit.stats.paired import Difference, corrected_t
from gapfit.study.held_out import Candidate, HeldOut

MARGIN = 0.005
"""A loss of scaled Brier score too small to matter."""


def choose(scaled_brier: np.ndarray, candidates: Sequence[Candidate]) -> int:
    """The index of the simplest candidate that loses under `MARGIN` to the best; of equals, the better."""
    close = np.flatnonzero(scaled_brier.max() - scaled_brier < MARGIN).tolist()
    return min(close, key=lambda index: (candidates[index].complexity, -scaled_brier[index]))


class Losses:
    """Every candidate's squared errors, summed by fold and by patient.

    The ranking, the choice, the paired differences and the bootstrap all read their Brier scores here, so
    they cannot disagree. A score is the mean over rows and repeats, scaled by the event rate of the whole
    cohort, never of one fold. Censoring weights come from the whole cohort too.
    """

    def __init__(self, held_out: HeldOut) -> None:
        outcome, repeats = held_out.outcome, len(held_out.folds)
        event, weight = outcome.cases, censoring_weights(outcome)
        self._rows, self._by_site = len(event), held_out.by_site
        self._null = brier(outcome, np.full(len(event), observed_risk(outcome)))

        split = (held_out.folds + np.arange(repeats)[:, None] * (int(held_out.folds.max()) + 1)).ravel()
        split_rows = np.bincount(split)
        used = split_rows > 0
        self._split_rows = split_rows[used]
        self._patient_rows = np.bincount(held_out.groups, weight)
        self._patient_events = np.bincount(held_out.groups, weight * event)
        self._by_split = np.empty((len(held_out.risks), len(self._split_rows)))
        self._by_patient = np.empty((len(held_out.risks), len(self._patient_rows)))
        for index, risks in enumerate(held_out.risks):
            squared = weight * np.subtract(risks, event, dtype=np.float64) ** 2
            self._by_split[index] = np.bincount(split, squared.ravel())[used] / self._split_rows
            self._by_patient[index] = np.bincount(held_out.groups, squared.mean(axis=0))

        self.brier = self._by_patient.sum(axis=1) / self._rows
        self.scaled_brier = self.scale(self.brier)

    @property
    def patients(self) -> int:
        return len(self._patient_rows)

    def scale(self, brier: np.ndarray) -> np.ndarray:
        return 1 - brier / self._null

    def gain(self, candidate: int, reference: int) -> Difference:
        """How much higher the scaled Brier score of `candidate` is than that of `reference`."""
        by_split = (self._by_split[reference] - self._by_split[candidate]) / self._null
        if self._by_site:
            return site_t(by_split, self._split_rows)
        return corrected_t(by_split, self._split_rows, self._rows)

    def scaled_brier_in_bag(self, copies: np.ndarray) -> np.ndarray | None:
        """The scaled Brier scores with `copies` of each patient; None if that leaves one class."""
        rows = self._patient_rows @ copies
        null = null_brier(self._patient_events @ copies / rows) if rows else 0
        return 1 - self._by_patient @ copies / (rows * null) if null > 0 else None


def standing(gain: Difference) -> str:
    """What an interval for a gain in scaled Brier score supports.

    "same": it lies within the margin, so any difference is too small to matter. Otherwise "better" or
    "worse" if it excludes zero, and "unclear" if the data cannot tell the two apart.
    """
    if gain.low > -MARGIN and gain.high < MARGIN:
        return "same"
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "unclear"
