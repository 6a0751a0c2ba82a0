"""A cohort described in all and by each patient's status, as in a paper's first two tables."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from gapfit.audit.grouping import FEWEST_NAMED
from gapfit.audit.result import Audit
from gapfit.audit.small_table import Table
from gapfit.data.columns import Column
from gapfit.data.labels import is_among
from gapfit.data.outcome import CENSORED, COMPETING
from gapfit.data.schema import Schema
from gapfit.data.statuses import spelled
from gapfit.data.time_to_event import TimeToEvent

_RARER = "(rarer levels)"


@dataclass(frozen=True, eq=False)
class ByStatus:
    """Tidy tables with a row for every status, in the order of `groups`. A withheld figure is NaN."""

    groups: Table
    """`status` and `rows`: overall, and then each status at the horizon."""
    characteristics: Table
    """`column`, `level`, `status`; a number's `mean` and `sd`, or a level's `share` of the observed values."""
    missing: Table
    """`column`, `status`, `missing`, `share`, for the columns with gaps; most gaps first."""

    def lines(self, table: Literal["characteristics", "missing"]) -> list[dict[str, Any]]:
        """A table as it is printed: each line's `column`, and its `cells`, which are a row for each status."""
        rows, width = getattr(self, table).to_dict("records"), len(self.groups)
        return [{"column": rows[i]["column"], "cells": rows[i : i + width]} for i in range(0, len(rows), width)]


def describe_by_status(audit: Audit, schema: Schema, coded: np.ndarray) -> ByStatus:
    """Describe the `coded` predictors by status. Questioned codes enter no mean, and count as no gap."""
    groups = _groups(audit)
    members = np.array(list(groups.values()))
    described = []
    for column, values in zip(schema.columns, np.ascontiguousarray(coded.T), strict=True):
        observed = members & ~np.isnan(values)
        shown = _shown(observed, audit.groups)
        for level, series in _series(column, values, audit.groups).items():
            for status, rows, is_shown in zip(groups, observed, shown, strict=True):
                row = {"column": column.name, "level": level, "status": status}
                described.append(row | _summary(series[rows], column) if is_shown else row)

    gaps, shown = audit.predictors.isna().to_numpy(bool), _shown(members, audit.groups)
    counts = np.array([gaps[rows].sum(axis=0) for rows in members])
    missing = [
        (audit.predictors.columns[j], status, *((count, count / size) if is_shown else (np.nan, np.nan)))
        for j in np.argsort(-counts[0], kind="stable")[: np.count_nonzero(counts[0])]
        for status, count, size, is_shown in zip(groups, counts[:, j], members.sum(axis=1), shown, strict=True)
    ]
    return ByStatus(
        pd.DataFrame({"status": list(groups), "rows": members.sum(axis=1)}),
        pd.DataFrame(described, columns=["column", "level", "status", "mean", "sd", "share"]),
        pd.DataFrame(missing, columns=["column", "status", "missing", "share"]),
    )


def _groups(audit: Audit) -> dict[str, np.ndarray]:
    groups, outcome = {"overall": np.ones(audit.n_rows, dtype=bool)}, audit.outcome
    if isinstance(outcome, TimeToEvent):
        ended = outcome.time <= outcome.horizon
        groups["event"] = outcome.cases
        for label in spelled(outcome.labels[outcome.cause == COMPETING]):
            groups[f"competing: {label}"] = ended & is_among(outcome.labels, [label])
        groups |= {"censored": ended & (outcome.cause == CENSORED), "event-free": ~ended}
    elif outcome is not None:
        groups |= {"event": outcome.cases, "no event": outcome.controls}
    return {status: rows for status, rows in groups.items() if rows.any()}


def _shown(members: np.ndarray, patients: np.ndarray) -> np.ndarray:
    """Which groups may be described. The first holds everyone, and the others divide it."""
    sizes = _patients_in(members, patients)
    return np.append(sizes[0] >= FEWEST_NAMED, ~_too_small(sizes[1:]))


def _patients_in(groups: Iterable[np.ndarray], patients: np.ndarray) -> np.ndarray:
    return np.array([np.count_nonzero(np.bincount(patients[rows])) for rows in groups])


def _too_small(sizes: np.ndarray) -> np.ndarray:
    """The parts of a whole that must not be told apart.

    The whole less the shown parts would give the small ones away, so the next smallest joins them if need be.
    """
    small = sizes < FEWEST_NAMED
    if 0 < sizes[small].sum() < FEWEST_NAMED and not small.all():
        small[np.flatnonzero(~small)[sizes[~small].argmin()]] = True
    return small


def _series(column: Column, values: np.ndarray, patients: np.ndarray) -> dict[str, np.ndarray]:
    """What is averaged in each line of the table: a number itself, or having a level."""
    if not column.levels:
        return {"": values}
    levels = {str(level): values == code for code, level in enumerate(column.levels)}
    rare = _too_small(_patients_in(levels.values(), patients))
    lines = {level: rows for (level, rows), is_rare in zip(levels.items(), rare, strict=True) if not is_rare}
    if rare.all():
        return {"": np.full(len(values), np.nan)}
    if rare.any():
        return lines | {_RARER: np.isin(values, np.flatnonzero(rare))}
    return dict(list(lines.items())[1:]) if column.kind == "binary" else lines


def _summary(values: np.ndarray, column: Column) -> dict[str, Any]:
    return {"share": values.mean()} if column.levels else {"mean": values.mean(), "sd": values.std(ddof=1)}
