"""Gaps that are commoner at both ends of another column, as among the youngest and the oldest patients."""

from dataclasses import dataclass

import numpy as np

from gapfit.ampute.base import CAP
from gapfit.ampute.driven import Driven
from gapfit.ampute.tails import UpperTail, meet_rate
from gapfit.data.schema import Layout
from gapfit.errors import InputError

_TAIL = 0.25
_TIMES = 0.4 / 0.1


@dataclass
class Extremes(Driven):
    """Rows in either tail of the driver are four times as likely to lose a value as those in between.

    The tails are the values up to `lower` and those above `upper`; by default, the outer training quartiles.
    With `exact_count`, each column loses exactly its share of the observed cells among the rows that are masked
    together. They are drawn one by one with those weights, which evens the chances a little at high rates.
    """

    summary = "Values are hidden four times as often at both ends of another column, such as age, which stays observed."
    usual_driver = "age"

    lower: float | None = None
    upper: float | None = None
    exact_count: bool = False

    def _possible_drivers(self, layout: Layout) -> list[int]:
        # A flag has no middle, and an unordered category no ends.
        return sorted(self.columns_, key=lambda j: bool(layout.nominal[j] or layout.levels[j] == 2))

    def _fit(self, values: np.ndarray, layout: Layout) -> None:
        self.raised_ = self._spare_driver(values, layout)
        driver = values[:, self.driver_]
        seen = driver[~np.isnan(driver)]
        self.below_, self.above_ = (UpperTail.learn(side, _TAIL, split_ties=True) for side in (-seen, seen))
        if self.lower is not None:
            self.below_ = UpperTail(np.sum(seen <= self.lower) / max(len(seen), 1), -self.lower, 1.0)
        if self.upper is not None:
            self.above_ = UpperTail(np.sum(seen > self.upper) / max(len(seen), 1), self.upper, 0.0)
        if not 0 < self.below_.share + self.above_.share < 1 - 1e-9:
            raise InputError(
                f"The mechanism 'extremes' needs patients both between its cuts, {-self.below_.cut:g} and "
                f"{self.above_.cut:g}, and beyond them. Set lower and upper in the driver's own units, "
                "or leave them out to cut at its quartiles."
            )
        membership, observed = self._membership(values), ~np.isnan(values[:, self.columns_])
        in_tails = (membership * observed).sum(axis=0) / np.maximum(observed.sum(axis=0), 1)
        high = np.minimum(self.raised_ * _TIMES / (1 + (_TIMES - 1) * in_tails), CAP)
        self.low_, self.high_ = meet_rate(self.raised_, high, membership, observed)

    def _membership(self, values: np.ndarray) -> np.ndarray:
        driver = values[:, self.driver_]
        return np.minimum(self.below_.membership(-driver) + self.above_.membership(driver), 1)[:, None]

    def mask(self, values: np.ndarray, seed: int) -> np.ndarray:
        if not self.exact_count:
            return super().mask(values, seed)
        observed = ~np.isnan(values[:, self.columns_])
        # The first to finish an exponential race are a weighted sample without replacement.
        waits = -np.log1p(-self._draws(np.random.default_rng(seed), len(values)))
        waits = np.where(observed, waits / (1 + (_TIMES - 1) * self._membership(values)), np.inf)
        hidden = np.zeros(values.shape, dtype=bool)
        hidden[:, self.columns_] = waits.argsort(axis=0).argsort(axis=0) < np.rint(self.raised_ * observed.sum(axis=0))
        return hidden
