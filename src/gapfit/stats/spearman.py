"""Agreement between two rankings."""

import math

import numpy as np

from gapfit.stats.scores import midranks, untestable


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of two lists' ranks: 1 if they order their items alike, -1 if in reverse.

    It is NaN for fewer than three items, a missing score, or a list in which every item ties.
    """
    pairs = np.column_stack([first, second]).astype(float)
    if untestable(pairs):
        return math.nan
    one, other = (midranks(scores) - (len(pairs) + 1) / 2 for scores in pairs.T)
    spread = math.sqrt((one @ one) * (other @ other))
    return float(one @ other) / spread if spread else math.nan
