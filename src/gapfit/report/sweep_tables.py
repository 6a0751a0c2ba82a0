"""Which rows and columns of a sweep's tables the page shows, and how each cell is written."""

import math
from collections.abc import Callable, Mapping

import pandas as pd

from gapfit.analysis.sweep import SweepAnalysis
from gapfit.analysis.sweep.scores import SIDES
from gapfit.metrics import METRICS
from gapfit.report.multiples import Row, grouped
from gapfit.report.page import fixed, percent
from gapfit.report.simulation_tables import Shown, p_value, without_repeats

Cells = Mapping[str, Callable[[Row], str]]
"""How to write a row's cell under each heading."""

_GROUPS = {"meta": "Meta-learner", "size": "Base learners", "base": "Base learner"}
_MARKS = {"adequate": "\N{BLACK UP-POINTING TRIANGLE} ", "poor": "\N{BLACK DOWN-POINTING TRIANGLE} ", "": ""}


def views(analysis: SweepAnalysis) -> dict[str, Shown | None]:
    """Each of the page's tables by name, or None where it has no rows."""
    return _score_views(analysis.tables, analysis.metrics) | protocol_views(analysis.tables)


def _score_views(tables: Mapping[str, pd.DataFrame], metrics: list[str]) -> dict[str, Shown | None]:
    first, panel = metrics[0], {"Outcome": "panel"}
    chosen = {
        f"Training {METRICS[first].label}": number(f"training_{first}"),
        "Validation (95% interval)": _interval(f"validation_{first}", "low", "high"),
        "The stack's lead (95% interval)": _interval("lead", "lead_low", "lead_high"),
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
            "alone", _in_order(tables["alone"], "panel", "learner"), panel | learner | {"Features": "features"}, both
        ),
    }
    for by, heading in _GROUPS.items():
        for name, rows in tables[f"by_{by}"].groupby("metric"):
            words = panel | {heading: by, "Features": "features"}
            cells = {"mean": _standing, "median (range)": _middle, "top, bottom fifth": _fifths}
            found[f"by_{by}_{name}"] = across(f"by_{by}", _in_order(rows, "panel", by), words, "side", cells)
        rows = tables["correlations"][tables["correlations"]["by"].isin([by, "all"])]
        rows = _in_order(rows.assign(metric=rows["metric"].map(lambda name: METRICS[name].label)), "panel")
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


def view(file: str, rows: pd.DataFrame, words: Mapping[str, str], cells: Cells) -> Shown | None:
    """`words` are the headings and columns that name a row."""
    lines = [
        [*(_word(row[key]) for key in words.values()), *(write(row) for write in cells.values())]
        for row in rows.to_dict("records")
    ]
    return Shown(file, [*words, *cells], len(words), without_repeats(lines, len(words) - 1)) if lines else None


def across(file: str, rows: pd.DataFrame, words: Mapping[str, str], by: str, cells: Cells) -> Shown | None:
    """A view with its `cells` once for each value of `by`."""
    levels, named = list(rows[by].unique()), rows.assign(**{key: rows[key].map(_word) for key in words.values()})
    headings = [
        f"{level.capitalize() if level in SIDES else level} {name}".strip() for level in levels for name in cells
    ]
    lines = []
    for names, found in grouped(named, *words.values()).items():
        own = {row[by]: row for row in found}
        lines.append(
            [*names, *(write(own[level]) if level in own else "" for level in levels for write in cells.values())]
        )
    return Shown(file, [*words, *headings], len(words), without_repeats(lines, len(words) - 1)) if lines else None


def _in_order(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Equal keys together, in the order in which they first come."""
    return rows.sort_values(list(keys), key=lambda values: pd.Series(pd.factorize(values)[0]), kind="stable")


def _word(value: object) -> str:
    return "" if value is None or value != value else str(value)


def number(key: str, decimals: int = 3) -> Callable[[Row], str]:
    return lambda row: fixed(row[key], decimals)


def _sides(metric: str) -> Callable[[Row], str]:
    return lambda row: " / ".join(fixed(row[f"{side}_{metric}"]) for side in SIDES)


def _interval(key: str, low: str, high: str) -> Callable[[Row], str]:
    return lambda row: fixed(row[key]) + ("" if math.isnan(row[low]) else f" ({fixed(row[low])} to {fixed(row[high])})")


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
