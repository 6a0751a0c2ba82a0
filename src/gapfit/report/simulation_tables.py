"""Which rows and columns of a simulation's tables the page shows, and how each cell is written."""

import math
from typing import NamedTuple

import pandas as pd

from gapfit.analysis.printed import fixed, p_value, percent
from gapfit.analysis.simulation.catalogue import SimulationAnalysis
from gapfit.analysis.simulation.phrases import condition_name
from gapfit.errors import counted
from gapfit.metrics import METRICS
from gapfit.report.multiples import Row, grouped
from gapfit.report.views import Shown, Write, interval, number, without_repeats

_TIMES = " \N{MULTIPLICATION SIGN} "


class View(NamedTuple):
    table: str
    words: str
    """The columns that name a row, with spaces between."""
    numbers: str
    """Keys of `_CELLS`. "metrics" is a column for each key metric, and "terms" one for each ANOVA term."""
    every_metric: bool = False
    """Keep the rows of all key metrics, not only the study's."""


_TEST = "repeats difference p_holm p_equivalence_holm verdict"
_FRIEDMAN = "repeats first statistic p p_holm"
_ANOVA = "repeats f df epsilon p_uncorrected p p_holm partial_eta2"
VIEWS = {
    "cohorts": View(
        "cohorts", "cohort outcome", "patients rows events predictors events_per_predictor test incomplete_rows"
    ),
    "tables": View("cohorts", "cohort", "patients rows predictors incomplete_rows"),
    "predictors": View("predictors", "cohort column kind", "observed typical"),
    "arms": View("arms", "arm cohorts mechanisms rates strategies learners", "records"),
    "reference": View("reference", "cohort learner", "metrics"),
    "strategy_means": View("strategy_means", "cohort learner strategy", "metrics"),
    "arm_means": View("strategy_means", "arm cohort learner strategy", "conditions metrics"),
    "friedman_overall": View("friedman_overall", "cohort learner", _FRIEDMAN),
    "friedman": View("friedman", "cohort learner condition", f"{_FRIEDMAN} p_holm_study"),
    "paired": View("paired", "cohort learner against", _TEST),
    "paired_all": View("paired", "cohort learner against scale", "repeats difference p_holm verdict", True),
    "anova_learners": View("anova_learners", "cohort term", _ANOVA),
    "learner_contrasts": View(
        "learner_contrasts", "cohort learner against", "repeats median_interval p p_holm verdict"
    ),
    "anova_terms": View("anova", "cohort learner", "terms"),
    "anova": View("anova", "cohort learner term", _ANOVA),
    "decomposition_means": View("decomposition_means", "cohort learner strategy", "conditions metrics"),
    "decomposition": View("decomposition", "cohort learner against", "repeats median_interval p p_holm verdict"),
    "decomposition_friedman": View("decomposition_friedman", "cohort learner condition", _FRIEDMAN),
    "pooled_order": View("pooled_order", "cohort learner", "per_repeat pooled rho same_best"),
    "transfer_summary": View(
        "transfer_summary", "cohort other learner", "mean_rho lowest highest same_best conditions"
    ),
    "detectable": View(
        "detectable", "cohort learner pairs_of", "median largest largest_observed exceeding comparisons"
    ),
    "indicator": View("indicator", "cohort learner strategy", _TEST),
    "leak_means": View("leak_means", "cohort learner strategy condition columns", "metrics"),
    "complete_cases": View(
        "complete_cases", "cohort strategy learner condition", "train_kept test_kept ok untrainable unscorable score"
    ),
    "other_mechanisms": View(
        "other_mechanisms", "cohort learner mechanism", "rho same_best same_rates repeats first p_holm"
    ),
    "grid_means": View("grid_means", "arm cohort learner strategy settings", "metrics"),
    "grid_tests": View(
        "grid_tests", "arm cohort learner strategy settings scale", "repeats difference p_holm verdict", True
    ),
    "shap_means": View("shap_means", "cohort learner strategy", "repeats correlation"),
    "achieved_rates": View("achieved_rates", "cohort condition", "repeats achieved"),
    "timings": View("timings", "cohort learner strategy condition", "training_seconds test_seconds learner_seconds"),
    "failures": View("failures", "cohort learner strategy condition status reason", "count"),
}


def _spread(row: Row) -> str:
    return fixed(row["mean"]) + ("" if math.isnan(row["sd"]) else f" \N{PLUS-MINUS SIGN} {fixed(row['sd'])}")


def _typical(row: Row) -> str:
    if isinstance(row["level"], str):
        return f"{row['level']} ({percent(row['share'])})"
    mean, sd = (f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:,.5g}" for value in (row["mean"], row["sd"]))
    return f"{mean} \N{PLUS-MINUS SIGN} {sd}"


def _p(key: str) -> Write:
    return lambda row: p_value(row[key])


_CELLS: dict[str, tuple[str, Write]] = {
    "condition": ("Condition", lambda row: condition_name(row["mechanism"], row["rate"])),
    "term": ("Effect", lambda row: row["term"].replace(":", _TIMES)),
    "events": ("Events (risk)", lambda row: f"{row['events']:,} ({percent(row['event_rate'])})"),
    "events_per_predictor": ("Training events per predictor", number("events_per_predictor", 1)),
    "test": ("Test rows (events)", lambda row: f"{row['test_rows']:,} ({row['test_events']:,})"),
    "typical": ("Mean and SD, or commonest level", _typical),
    "difference": ("Mean difference (95% interval)", interval("difference", "low", "high")),
    "median_interval": ("Median difference (95% interval)", interval("median", "median_low", "median_high")),
    "p": ("p", _p("p")),
    "p_holm": ("Holm p", _p("p_holm")),
    "p_holm_study": ("Holm p, whole study", _p("p_holm_study")),
    "p_equivalence_holm": ("Holm p of equivalence", _p("p_equivalence_holm")),
    "p_uncorrected": ("p if spherical", _p("p_uncorrected")),
    "first": ("Ranked first", lambda row: row["first"]),
    "statistic": ("Chi-square (df)", lambda row: f"{fixed(row['statistic'], 1)} ({row['df']})"),
    "reason": ("First reason", lambda row: row["reason"]),
    "f": ("F", number("f", 2)),
    "df": ("df", lambda row: f"{row['df1']}, {row['df2']}"),
    "epsilon": ("Epsilon", number("epsilon", 2)),
    "partial_eta2": ("Partial \N{GREEK SMALL LETTER ETA}\N{SUPERSCRIPT TWO}", number("partial_eta2", 2)),
    "per_repeat": ("AUROC, mean of repeats", number("per_repeat", 3)),
    "pooled": ("AUROC, pooled", number("pooled", 3)),
    "rho": ("Rank correlation", number("rho", 2)),
    "mean_rho": ("Mean rank correlation", number("mean_rho", 2)),
    "lowest": ("Lowest", number("lowest", 2)),
    "highest": ("Highest", number("highest", 2)),
    "median": ("Median detectable", number("median", 4)),
    "largest": ("Largest detectable", number("largest", 4)),
    "largest_observed": ("Largest observed", number("largest_observed", 4)),
    "train_kept": ("Training rows left", lambda row: f"{row['train_complete']:,.0f} of {row['train_rows']:,.0f}"),
    "test_kept": ("Test rows left", lambda row: f"{row['test_complete']:,.0f} of {row['test_rows']:,.0f}"),
    "ok": ("Scored", lambda row: f"{row['ok']} of {row['splits']}"),
    "score": ("Score (repeats)", lambda row: f"{_spread(row)} ({row['repeats']})"),
    "correlation": ("Rank correlation", _spread),
    "training_seconds": ("Imputing the training rows", number("training_seconds", 3)),
    "test_seconds": ("Imputing the test rows", number("test_seconds", 3)),
    "learner_seconds": ("Learning and predicting", number("learner_seconds", 3)),
    "achieved": ("Share hidden", _spread),
}


def _cell(key: str, row: Row) -> str:
    if key in _CELLS:
        return _CELLS[key][1](row)
    value = row[key]
    return (
        ("yes" if value else "no") if isinstance(value, bool) else counted(value) if isinstance(value, int) else value
    )


def _rows(name: str, table: pd.DataFrame, analysis: SimulationAnalysis) -> pd.DataFrame:
    view, design = VIEWS[name], analysis.design
    if "metric" in table:
        wanted = _metrics(analysis) if view.every_metric or "metrics" in view.numbers else [design.metric]
        table = table[table["metric"].isin(wanted)]
    if view.table == "strategy_means":
        table = table[(table["arm"] == design.main) == (name == "strategy_means")]
    if name == "failures":
        keys = [key for key in table if key not in ("repeat", "fold", "reason")]
        table = table.groupby(keys, sort=False).agg(reason=("reason", "first"), count=("reason", "size")).reset_index()
    return table


def _metrics(analysis: SimulationAnalysis) -> list[str]:
    design = analysis.design
    return [name for name in design.metrics if name in (*design.key_metrics, "auprc")]


def show(name: str, analysis: SimulationAnalysis) -> Shown | None:
    """A view as text, or None if the study has no rows for it."""
    view = VIEWS[name]
    if view.table not in analysis.tables:
        return None
    words, numbers = view.words.split(), view.numbers.split()
    across = {"metrics": "metric", "terms": "term"}.get(numbers[-1])
    keys = [*words, *(numbers[:-1] if across else numbers)]
    rows = _rows(name, analysis.tables[view.table], analysis).to_dict("records")
    headings = [_CELLS[key][0] if key in _CELLS else key.replace("_", " ").capitalize() for key in keys]
    lines = [[_cell(key, row) for key in keys] for row in rows]
    if across:
        levels = [level for (level,) in grouped(rows, across)]
        headings += [METRICS[level].label if across == "metric" else level.replace(":", _TIMES) for level in levels]
        wide: dict[tuple[str, ...], dict[str, str]] = {}
        for line, row in zip(lines, rows, strict=True):
            text = _spread(row) if across == "metric" else f"{fixed(row['f'], 1)} ({p_value(row['p_holm'])})"
            fewer = f" [{row['repeats']}]" * (row["repeats"] < analysis.design.repeats)
            wide.setdefault(tuple(line), {})[row[across]] = text + fewer
        lines = [[*line, *(cells.get(level, "") for level in levels)] for line, cells in wide.items()]
    return Shown(view.table, headings, len(words), without_repeats(lines, len(words) - 1)) if lines else None
