"""The report of a comparison."""

import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from gapfit.analysis.comparison.assembly import ComparisonAnalysis
from gapfit.analysis.comparison.choice import MARGIN
from gapfit.analysis.comparison.refits import NO_REFITS, RefitAnalysis
from gapfit.analysis.comparison.subgroups import MARGINS
from gapfit.analysis.manuscript.assembly import Manuscript
from gapfit.audit.overview import Overview
from gapfit.metrics import METRICS
from gapfit.report import comparison_figures as draw
from gapfit.report.cohort import cohort_drawings, cohort_tables
from gapfit.report.groups import group_drawings
from gapfit.report.manuscript import manuscript_tables, write_manuscript
from gapfit.report.page import Drawings, write_report
from gapfit.report.refits import refit_drawings
from gapfit.report.tree import draw_tree, tree_sentences


@dataclass(frozen=True, eq=False)
class RunFacts:
    """What a report says about how the comparison was run."""

    cohort: str
    """Shown as the report's title, so a file's name rather than its whole path."""
    folds: int
    repeats: int
    seed: int
    failures: pd.DataFrame
    """`strategy`, `learner`, `reason` of each candidate that failed. Reasons are printed as they are."""
    glossary: dict[str, str]
    """A plain line about each strategy and learner, by name."""
    versions: dict[str, str]


def write_comparison_report(
    folder: str | os.PathLike[str],
    audit: Overview,
    analysis: ComparisonAnalysis,
    run: RunFacts,
    rule: pd.DataFrame | None = None,
    manuscript: Manuscript | None = None,
    refits: RefitAnalysis = NO_REFITS,
) -> Path:
    """Write report.html, tables/ and figures/ about a comparison; return the page's path."""
    failures = run.failures.reindex(columns=["strategy", "learner", "reason"])
    if manuscript:
        write_manuscript(Path(folder), manuscript)
    tables = {**analysis.tables(), "failures": failures, **cohort_tables(audit), **manuscript_tables(manuscript)}
    return write_report(
        folder,
        "comparison.html",
        tables | refits.tables() | ({} if rule is None else {"rule": rule}),
        comparison_drawings(audit, analysis, rule, refits),
        audit=audit,
        missingness=audit.missingness,
        cohort=run.cohort,
        run=run,
        manuscript=manuscript,
        size=manuscript and manuscript.size,
        verdict=analysis.verdict,
        sites=analysis.sites,
        subgroups=analysis.subgroups,
        gap_margins=MARGINS,
        refits=refits,
        horizon=analysis.horizon,
        weighted_by_risk=analysis.weighted_by_risk,
        contrast_sentences=analysis.contrast_sentences,
        metrics=METRICS,
        margin=MARGIN,
        rule_sentences=[] if rule is None else tree_sentences(rule),
    )


def comparison_drawings(
    audit: Overview, analysis: ComparisonAnalysis, rule: pd.DataFrame | None, refits: RefitAnalysis
) -> Drawings:
    drawings = {
        "ranking": partial(draw.ranking, analysis.ranking) if len(analysis.ranking) > 1 else None,
        "contrasts": partial(draw.contrasts, analysis.contrasts) if len(analysis.contrasts) else None,
        "calibration": partial(draw.calibration, analysis.calibration_curve, analysis.calibration_bins),
        "roc": partial(draw.roc, analysis.roc) if len(analysis.roc) else None,
        "decision_curve": partial(draw.decision_curve, analysis.decision_curve),
        "risk_spread": partial(draw.risk_spread, analysis.risk_histogram),
        "rule": None if rule is None else partial(draw_tree, rule),
    }
    return {**drawings, **group_drawings(analysis), **refit_drawings(refits), **cohort_drawings(audit)}
