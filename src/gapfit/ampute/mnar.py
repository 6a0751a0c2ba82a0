"""Missing not at random: gaps that depend on the hidden value itself."""

from dataclasses import dataclass

import numpy as np

from gapfit.ampute.base import CAP, Mechanism
from gapfit.ampute.tails import UpperTail, meet_rate
from gapfit.data.schema import Layout

_TAIL, _IN_TAIL = 0.25, 2.706


@dataclass
class MNAR(Mechanism):
    """A value in its column's upper training quartile is hidden with probability 2.706 times the rate.

    The other values make up the rate. Without `exact` they are taken to be three quarters of the
    column, so a tied column falls short.
    """

    summary = "A value is hidden more often when it lies in the top quarter of its own column."

    exact: bool = True

    def _fit(self, values: np.ndarray, layout: Layout) -> None:
        self.tails_ = [UpperTail.learn(values[:, j], _TAIL, split_ties=self.exact) for j in self.columns_]
        high = min(_IN_TAIL * self.rate, CAP)
        if self.exact:
            observed = ~np.isnan(values[:, self.columns_])
            self.low_, self.high_ = meet_rate(self.rate, high, self._membership(values), observed)
        else:
            low = (self.rate - _TAIL * high) / (1 - _TAIL)
            self.low_, self.high_ = np.full(len(self.columns_), low), np.full(len(self.columns_), high)

    def _membership(self, values: np.ndarray) -> np.ndarray:
        pairs = zip(self.tails_, self.columns_, strict=True)
        return np.column_stack([tail.membership(values[:, j]) for tail, j in pairs])

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.low_ + (self.high_ - self.low_) * self._membership(values)
