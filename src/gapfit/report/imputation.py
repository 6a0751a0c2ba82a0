"""The report on an imputed table, and its summary as text."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from gapfit.analysis.imputation.accuracy import GOOD, POOR, UNJUDGED
from gapfit.analysis.printed import fixed
from gapfit.errors import counted, listing
from gapfit.report import imputation_figures as figures
from gapfit.report.page import Drawings, write_report


@dataclass(frozen=True)
class Facts:
    """What a run was."""

    name: str
    rows: int
    method: str
    m: int
    seed: int
    repeats: int
    hidden_share: float
    notes: list[str]


def imputation_text(facts: Facts, columns: pd.DataFrame, ranking: pd.DataFrame | None) -> str:
    lines = []
    if ranking is not None:
        lines.append(
            f"Scores over {counted(facts.repeats, 'masking')} (1 is exact, 0 no better than the mean or mode):"
        )
        for row in ranking.to_dict("records"):
            lines.append(f"  {row['score']:z7.3f}  ({row['lowest']:z.3f} to {row['highest']:z.3f})  {row['method']}")
    lines.append(f"{_headline(facts, columns)}.")
    passed = defaultdict(list)
    for row in columns.dropna(subset="passed_through").to_dict("records"):
        passed[row["passed_through"]].append(row["column"])
    lines += [f"Passed through ({why}): {listing(names)}." for why, names in passed.items()]
    if len(left := columns[columns["left"] > 0]):
        lines.append(f"Still empty: {counted(int(left['left'].sum()), 'cell')}, in {listing(left['column'])}.")
    return "\n".join(lines)


def imputation_drawings(tables: Mapping[str, pd.DataFrame]) -> Drawings:
    """`tables` are columns, accuracy, ranking, distributions, traces and r_hat; any but the first may be empty."""
    columns, accuracy, r_hat = tables["columns"], tables["accuracy"], tables["r_hat"]
    judged = accuracy[accuracy["verdict"] != UNJUDGED] if len(accuracy) else accuracy
    return {
        "accuracy": partial(figures.accuracy, judged) if len(judged) else None,
        "distributions": partial(figures.distributions, tables["distributions"]) if columns["filled"].any() else None,
        "traces": partial(figures.traces, tables["traces"], r_hat) if len(r_hat) else None,
    }


def write_imputation_report(folder: Path, facts: Facts, tables: Mapping[str, pd.DataFrame]) -> Path:
    columns = tables["columns"]
    filled = dict(zip(columns["column"], columns["filled"], strict=True))
    return write_report(
        folder,
        "imputation.html",
        tables,
        imputation_drawings(tables),
        cohort=facts.name,
        facts=facts,
        headline=_headline(facts, columns),
        filled=filled,
        limits={"poor": POOR, "good": GOOD, "panels": figures.MOST_PANELS},
        error=_error,
    )


def _headline(facts: Facts, columns: pd.DataFrame) -> str:
    filled = columns[columns["filled"] > 0]
    if filled.empty:
        return "There was no gap to fill"
    times = f", {facts.m} times," if facts.m > 1 else ""
    methods = ", ".join(dict.fromkeys(filled["method"]))
    return (
        f"Filled {counted(int(filled['filled'].sum()), 'cell')} in {counted(len(filled), 'column')}{times} by {methods}"
    )


def _error(value: float, kind: str) -> str:
    if pd.isna(value):
        return fixed(value)
    return f"{value:.0%} wrong" if kind == "category" else f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"
