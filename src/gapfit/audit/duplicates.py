"""Rows that agree beyond plausible chance, and so are one patient entered more than once.

Distinct patients do share rows when columns are few, coarse or correlated. So the chance of each shared
row is estimated from how often the table's *different* rows agree, column by column.
"""

import numpy as np
import pandas as pd

_FALSE_SHARE = 1e-3
"""Chance pairs tolerated for each set of rows that is called one patient."""
_ENOUGH_PAIRS = 30
_MOST_COPIES = 20


def duplicate_sets(values: np.ndarray) -> np.ndarray:
    """A number for each row, shared by rows that are one patient, and -1 for the rest. NaN is a gap."""
    codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
    # A whole-number column that never repeats may be a record number, which must not hide a copy.
    telling = (codes.max(axis=0) + 1 < len(codes)) | (values % 1 != 0).any(axis=0)
    codes, observed = codes[:, telling], ~np.isnan(values[:, telling])
    sets = np.zeros(len(codes), dtype=np.int64)
    for column in codes.T:
        sets = _refined(sets, column)
    _, first, sizes = np.unique(sets, return_index=True, return_counts=True)
    # A crowd of identical rows is a kind of patient, such as "nothing abnormal".
    repeated = np.flatnonzero((sizes > 1) & (sizes <= max(_MOST_COPIES, 4 * np.median(sizes))))
    if len(repeated) == 0:
        return np.full(len(values), -1)

    patterns, observed = codes[first], observed[first]
    log_chance = np.zeros(len(repeated))
    for j, weight in enumerate(_new_information(patterns)):
        shares = np.bincount(patterns[:, j]) / len(patterns)
        log_chance += weight * observed[repeated, j] * np.log(shares[patterns[repeated, j]])
    # As in a false discovery rate: where hundreds of rows are copies, one more is less of a surprise.
    order = np.argsort(log_chance)
    chance_pairs = _pairs(np.array([len(patterns)])) * np.exp(log_chance[order])
    passing = np.flatnonzero(chance_pairs <= _FALSE_SHARE * np.arange(1, len(order) + 1))
    if len(passing) == 0 or len(patterns) < 3:
        return np.full(len(values), -1)
    return np.where(np.isin(sets, repeated[order[: passing[-1] + 1]]), sets, -1)


def _new_information(patterns: np.ndarray) -> np.ndarray:
    """For each column, the share of its information that the coarser columns do not already carry.

    Two rows agree on a column with some chance, and with a greater one if they agree on related columns.
    The share is the ratio of the logarithms: 1 for an independent column, 0 for a copy.
    """
    everyone = np.zeros(len(patterns), dtype=np.int64)
    alone = np.array([_agreement(everyone, column) for column in patterns.T])
    weights = np.zeros(len(alone))
    so_far = context = previous = everyone
    for j in np.argsort(-alone, kind="stable"):
        column = patterns[:, j]
        # A column's copies and recodings sort next to it.
        given = max(alone[j], _agreement(context, column), _agreement(previous, column))
        weights[j] = 1.0 if given == 0 else 0.0 if given == 1 else np.log(given) / np.log(alone[j] or given)
        expected = _pairs(np.bincount(so_far)) * alone[j]
        so_far, previous = _refined(so_far, column), column
        left = _pairs(np.bincount(so_far))
        if left == 0 and expected >= 10:
            # Rows that should still agree by chance never differ later: what remains is derived.
            break
        if left >= _ENOUGH_PAIRS:
            context = so_far
    return weights


def _agreement(blocks: np.ndarray, column: np.ndarray) -> float:
    """The share of pairs within `blocks` that also agree on `column`; 0 with too few pairs to tell."""
    pairs = _pairs(np.bincount(blocks))
    return _pairs(np.bincount(_refined(blocks, column))) / pairs if pairs >= _ENOUGH_PAIRS else 0.0


def _refined(blocks: np.ndarray, column: np.ndarray) -> np.ndarray:
    return pd.factorize(blocks * (column.max() + 1) + column)[0]


def _pairs(sizes: np.ndarray) -> float:
    return float(sizes @ (sizes - 1)) / 2
