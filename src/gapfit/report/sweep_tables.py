"""Which rows and columns of a sweep's tables the page shows, and how each cell is written."""

import math
from collections.abc import Mapping

import pandas as pd

from gapfit.analysis.printed import fixed, p_value, percent
from gapfit.analysis.sweep.assembly import SweepAnalysis
from gapfit.analysis.sweep.scores import SIDES
from gapfit.metrics import METRICS
from gapfit.report.multiples import Row
from gapfit.report.views import Shown, Write, across, in_order, interval, number, view

_GROUPS = {"meta": "Meta-learner", "size": "Base learners", "base": "Base learner"}
_MARKS = {"adequate": "\N{BLACK UP-POINTING TRIANGLE} ", "poor": "\N{BLACK DOWN-POINTING TRIANGLE} ", "": ""}


def views(analysis: SweepAnalysis) -> dict[str, Shown | None]:
    """Each of the page's tables by name, or None where it has no rows."""
    return _score_views(analysis.tables, analysis.metrics) | protocol_views(analysis.tables)


def _score_views(tables: Mapping[str, pd.DataFrame], metrics: list[str]) -> dict[str, Shown | None]:
    first, panel = metrics[0], {"Outcome": "panel"}
    chosen = {
        f"Training {METRICS[first].label}": number(f"training_{first}"),
        "Validation (95% interval)": interval(f"validation_{first}", "low", "high", 3),
        "The stack's lead (95% interval)": interval("lead", "lead_low", "lead_high", 3),
        **{METRICS[name].label: number(f"validation_{name}") for name in metrics[1:]},
    }
    both = {METRICS[name].label: _sides(name) for name in metrics}
    strategy = {"Strategy": "strategy"} if tables["alone"]["strategy"].nunique() > 1 else {}
    learner, stack = {"Learner": "learner"} | strategy, strategy | {"Meta-learner": "meta", "Base learners": "base"}
    picked = tables["choices"][tables["choices"]["meta"].notna()]
    picked = picked.assign(base=picked["base"].str.replace(",", ", "))
    found = {
        "contenders": view("contenders", tables["contenders"], panel | {"Contender": "contender"}, chosen),
        "choices": view("choices", picked, panel | {"Repeat": "repeat", "Features": "features"} | stack, both),
        "alone": view(
            "alone", in_order(tables["alone"], "panel", "learner"), panel | learner | {"Features": "features"}, both
        ),
    }
    for by, heading in _GROUPS.items():
        for name, rows in tables[f"by_{by}"].groupby("metric"):
            words = panel | {heading: by, "Features": "features"}
            cells = {"mean": _standing, "median (range)": _middle, "top, bottom fifth": _fifths}
            found[f"by_{by}_{name}"] = across(f"by_{by}", in_order(rows, "panel", by), words, "side", cells)
        rows = tables["correlations"][tables["correlations"]["by"].isin([by, "all"])]
        rows = in_order(rows.assign(metric=rows["metric"].map(lambda name: METRICS[name].label)), "panel")
        words = panel | {heading: "group"}
        found[f"correlations_{by}"] = across("correlations", rows, words, "metric", {"": number("r", 2)})
    return found


def protocol_views(tables: Mapping[str, pd.DataFrame]) -> dict[str, Shown | None]:
    several = any(table["cohort"].nunique() > 1 for table in tables.values() if "cohort" in table)
    cohort = {"Cohort": "cohort"} if several else {}
    column = cohort | {"Column": "column"}
    flagged = tables["outliers"].groupby(["cohort", "column", "direction"], sort=False)["row"].agg(list).reset_index()
    flagged["rows"] = [
        ", ".join(map(str, rows[:20])) + ", \N{HORIZONTAL ELLIPSIS}" * (len(rows) > 20) for rows in flagged["row"]
    ]
    balance = tables["balance"].assign(p=tables["balance"]["p"].map(p_value))
    words = column | {"Level": "level"}
    imputers = {"RMSE, in SDs": number("rmse"), "Gain over the mean": number("score")}
    imputers["Chosen"] = lambda row: "yes" * row["chosen"]
    ranked = {"": lambda row: f"{row['column']} ({fixed(row['importance'])})"}
    return {
        "dropped_columns": view(
            "dropped_columns", tables["dropped_columns"], column, {"Missing": lambda row: percent(row["missing"])}
        ),
        "outliers": view("outliers", flagged, column | {"Direction": "direction", "Data rows": "rows"}, {}),
        "balance": across("balance", balance, column | {"p": "p", "Level": "level"}, "side", {"": _typical}),
        "counts": across("counts", tables["counts"], words, "side", {"": _typical}),
        "imputer_choice": view("imputer_choice", tables["imputer_choice"], cohort | {"Imputer": "imputer"}, imputers),
        "feature_ranking": across(
            "feature_ranking", tables["feature_ranking"], cohort | {"Rank": "rank"}, "outcome", ranked
        ),
    }


def _sides(metric: str) -> Write:
    return lambda row: " / ".join(fixed(row[f"{side}_{metric}"]) for side in SIDES)


def _standing(row: Row) -> str:
    return _MARKS[row["standing"]] + fixed(row["mean"])


def _middle(row: Row) -> str:
    return f"{fixed(row['median'])} ({fixed(row['range'])})"


def _fifths(row: Row) -> str:
    return f"{row['top_fifth']:.0%}, {row['bottom_fifth']:.0%}"


def _typical(row: Row) -> str:
    if not row["level"]:
        return f"{row['mean']:,.4g} \N{PLUS-MINUS SIGN} {row['sd']:,.4g}"
    return f"{row['count']:,.0f} ({percent(row['count'] / row['observed'] if row['observed'] else math.nan)})"
