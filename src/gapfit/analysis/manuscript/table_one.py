"""A paper's Table 1: each predictor and its missing values, overall and by outcome."""

import math
from typing import Any

import pandas as pd

from gapfit.analysis.printed import UNDEFINED, fixed, percent
from gapfit.audit.overview import Overview


def table_one(overview: Overview) -> pd.DataFrame:
    """Text, ready to print: the predictor, what the line gives, and a column for each status with its size."""
    if (by_status := overview.by_status) is None:
        return pd.DataFrame()
    sizes = by_status.groups["rows"].tolist()
    gaps = {line["column"]: line["cells"] for line in by_status.lines("missing")}
    observed = dict(zip(overview.predictors["column"], overview.predictors["observed"], strict=True))
    by_column: dict[Any, list[list[dict[str, Any]]]] = {}
    for line in by_status.lines("characteristics"):
        by_column.setdefault(line["column"], []).append(line["cells"])

    rows = []
    for name, lines in by_column.items():
        seen = [size - (gaps[name][k]["missing"] if name in gaps else 0) for k, size in enumerate(sizes)]
        if seen[0] != observed[name]:
            # A questioned code is neither a value nor a gap, and how many each status has is not stored.
            seen = [observed[name], *[math.nan] * len(sizes[1:])]
        for cells in lines:
            if level := cells[0]["level"]:
                rows.append(
                    [name, level, *(_count(c["share"] * n, c["share"]) for c, n in zip(cells, seen, strict=True))]
                )
            elif not math.isnan(cells[0]["mean"]):
                rows.append([name, "mean (SD)", *(_moments(cell, cells[0]["sd"]) for cell in cells)])
            else:
                rows.append([name, "too few to describe", *[UNDEFINED] * len(sizes)])
        if name in gaps:
            rows.append([name, "(missing)", *(_count(cell["missing"], cell["share"]) for cell in gaps[name])])
    statuses = by_status.groups["status"]
    headings = [f"{status[0].upper()}{status[1:]} (n = {size:,})" for status, size in zip(statuses, sizes, strict=True)]
    return pd.DataFrame(rows, columns=["Predictor", "Measure or level", *headings], dtype=object)


def _count(count: float, share: float) -> str:
    return percent(share) if math.isnan(count) else f"{round(count):,} ({percent(share)})"


def _moments(cell: dict[str, Any], overall_sd: float) -> str:
    """With decimals enough to give the overall SD two or three digits."""
    if math.isnan(cell["mean"]):
        return UNDEFINED
    decimals = min(max(1 - math.floor(math.log10(overall_sd or 1)), overall_sd < 100), 12)
    return f"{fixed(cell['mean'], int(decimals))} ({fixed(cell['sd'], int(decimals))})"
