"""Small tables that a cell stores beside its predictions."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from gapfit.learn import Training
from gapfit.metrics import score
from gapfit.metrics.imputation import CellErrors
from gapfit.model.ensemble import Ensemble, Imputed
from gapfit.model.strategy import Strategy
from gapfit.study.imputation import Imputation

Rows = list[dict[str, Any]]

ERRORS = ("rmse", "mae", "r2")
"""What stands in the records of an arm with no learner: the errors over its test rows' hidden numbers."""


def missingness(names: list[Hashable], values: np.ndarray, hidden: np.ndarray) -> Rows:
    """How many of each column's observed cells the mechanism hid, in training and test rows together."""
    counts = zip(names, (~np.isnan(values)).sum(axis=0).tolist(), hidden.sum(axis=0).tolist(), strict=True)
    return [{"column": str(name), "observed": observed, "hidden": lost} for name, observed, lost in counts]


def dropped(train: pd.DataFrame, kept: list[Hashable]) -> Rows:
    """The columns that the screen left out, with their share of gaps."""
    shares = train.drop(columns=kept).isna().mean()
    return [{"column": str(name), "missing": float(share)} for name, share in shares.items()]


def ranking(importances: pd.Series) -> Rows:
    pairs = enumerate(importances.items(), start=1)
    return [{"column": str(name), "rank": rank, "importance": float(value)} for rank, (name, value) in pairs]


def with_column_names(rows: Rows, names: list[Hashable]) -> Rows:
    return [row | {"column": str(names[row["column"]])} if "column" in row else row for row in rows]


def training(rows: Training, held_out: np.ndarray) -> Rows:
    """The metrics of cross-validated risks on the training rows, averaged over the repeats."""
    scores = [score(rows.outcome, risks) for risks in held_out]
    return [{name: sum(each[name] for each in scores) / len(scores) for name in scores[0]}]


def imputation_seconds(
    strategy: Strategy, imputation: Imputation, test: Imputed, test_seconds: float
) -> dict[str, Any]:
    """CPU time, as if nothing were shared. A strategy that uses the first draw alone pays for that one."""
    single = strategy.pooling == "single"
    return {
        "training_seconds": imputation.train_seconds / (len(imputation.train.draws) if single else 1),
        "test_seconds": test_seconds / (len(test.draws) if single else 1),
    }


def accuracy(strategy: Strategy, imputation: Imputation, test: Imputed) -> Rows:
    """How near the tables that the learners see come to the hidden cells, by kind of column and side of the split.

    `score` is the mean over columns of 1 - error / the error of the training mean or mode, and `score_rmse` the same
    for the errors' roots. The pooled errors of numbers are on the scale of each column's training range.
    """
    matrix, layout, found = imputation.matrix, imputation.matrix.schema.layout, []
    is_number = layout.levels == 0
    span = np.where(is_number & (layout.low < layout.high), layout.high - layout.low, 1)
    for side, rows, imputed in [
        ("training", imputation.protocol.train, imputation.train),
        ("test", imputation.protocol.test, test),
    ]:
        truth = matrix.truth[rows]
        hidden = matrix.hidden[rows] & ~(is_number & np.isnan(truth))
        count = len(imputed.draws) if strategy.pooling in ("pooled", "bagged") else 1
        draws = [imputed.table(member, strategy.pooling, np.empty(0)) for member in range(count)]
        errors = CellErrors.of(truth, hidden, draws, layout)
        scores = errors.scores(CellErrors.of(truth, hidden, [imputation.means[rows]], layout))
        for kind, columns in [("numeric", is_number), ("nominal", ~is_number)]:
            if not (cells := int(errors.cells[columns].sum())):
                continue
            own = scores[columns & ~np.isnan(scores)]
            row = {"rows": side, "kind": kind, "columns": len(own), "cells": cells}
            means = (own.mean(), (1 - np.sqrt(1 - own)).mean()) if len(own) else (np.nan, np.nan)
            row |= {"score": float(means[0]), "score_rmse": float(means[1])}
            loss = float((errors.loss / span**2)[columns].sum() / cells)
            if kind == "nominal":
                found.append(row | {"error_rate": loss})
                continue
            variance = float(((truth - layout.low) / span)[hidden & columns].var())
            mae = float((errors.absolute / span)[columns].sum() / cells)
            found.append(row | {"rmse": loss**0.5, "mae": mae, "r2": 1 - loss / variance if variance else np.nan})
    return found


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
    shares = np.zeros((len(parts), len(names)), dtype=parts.dtype)
    np.add.at(shares.T, ensemble.sources(len(names)), parts.T)
    importance = np.abs(shares).mean(axis=0).tolist()
    return [{"column": str(name), "importance": value} for name, value in zip(names, importance, strict=True)]
