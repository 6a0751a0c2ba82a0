"""Rows that agree beyond plausible chance, and so are one patient entered more than once.

Distinct patients do share rows when columns are few, coarse or correlated. So the chance of each shared
row is estimated from how often the table's *different* rows agree, column by column.
"""

import numpy as np
import pandas as pd

from gapfit.audit.links import joined, shared

_FALSE_SHARE = 0.01
"""Chance pairs tolerated for each set of rows that is called one patient."""
_ENOUGH_PAIRS = 30
_ENOUGH_PATTERNS = 50
_MOST_COPIES = 20
_MEASUREMENTS = 2
FINE_VALUES = 12
"""A column with more values than this is a measurement, whose last digits are close to noise."""


def duplicate_sets(values: np.ndarray) -> np.ndarray:
    """A number for each row, shared by rows that are one patient. NaN is a gap."""
    codes = np.column_stack([pd.factorize(column, use_na_sentinel=False)[0] for column in values.T])
    # Each cell gets a random mark, so that a row's sum stands for the row and a column can be subtracted.
    rng = np.random.default_rng(0)
    marks = np.column_stack([rng.integers(2**64, size=each.max() + 1, dtype=np.uint64)[each] for each in codes.T])
    every = np.ones(codes.shape[1], dtype=bool)
    # A whole-number column that hardly repeats may be a record number, which must not hide a copy.
    seen = ~np.isnan(values)
    numbering = (codes.max(axis=0) + 1 > 0.8 * seen.sum(axis=0)) & ~(np.nan_to_num(values) % 1).any(axis=0)
    views = [every, ~numbering] if numbering.any() else [every]
    sums = [marks[:, used].sum(axis=1) for used in views]
    links = [_copies(codes, values, used, total) for used, total in zip(views, sums, strict=True)]
    # Nor must any one column: a visit number, a time, a corrected cell.
    fine = codes.max(axis=0) >= FINE_VALUES
    for used, total, exact in zip(views, sums, list(links), strict=True):
        first, rows = _distinct(total)
        distinct, found = (np.asfortranarray(codes[first]), np.asfortranarray(values[first])), shared(exact)[1]
        for j in np.flatnonzero(used):
            rest = used & (np.arange(len(used)) != j)
            if (fine & rest).sum() >= _MEASUREMENTS:
                links.append(_copies(*distinct, rest, total[first] - marks[first, j], found)[rows])
    return joined(len(values), links)


def _copies(
    codes: np.ndarray, values: np.ndarray, used: np.ndarray, sums: np.ndarray, exact: int | None = None
) -> np.ndarray:
    """A number shared by rows that agree on the `used` columns beyond chance, and -1 for the rest."""
    if np.diff(np.sort(sums)).all():
        return np.full(len(values), -1)
    first, sets = _distinct(sums)
    sizes = np.bincount(sets)
    # A crowd of identical rows is a kind of patient, such as "nothing abnormal".
    repeated = np.flatnonzero((sizes > 1) & (sizes <= max(_MOST_COPIES, 4 * np.median(sizes))))
    if len(repeated) and len(first) > 2:
        patterns, numbers = (each.T[used].take(first, axis=1).T for each in (codes, values))
        return np.where(np.isin(sets, _beyond_chance(patterns, numbers, repeated, exact)), sets, -1)
    return np.full(len(values), -1)


def _distinct(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row that has each distinct sum, and each row's place among those."""
    distinct, sets = np.unique(sums, return_inverse=True)
    rows = np.empty(len(distinct), dtype=np.intp)
    rows[sets] = np.arange(len(sets))
    return rows, sets


def _beyond_chance(patterns: np.ndarray, numbers: np.ndarray, repeated: np.ndarray, exact: int | None) -> np.ndarray:
    """Those of the `repeated` patterns that two different patients would hardly share.

    If a column was left out, `exact` counts the sets of copies found with it. Each column gives chance
    another try, so more is asked.
    """
    tolerated = _FALSE_SHARE / (1 if exact is None else 10 * patterns.shape[1])
    seen = ~np.isnan(numbers)
    tallies = [np.bincount(column) for column in patterns.T]
    counts = np.column_stack([tally[column[repeated]] for tally, column in zip(tallies, patterns.T, strict=True)])
    # A shared gap is no surprise.
    rarity = np.log(seen.sum(axis=0).clip(1) / counts) * seen[repeated]

    def too_rare(surprise: np.ndarray) -> np.ndarray:
        # As in a false discovery rate: where hundreds of rows are copies, one more is less of a surprise.
        order = np.argsort(-surprise.sum(axis=1))
        chance_pairs = _pairs(np.array([len(patterns)])) * np.exp(-surprise.sum(axis=1)[order])
        passing = np.flatnonzero(chance_pairs <= tolerated * (np.arange(1, len(order) + 1) + (exact or 0)))
        return order[: passing.max(initial=-1) + 1]

    # Allowing for related columns is slow, and can only lessen the surprise.
    if not len(too_rare(rarity)):
        return repeated[:0]
    own = _not_derived(numbers, patterns.max(axis=0))
    patterns, observed = patterns[:, own], seen[repeated][:, own]
    surprise = rarity[:, own] * _new_information(patterns, seen[:, own])
    order = too_rare(surprise)

    fine = np.array([np.count_nonzero(tallies[j]) > FINE_VALUES for j in own])
    measured = (observed[order] & fine).sum(axis=1) >= _MEASUREMENTS
    if exact is not None:
        return repeated[order[measured]]
    coarse = order[~measured][::-1]
    alone = _stand_alone(patterns, repeated[coarse], surprise[coarse])
    return repeated[np.concatenate([order[measured], coarse[alone]])]


def _stand_alone(patterns: np.ndarray, suspects: np.ndarray, surprise: np.ndarray) -> np.ndarray:
    """Whether each suspect, the least surprising first, has no near miss among the other patterns.

    Correlated categories make a few patterns far likelier than any average says. Such a pattern is
    surrounded by rows that differ from it in an item or two, and a copied patient is not.
    """
    alone = np.full(len(suspects), len(patterns) >= _ENOUGH_PATTERNS)
    in_a_row = 0
    for i in np.flatnonzero(alone):
        differences = np.delete((patterns != patterns[suspects[i]]) @ surprise[i], suspects[i])
        alone[i] = differences.min() >= surprise[i].sum() / 6
        in_a_row = in_a_row + 1 if alone[i] else 0
        # The rest are more surprising still, and checking them all would take quadratic time.
        if in_a_row == _ENOUGH_PATTERNS:
            break
    return alone


def _not_derived(numbers: np.ndarray, fineness: np.ndarray) -> np.ndarray:
    """Columns that are no linear function of coarser ones, as a total or a change of unit is."""
    order = np.argsort(fineness, kind="stable")
    if len(numbers) <= len(order) + 1:
        return order
    table = np.column_stack([np.ones(len(numbers)), np.nan_to_num(numbers[:, order])])
    unexplained = np.abs(np.diag(np.linalg.qr(table, mode="r")))
    return order[(unexplained > 1e-9 * np.linalg.norm(table, axis=0))[1:] | (np.arange(len(order)) == 0)]


def _new_information(patterns: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """For each column, the share of its information that the coarser columns do not already carry.

    Two rows agree on a column with some chance, and with a greater one if they agree on related columns.
    The share is the ratio of the logarithms: 1 for an independent column, 0 for a copy.
    """
    everyone = np.zeros(len(patterns), dtype=np.int64)
    alone = np.array([_agreement(everyone, *each) for each in zip(patterns.T, seen.T, strict=True)])
    weights = np.zeros(len(alone))
    so_far = context = previous = everyone
    for j in np.argsort(-alone, kind="stable"):
        column = patterns[:, j]
        # A column's copies and recodings sort next to it.
        given = max(alone[j], *(_agreement(blocks, column, seen[:, j]) for blocks in (context, previous)))
        # A column with no ties among different rows has nothing to be discounted by.
        weights[j] = np.log(given) / np.log(alone[j]) if 0 < alone[j] < 1 else 1.0
        expected = _pairs(np.bincount(so_far[seen[:, j]])) * alone[j]
        so_far, previous = _refined(so_far, column), column
        left = _pairs(np.bincount(so_far))
        if left == 0 and expected >= 10:
            # Rows that should still agree by chance never differ later: what remains is derived.
            break
        if left >= _ENOUGH_PAIRS:
            context = so_far
    return weights


def _agreement(blocks: np.ndarray, column: np.ndarray, seen: np.ndarray) -> float:
    """The share of observed pairs within `blocks` that also agree on `column`; 0 with too few to tell."""
    blocks, column = blocks[seen], column[seen]
    pairs = _pairs(np.bincount(blocks))
    return _pairs(np.bincount(_refined(blocks, column))) / pairs if pairs >= _ENOUGH_PAIRS else 0.0


def _refined(blocks: np.ndarray, column: np.ndarray) -> np.ndarray:
    return pd.factorize(blocks * (column.max() + 1) + column)[0]


def _pairs(sizes: np.ndarray) -> float:
    return float(sizes @ (sizes - 1)) / 2
