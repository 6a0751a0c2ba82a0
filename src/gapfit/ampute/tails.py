"""Masking one tail of a column more often than the rest."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class UpperTail:
    """The highest `share` of a column's training values."""

    share: float
    cut: float
    at_cut: float
    """How far a value equal to `cut` belongs to the tail."""

    @classmethod
    def learn(cls, values: np.ndarray, share: float, split_ties: bool) -> "UpperTail":
        """With `split_ties`, values at the cut count in part, so that the tail keeps its share."""
        seen = values[~np.isnan(values)]
        if not len(seen):
            return cls(share, np.nan, 0.0)
        cut = float(np.quantile(seen, 1 - share))
        tied, short = np.sum(seen == cut), share * len(seen) - np.sum(seen > cut)
        return cls(share, cut, float(np.clip(short / tied, 0, 1)) if split_ties and tied else 0.0)

    def membership(self, values: np.ndarray) -> np.ndarray:
        """1 in the tail and 0 below it. What cannot be placed, such as a gap, gets the tail's share."""
        known = (values > self.cut) + self.at_cut * (values == self.cut)
        return np.where(np.isnan(values - self.cut), self.share, known)


def meet_rate(
    rate: float, high: float | np.ndarray, membership: np.ndarray, observed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the probabilities outside and inside a tail that hide `rate` of its observed cells.

    The second is `high`, unless so many of those cells lie in the tail that it alone would overshoot.
    """
    cells = observed.sum(axis=0)
    inside = (membership * observed).sum(axis=0)
    outside, wanted = cells - inside, rate * cells
    highs = np.divide(wanted, inside, out=np.full(len(cells), high), where=inside * high > wanted)
    lows = np.divide(wanted - inside * highs, outside, out=np.full(len(cells), rate), where=outside > 0)
    return np.maximum(lows, 0), highs
