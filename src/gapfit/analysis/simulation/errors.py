"""Imputers on their own, in the arms with no learner: their errors on the test rows' hidden numbers."""

from collections import defaultdict

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import Design, Row, Section, Unsupported, distinct
from gapfit.analysis.simulation.digest import median_seconds
from gapfit.analysis.simulation.phrases import condition_name, span
from gapfit.analysis.simulation.series import Series
from gapfit.analysis.simulation.summaries import complete, judge_corrected
from gapfit.analysis.wording import series as listed
from gapfit.stats.mean_difference import paired_t
from gapfit.study.cohorts import APART

_MEASURES = ["cells", "rmse", "mae", "r2"]
_FEWEST_REPEATS = 3


def of_imputers(design: Design) -> Section:
    """All such arms are one comparison. A family is one cohort and condition, and the first is the usual focus."""
    names, probe = design.imputer_names(), design.probe("imputation")
    splits: dict[tuple[str, str, float, str], np.ndarray] = defaultdict(
        lambda: np.full((design.repeats, design.study.splits.per_repeat, len(_MEASURES)), np.nan)
    )
    if names and probe is not None:
        probe = probe[(probe["rows"] == "test") & (probe["kind"] == "numeric")]
        keys = probe[["cohort", "mechanism", "rate", "strategy", "repeat", "fold"]].itertuples(index=False)
        for key, measures in zip(keys, probe.reindex(columns=_MEASURES).to_numpy(float), strict=True):
            splits[key[:4]][key[4:]] = measures
    groups: dict[tuple[str, str, float], list[Series]] = defaultdict(list)
    for series in distinct(each for arm in design.every_arm.values() for each in arm if each not in design.scores):
        if not series.leaky and (series.cohort, *series.condition, str(series.strategy)) in splits:
            groups[series.cohort, *series.condition].append(series)

    seconds = median_seconds(design)
    focus = design.focus if design.study.analysis.focus and design.focus in names else next(iter(names), None)
    rows: list[Row] = []
    pairs: list[Row] = []
    for place, found in sorted(groups.items(), key=lambda pair: design.cohorts.index(pair[0][0])):
        labels: Row = dict(zip(("cohort", "mechanism", "rate"), place, strict=True))
        every = np.stack([splits[*place, str(series.strategy)] for series in found], axis=1)
        # R2 is undefined where a split hid one cell, which must not cost the other measures that repeat.
        measures, found = complete(np.where(np.isnan(every[..., :1]), np.nan, np.nan_to_num(every, nan=1)), found)
        for series, own in zip(found, measures.swapaxes(0, 1) if len(measures) else (), strict=False):
            row = labels | {"strategy": names[series.strategy], "settings": series.strategy.settings}
            rows.append(row | _pooled(own) | {"seconds": seconds[series][:2].sum() if series in seconds else np.nan})
        errors = {series.strategy: measures[:, i, :, 1] for i, series in enumerate(found)}
        if focus in errors and len(measures) >= _FEWEST_REPEATS:
            family: list[Row] = [
                labels | {"strategy": names[focus], "against": names[other]} | _paired(design, errors[focus] - theirs)
                for other, theirs in errors.items()
                if other != focus
            ]
            judge_corrected(family, better=-1)
            pairs += family
    if not rows:
        raise Unsupported("an arm with no learner, under a mechanism that hides numbers in the test rows")
    table = pd.DataFrame(rows)
    sentences = [" ".join(_leader(design, cohort, own) for cohort, own in table.groupby("cohort", sort=False))]
    sentences += [
        _against([row for row in pairs if row["cohort"] == name]) for name in distinct(row["cohort"] for row in pairs)
    ]
    return Section({"imputers": table, "imputers_paired": pd.DataFrame(pairs)}, sentences)


def _pooled(measures: np.ndarray) -> Row:
    """Over the hidden cells of all splits. R2 sets the errors against each split's own variance of those cells."""
    cells, rmse, mae, r2 = measures.reshape(-1, len(_MEASURES)).T
    squares, known = cells * rmse**2, r2 < 1
    spread = (squares[known] / (1 - r2[known])).sum()
    return {
        "repeats": len(measures),
        "cells": int(cells.sum()),
        "rmse": np.sqrt(squares.sum() / cells.sum()),
        "mae": np.average(mae, weights=cells),
        "r2": 1 - squares[known].sum() / spread if spread else np.nan,
    }


def _paired(design: Design, differences: np.ndarray) -> Row:
    plain, corrected = paired_t(differences.mean(axis=1)), design.corrected(differences)
    row = {"repeats": len(differences), "difference": corrected.estimate, "low": plain.low, "high": plain.high}
    row |= {"share_lower": (differences < 0).mean(), "corrected_low": corrected.low}
    return row | {"corrected_high": corrected.high, "corrected_p": corrected.p_value}


def _winners(table: pd.DataFrame) -> pd.DataFrame:
    return table.loc[table.groupby(["cohort", "mechanism", "rate"], sort=False)["rmse"].idxmin()]


def title(table: pd.DataFrame | None) -> str:
    if table is None or table["strategy"].nunique() < 2:
        return "A description of the imputations, with no comparison of errors"
    winners = _winners(table[~table["cohort"].str.contains(APART, regex=False)])["strategy"]
    name = winners.mode()[0]
    share = f" in {(winners == name).sum()} of {len(winners)} conditions" * (len(winners) > 1)
    return f"{name} had the lowest imputation error{share}"


def _leader(design: Design, cohort: str, table: pd.DataFrame) -> str:
    parts = [
        f"{name} ("
        + ", ".join(f"{row.rmse:.4f} at {condition_name(row.mechanism, row.rate)}" for row in own.itertuples())
        + ")"
        for name, own in _winners(table).groupby("strategy", sort=False)
    ]
    fewest = table["repeats"].min()
    fewer = f" Failures left as few as {fewest} of {design.repeats} repeats." * int(fewest < design.repeats)
    return f"In {cohort}, the lowest RMSE came from {listed(parts)}.{fewer}"


def _against(rows: list[Row]) -> str:
    better, worse = (sum(row["verdict"] == way for row in rows) for way in ("better", "worse"))
    return (
        f"In {rows[0]['cohort']}, the RMSE of {rows[0]['strategy']} minus another imputer's ran from "
        f"{span((row['difference'] for row in rows), '+z.4f')}. Corrected for overlap and multiplicity, it was shown "
        f"to be lower in {better} of {len(rows)} comparisons, and higher in {worse}."
    )
