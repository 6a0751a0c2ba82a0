"""Signs that a column is the length of follow-up, or the length or cost of a stay, in another form."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from gapfit.data.columns import Column
from gapfit.data.outcome import CENSORED, Timed
from gapfit.stats.spearman import spearman

_FEWEST = 20
_FEW_VALUES = 10
_HONEST_CORRELATION = 0.9
"""A predictor with a hazard ratio of 4.5 for each standard deviation reaches about 0.75."""
_SHARE_COPIED = 0.2


def follows_time(column: Column, values: np.ndarray, outcome: Timed) -> str | None:
    """How the column depends on the follow-up time, if more closely than any predictor could.

    Only follow-up that ended in some event counts: the year of entry honestly fixes the time of censoring.
    """
    rows = np.flatnonzero(~np.isnan(values) & (outcome.cause != CENSORED))
    # Shuffled, so that tied times are in no order of the file's.
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(outcome.time[rows], kind="stable")]
    values, time = values[rows], outcome.time[rows]
    if len(rows) < _FEWEST or np.ptp(values) == 0 or np.ptp(time) == 0:
        return None
    among = f"the {len(rows):,} patients whose follow-up ended in an event"
    if fact := _mirrors(column, values, time, "the follow-up time", among):
        return fact
    # Bands and flags: in order of time the value hardly ever changes.
    by_chance = len(rows) - _chance_matches(values, values)
    if by_chance >= _FEWEST and np.count_nonzero(np.diff(values)) <= by_chance / 5:
        return f"the follow-up time all but fixes its value among {among}"
    return None


def follows_total(column: Column, values: np.ndarray, name: Hashable, total: np.ndarray) -> str | None:
    """How the column depends on the stay's length or cost, if more closely than anything known at its start could."""
    rows = ~np.isnan(values) & ~np.isnan(total)
    values, total = values[rows], total[rows]
    # Two flags, or two short scales, may well agree.
    if column.levels or len(values) < _FEWEST or min(len(np.unique(values)), len(np.unique(total))) <= _FEW_VALUES:
        return None
    return _mirrors(column, values, total, repr(name), f"the {len(values):,} patients who have both")


def _mirrors(column: Column, values: np.ndarray, other: np.ndarray, what: str, among: str) -> str | None:
    if not column.levels:
        copied = int((values == other).sum())
        if copied >= max(_FEWEST, _SHARE_COPIED * len(values)) and copied >= 3 * _chance_matches(values, other):
            return f"it equals {what} in {copied:,} of {among}"
    if column.kind != "nominal":
        correlation = spearman(values, other)
        # At its one-sided 95% bound, on Fisher's scale.
        if abs(correlation) > np.tanh(np.arctanh(_HONEST_CORRELATION) + 1.645 / np.sqrt(len(values) - 3)):
            return f"its rank correlation with {what} is {correlation:.3f} among {among}"
    return None


def _chance_matches(first: np.ndarray, second: np.ndarray) -> float:
    """How many rows would agree, on average, if one of the two were shuffled."""
    return float((pd.Series(first).value_counts() * pd.Series(second).value_counts()).sum() / len(first))
