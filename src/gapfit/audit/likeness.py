"""Whether the rows that share a value of some column are as alike as one patient's visits.

Rows with the same value are compared with rows that have the *next* value. A measurement makes both kinds
of pair alike, however closely it follows the other columns. An ID makes only the first kind alike.
"""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from gapfit.audit.duplicates import FINE_VALUES
from gapfit.data.column_meanings import names_something_shared
from gapfit.data.columns import Column

_FEWEST_GROUPS = 10
_SMALL_GROUP = 20
_LARGEST_SHARE = 0.1
_BITS = 2.0
"""Evidence asked of a predictor: the other columns narrow a row's group down to a quarter of the table."""
_BITS_OF_A_CATEGORY = 0.5


def repeats_like_an_id(keys: np.ndarray) -> bool:
    """Whether enough keys repeat to judge by, and none so often as a category's would."""
    sizes = np.bincount(keys[keys >= 0])
    return bool((sizes > 1).sum() >= _FEWEST_GROUPS and sizes.max() <= _LARGEST_SHARE * sizes.sum())


class Likeness:
    """The predictors of some rows, against which any column that `repeats_like_an_id` can be tried as one."""

    def __init__(self, columns: list[Column], values: np.ndarray) -> None:
        self.names = [column.name for column in columns]
        self.ranks = np.ascontiguousarray(pd.DataFrame(values).rank(pct=True), dtype=float)
        self.is_shared = np.array([names_something_shared(name) for name in self.names], dtype=bool)
        self.nominal = np.array([column.kind == "nominal" for column in columns], dtype=bool)
        self.fine = (pd.DataFrame(values).nunique().to_numpy() > FINE_VALUES) & ~self.nominal
        # Rows are paired at random within a group, or a sorted file would make any group look alike.
        self.shuffled = np.random.default_rng(0).permutation(len(values))
        distances, seen = self._distances(self.shuffled)
        self.usual = distances.sum(axis=0) / seen.sum(axis=0).clip(1)

    def evidence(self, name: Hashable, keys: np.ndarray, is_label: bool) -> float:
        """Bits of evidence that `keys`, numbered in the column's order, are patients; 0 with too few.

        Less is asked of a column that `is_label`, since no predictor is lost by a mistake.
        """
        sizes = np.bincount(keys[keys >= 0])
        order = self.shuffled[np.argsort(keys[self.shuffled], kind="stable")]
        order = order[keys[order] >= 0]
        # Agreeing on the site shows a trait of the site, such as its beds, as well as it shows a patient.
        others = np.array([other != name for other in self.names], dtype=bool) & ~self.is_shared
        bits = self._bits(order, np.diff(keys[order]) == 0) * others
        if bits.any():
            bits[self._sources(keys, order, others)] = 0
        if names_something_shared(name) or sizes @ sizes > _SMALL_GROUP * sizes.sum():
            # A site or a diagnosis fixes a few columns too, but not most of them.
            enough = bits.sum() >= 2 * _BITS and (bits > 0).sum() > others.sum() / 2
        else:
            enough = bits.sum() >= (_BITS / 2 if is_label else _BITS)
        return float(bits.sum()) if enough else 0.0

    def _distances(self, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each row to the next, in each predictor, with 0 for a gap; and which pairs have no gap."""
        steps = np.diff(self.ranks.take(order, axis=0), axis=0)
        seen = ~np.isnan(steps)
        np.fmax(np.square(steps, out=steps), 0, out=steps)
        # Ranks lie between 0 and 1, so this turns any difference between two levels into 1.
        return np.ceil(steps, out=steps, where=self.nominal), seen

    def _bits(self, order: np.ndarray, same: np.ndarray) -> np.ndarray:
        """For each predictor, how many times its spread halves from neighbouring groups to one group."""
        distances, seen = self._distances(order)
        kinds = np.array([same, ~same], dtype=float)
        sums, pairs = kinds @ distances, kinds @ seen
        near, far = sums / pairs.clip(1)
        every = pairs.sum(axis=0).clip(1)
        variance = (np.einsum("ij,ij->j", distances, distances) / every - (sums.sum(axis=0) / every) ** 2).clip(0)
        error = np.sqrt(variance * (1 / pairs.clip(1)).sum(axis=0))
        # The floor keeps a column in step with the key, such as the same age in months, from counting.
        ratio = far / (near + self.usual / 100 + 1e-12)
        clear = (ratio > 1.4) & (far - near > 3 * error) & (far > self.usual / 4)
        # A diagnosis makes a few columns somewhat alike; only a patient does that to most of them.
        if clear.mean() <= 0.5:
            clear &= ratio > 2
        bits = np.log2(np.where(clear, ratio, 1)) / 2
        return np.where(self.fine, bits, np.minimum(bits, _BITS_OF_A_CATEGORY))

    def _sources(self, keys: np.ndarray, order: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The predictors that the key is largely computed from, as a score is: their agreement is no news."""
        rows = order[np.unique(keys[order], return_index=True)[1]]
        table = np.column_stack([np.ones(len(rows)), np.nan_to_num(self.ranks[rows][:, others], nan=0.5)])
        spare = len(rows) - table.shape[1]
        if spare < _FEWEST_GROUPS:
            return np.zeros(0, dtype=np.intp)
        target, inverse = np.arange(len(rows)), np.linalg.pinv(table)
        slopes = inverse @ target
        noise = ((target - table @ slopes) ** 2).sum() / spare
        if noise > target.var() / 2:
            return np.zeros(0, dtype=np.intp)
        return np.flatnonzero(others)[(slopes**2 > 9 * noise * (inverse**2).sum(axis=1))[1:]]
