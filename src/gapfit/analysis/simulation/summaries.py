"""Means over repeats, and the rule for scores that are missing."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from gapfit.analysis.simulation.design import Row
from gapfit.metrics import METRICS
from gapfit.stats.paired import holm

ALPHA = 0.05


def fully_paired(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which repeats and which strategies of a repeats x strategies x ... array leave no score missing.

    A strategy with no whole repeat goes first, or one that always fails would silence all the others.
    """
    whole = np.isfinite(scores).all(axis=tuple(range(2, scores.ndim)))
    kept = whole.any(axis=0)
    return whole[:, kept].all(axis=1) & kept.any(), kept


def complete(scores: np.ndarray, names: Sequence[Any]) -> tuple[np.ndarray, list[Any]]:
    """The fully paired part of the scores, and the names of the strategies left in it."""
    repeats, kept = fully_paired(scores)
    return scores[repeats][:, kept], list(compress(names, kept))


def describe(labels: Sequence[Row], scores: Sequence[np.ndarray] | np.ndarray) -> pd.DataFrame:
    """For each label, its scores' mean, SD and 95% t interval over the repeats that have one."""
    if not labels:
        return pd.DataFrame()
    return pd.DataFrame(labels).assign(**_moments(np.asarray(scores, dtype=float)))


def describe_metrics(labels: Sequence[Row], scores: Sequence[np.ndarray]) -> pd.DataFrame:
    """As `describe`, of a repeats x metrics array for each label, with a row for each metric."""
    if not labels:
        return pd.DataFrame()
    table = pd.DataFrame(labels).take(np.arange(len(labels)).repeat(len(METRICS))).reset_index(drop=True)
    by_metric = np.concatenate([each.T for each in scores])
    return table.assign(metric=list(METRICS) * len(labels), **_moments(by_metric))


def quartiles(values: np.ndarray) -> Row:
    """The median and quartiles of the scores that there are."""
    known = values[np.isfinite(values)]
    q1, median, q3 = np.quantile(known, [0.25, 0.5, 0.75]) if len(known) else np.full(3, np.nan)
    return {"repeats": len(known), "median": median, "q1": q1, "q3": q3}


def _moments(scores: np.ndarray) -> dict[str, np.ndarray]:
    count = np.isfinite(scores).sum(axis=1)
    df = np.where(count > 1, count - 1, np.nan)
    mean = np.nansum(scores, axis=1) / np.where(count, count, np.nan)
    sd = np.sqrt(np.nansum((scores - mean[:, None]) ** 2, axis=1) / df)
    levels, places = np.unique(df, return_inverse=True)
    reach = stdtrit(levels, 0.975)[places] * sd / np.sqrt(df + 1)
    return {"repeats": count, "mean": mean, "sd": sd, "low": mean - reach, "high": mean + reach}


def adjust(family: Sequence[Row], raw: str = "p", adjusted: str = "p_holm") -> None:
    """Give each row Holm's p-value. A test that could not be made is no part of the family."""
    p_values = holm(np.array([row[raw] for row in family], dtype=float))
    for row, p_value in zip(family, p_values.tolist(), strict=True):
        row[adjusted] = p_value


def judge_corrected(family: Sequence[Row], better: int) -> None:
    """Give each row its overlap-corrected p-value after Holm, and a verdict. `better` is the sign of a gain."""
    adjust(family, "corrected_p", "corrected_p_holm")
    for row in family:
        way = "better" if better * row["difference"] > 0 else "worse"
        row["verdict"] = way if row["corrected_p_holm"] < ALPHA else "inconclusive"
