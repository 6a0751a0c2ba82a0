"""Tables for a reader to check a study's data by. They change nothing, and hold no patient's value."""

from typing import Any

import numpy as np
import pandas as pd

from gapfit.stats.balance import balance_p_value
from gapfit.study.cohorts import CohortData
from gapfit.study.spec import Study
from gapfit.study.splits import balanced_attempt, coded_columns, draw_folds

_DENSITY_POINTS = 41
_FEWEST_FOR_A_DENSITY = 10

Rows = list[dict[str, Any]]


def review_cohort(study: Study, data: CohortData, family: list[CohortData]) -> dict[str, pd.DataFrame]:
    """`outliers`, and for a balanced study the first split's `balance`, `densities` and `counts`."""
    tables: dict[str, Rows] = {}
    predictors = data.predictors.drop(columns=data.leaks)
    if study.screen.outlier_sd:
        tables["outliers"] = _outliers(predictors, data.rows, study.screen.outlier_sd)
    if study.splits.balance or data.balance:
        attempt = balanced_attempt(study, data, repeat=0)
        folds = draw_folds(study, data, 0, attempt)
        sides = {"training": folds != 0, "test": folds == 0}
        outcomes = [
            (each.outcome_name, each.outcome.cases.astype(float), ["no event", "event"])
            for each in family
            if each.outcome is not None
        ]
        columns = list(coded_columns(predictors))
        named = [column for column in columns if column[0] in map(str, data.balance)]
        tables["balance"] = [
            row | {"p": balance_p_value(values, folds, bool(levels)), "tries": attempt + 1}
            for name, values, levels in [*named, *outcomes]
            for row in (_counts(name, values, levels, sides) if levels else _means(name, values, sides))
        ]
        tables["counts"] = [row for column in columns if column[2] for row in _counts(*column, sides)]
        numbers = [(name, values) for name, values, levels in columns if not levels]
        tables["densities"] = [row for name, values in numbers for row in _densities(name, values, sides)]
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def _outliers(predictors: pd.DataFrame, rows: np.ndarray, limit: float) -> Rows:
    """Where to look in the table: `row` counts from 1, below the header."""
    found = []
    for name, values, levels in coded_columns(predictors):
        if not levels and (spread := pd.Series(values).std()) > 0:
            distance = (values - np.nanmean(values)) / spread
            found += [
                {"column": name, "row": int(rows[at]) + 1, "direction": "high" if distance[at] > 0 else "low"}
                for at in np.flatnonzero(np.abs(distance) > limit)
            ]
    return found


def _means(name: str, values: np.ndarray, sides: dict[str, np.ndarray]) -> Rows:
    seen = {side: pd.Series(values[rows]).dropna() for side, rows in sides.items()}
    return [
        {"column": name, "side": side, "observed": len(each), "mean": each.mean(), "sd": each.std()}
        for side, each in seen.items()
    ]


def _counts(name: str, values: np.ndarray, levels: list[str], sides: dict[str, np.ndarray]) -> Rows:
    return [
        {"column": name, "side": side, "observed": int((~np.isnan(values[rows])).sum())}
        | {"level": level, "count": int((values[rows] == code).sum())}
        for code, level in enumerate(levels)
        for side, rows in sides.items()
    ]


def _densities(name: str, values: np.ndarray, sides: dict[str, np.ndarray]) -> Rows:
    """Smoothed over the mean +- 3 SD, cut at zero for a column with no negative value."""
    from scipy.stats import gaussian_kde

    centre, spread = np.nanmean(values), np.nanstd(values)
    low = max(centre - 3 * spread, 0 if np.nanmin(values) >= 0 else -np.inf)
    grid, found = np.linspace(low, centre + 3 * spread, _DENSITY_POINTS), []
    for side, rows in sides.items():
        seen = values[rows & ~np.isnan(values)]
        if len(seen) >= _FEWEST_FOR_A_DENSITY and seen.min() < seen.max():
            points = zip(grid.tolist(), gaussian_kde(seen)(grid).tolist(), strict=True)
            found += [{"column": name, "side": side, "value": value, "density": density} for value, density in points]
    return found
