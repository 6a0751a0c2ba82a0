"""The page's tables of gains over the baseline, of imputers, and of columns."""

import pandas as pd

from gapfit.analysis.printed import fixed, p_value, percent
from gapfit.analysis.simulation.accuracy import KINDS, held_out
from gapfit.analysis.simulation.catalogue import SimulationAnalysis
from gapfit.analysis.simulation.phrases import chance, condition_name, decimals
from gapfit.report.multiples import Row
from gapfit.report.views import Shown, Write, across, in_order, interval, number, view

_CORRECTED = "Overlap-corrected 95% interval"
_CHANCE = "Probability of improvement, split noise only"


def views(analysis: SimulationAnalysis) -> dict[str, Shown | None]:
    """By name, those that the study has tables for."""
    design, found = analysis.design, {}
    cohort = {"Cohort": "cohort"} if len(design.cohorts) > 1 else {}
    place, strategy = cohort | {"Condition": "condition"}, {"Strategy": "strategy"}

    def rows(name: str) -> pd.DataFrame | None:
        table = analysis.tables.get(name)
        if table is None or "rate" not in table:
            return table
        return table.assign(condition=list(map(condition_name, table["mechanism"], table["rate"])))

    def add(name: str, words: dict[str, str], cells: dict[str, Write]) -> None:
        if (table := rows(name)) is not None:
            found[name] = view(name, table, words, cells)

    if (table := rows("strategy_summary")) is not None:
        several = {"Cohort": "cohort"} if table["cohort"].nunique() > 1 else {}
        add("strategy_summary", several | strategy, _summary_cells(table, decimals(design.metric)))
    for metric in design.change_metrics:
        if (table := rows("changes")) is not None:
            cells = {"": _change(decimals(metric))}
            own = table[table["metric"] == metric].dropna(subset="median")
            found[f"changes_{metric}"] = across(
                "changes", in_order(own, *place.values()), place | strategy, "learner", cells
            )
        if (table := rows("posterior")) is not None:
            words, own = cohort | {"Learner": "learner"} | strategy, table[table["metric"] == metric]
            found[f"posterior_{metric}"] = view("posterior", own, words, _posterior_cells(decimals(metric)))
    if (table := rows("imputation_accuracy")) is not None:
        own = held_out(table).assign(kind=table["kind"].map(KINDS).str.capitalize())
        found["imputation_accuracy"] = across("imputation_accuracy", own, place | strategy, "kind", {"": _quartiles(2)})
    errors = {"RMSE": number("rmse", 4), "MAE": number("mae", 4), "R\N{SUPERSCRIPT TWO}": number("r2")}
    add(
        "imputers",
        place | strategy,
        errors | {"Seconds": _seconds("seconds"), "Cells": lambda row: f"{row['cells']:,}"},
    )
    paired = {"Mean difference (95% interval)": interval("difference", "low", "high")}
    paired |= {"Splits with lower RMSE": lambda row: f"{row['share_lower']:.0%}"}
    add("imputers_paired", place | {"Against": "against"}, paired | _corrected_cells(4))
    sides = {"Kept together": number("together", 4), "Duplicates apart": number("apart", 4)}
    learner = {"Learner": "learner"} if design.arms else {}
    words = {"Cohort": "cohort", "Measure": "measure"} | learner | {"Condition": "condition"} | strategy
    add("duplicates", words, sides | {"Difference": number("difference", 4)})
    chosen = {"Chosen": lambda row: f"{row['share_chosen']:.0%}", "Validation error": number("error")}
    add(
        "chosen_learners",
        cohort | {"Arm": "arm"} | strategy | {"Learner": "learner"},
        chosen | {"Trials": number("evaluations", 1)},
    )
    column = {"Column": "column"}
    add(
        "screened", cohort | column, {"Splits that dropped it": _share("share_of_splits"), "Missing": _share("missing")}
    )
    ranks = {"Selected": _share("share_selected"), "Median rank": number("median_rank", 1)}
    add("selected", cohort | {"Top": "features"} | column, ranks | {"Mean importance": number("importance")})
    return found


def _summary_cells(table: pd.DataFrame, places: int) -> dict[str, Write]:
    cells = {"Mean change": number("difference", places), _CORRECTED: _corrected(places), _CHANCE: _chance}
    for kind, name in KINDS.items():
        if table[f"{kind}_accuracy"].notna().any():
            cells[f"Accuracy, {name}"] = number(f"{kind}_accuracy", 2)
    if "imputer_seconds" in table:
        cells |= {"Seconds to impute": _seconds("imputer_seconds"), "Seconds to learn": _seconds("learner_seconds")}
    return cells


def _posterior_cells(places: int) -> dict[str, Write]:
    posterior = {"Posterior mean (95% interval)": interval("mean", "low", "high", decimals=places), _CHANCE: _chance}
    return posterior | _corrected_cells(places)


def _corrected_cells(places: int) -> dict[str, Write]:
    return {
        _CORRECTED: _corrected(places),
        "Its Holm p": lambda row: p_value(row["corrected_p_holm"]),
        "Verdict": lambda row: row["verdict"],
    }


def _corrected(places: int) -> Write:
    def write(row: Row) -> str:
        low, high = row["corrected_low"], row["corrected_high"]
        return "" if pd.isna(low) else f"{fixed(low, places)} to {fixed(high, places)}"

    return write


def _chance(row: Row) -> str:
    return "" if pd.isna(row["probability_better"]) else chance(row["probability_better"])


def _quartiles(places: int) -> Write:
    return lambda row: "{} ({}, {})".format(*(fixed(row[key], places) for key in ("median", "q1", "q3")))


def _change(places: int) -> Write:
    def write(row: Row) -> str:
        if not row["is_change"]:
            return f"{fixed(row['median'], places)} (reference)"
        return "+" * (round(row["median"], places) > 0) + _quartiles(places)(row)

    return write


def _share(key: str) -> Write:
    return lambda row: percent(row[key])


def _seconds(key: str) -> Write:
    return lambda row: "<0.01" if row[key] < 0.01 else fixed(row[key], 2)
