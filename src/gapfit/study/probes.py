"""Small tables that a cell stores beside its predictions."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from gapfit.model.ensemble import Ensemble, Imputed

Rows = list[dict[str, Any]]


def missingness(names: list[Hashable], values: np.ndarray, hidden: np.ndarray) -> Rows:
    """How many of each column's observed cells the mechanism hid, in training and test rows together."""
    counts = zip(names, (~np.isnan(values)).sum(axis=0).tolist(), hidden.sum(axis=0).tolist(), strict=True)
    return [{"column": str(name), "observed": observed, "hidden": lost} for name, observed, lost in counts]


def complete_cases(train: np.ndarray, test: np.ndarray) -> Rows:
    """How many rows complete-case analysis has left."""
    kept = [int((~np.isnan(rows).any(axis=1)).sum()) for rows in (train, test)]
    return [
        {
            "train_rows": len(train),
            "train_complete": kept[0],
            "test_rows": len(test),
            "test_complete": kept[1],
        }
    ]


def traces(names: list[Hashable], values: np.ndarray, trace: np.ndarray) -> Rows:
    """The imputed training cells' mean, SD and change in each sweep, in SDs of the observed values."""
    centre, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
    return [
        {
            "column": str(names[j]),
            "draw": draw,
            "sweep": sweep + 1,
            "mean": float((trace[draw, sweep, j, 0] - centre[j]) / spread[j]),
            "sd": float(trace[draw, sweep, j, 1] / spread[j]),
            "change": float(trace[draw, sweep, j, 2] / spread[j]),
        }
        for draw, sweep, j in np.argwhere(~np.isnan(trace[..., 0])).tolist()
    ]


def shap(names: list[Hashable], ensemble: Ensemble, rows: Imputed) -> Rows:
    """Each predictor's mean absolute SHAP value on the test rows, for a learner that has exact ones.

    An ensemble's members are averaged first, and a flag of missingness counts towards its own column.
    """
    if not hasattr(ensemble.members[0], "contributions"):
        return []
    members: list[Any] = ensemble.members
    parts = np.mean(
        [member.contributions(table) for member, table in zip(members, ensemble.tables(rows), strict=True)],
        axis=0,
    )
    shares = parts[:, : len(names)].copy()
    shares[:, ensemble.flagged] += parts[:, len(names) :]
    importance = np.abs(shares).mean(axis=0).tolist()
    return [{"column": str(name), "importance": value} for name, value in zip(names, importance, strict=True)]
