"""The profile report, whose tables and figures the comparison report includes too."""

import os
from functools import partial
from pathlib import Path

import pandas as pd

from gapfit.analysis.manuscript.size import CohortSize, cohort_size
from gapfit.analysis.manuscript.table_one import table_one
from gapfit.audit.overview import Overview
from gapfit.report import cohort_figures as draw
from gapfit.report.page import MOST_ROWS, Drawings, write_report
from gapfit.report.site_audit import site_drawings, site_tables


def write_profile_report(folder: str | os.PathLike[str], audit: Overview, cohort: str) -> Path:
    """Write report.html, tables/ and figures/ about a cohort's gaps and its audit; return the page's path."""
    size = cohort_size(audit)
    return write_report(
        folder,
        "profile.html",
        cohort_tables(audit) | size_tables(size),
        cohort_drawings(audit),
        audit=audit,
        missingness=audit.missingness,
        cohort=cohort,
        size=size,
    )


def size_tables(size: CohortSize | None) -> dict[str, pd.DataFrame]:
    if size is None:
        return {}
    facts = {name: getattr(size, name) for name in ("patients", "parameters", "events_per_parameter")}
    return {"sample_size": size.table.assign(**facts)}


def cohort_tables(audit: Overview) -> dict[str, pd.DataFrame]:
    missingness = audit.missingness
    patterns, little = missingness.patterns, missingness.little
    return {
        "findings": pd.DataFrame(
            [(each.kind, each.column, each.message) for each in audit.findings],
            columns=["kind", "column", "message"],
            dtype=object,
        ),
        "questions": pd.DataFrame(
            [(each.kind, each.column, each.message, each.answer) for each in audit.questions],
            columns=["kind", "column", "message", "suggested_answer"],
            dtype=object,
        ),
        "missing_by_column": missingness.by_column,
        "missing_patterns": patterns.assign(columns=["; ".join(map(str, names)) for names in patterns["columns"]]),
        "little_test": pd.DataFrame(
            [(little.statistic, little.df, little.p, little.reason)],
            columns=["statistic", "df", "p_value", "not_computed_because"],
        ),
        "strengths": audit.strengths,
        "table_1": table_one(audit),
        **_status_tables(audit),
        **site_tables(audit.by_site),
    }


def _status_tables(audit: Overview) -> dict[str, pd.DataFrame]:
    """The tables that `tables` of by_status.html shows."""
    if audit.by_status is None:
        return {}
    return {
        "rows_by_status": audit.by_status.groups,
        "characteristics_by_status": audit.by_status.characteristics,
        "missing_by_status": audit.by_status.missing,
    }


def cohort_drawings(audit: Overview) -> Drawings:
    missingness = audit.missingness
    with_gaps = missingness.by_column[missingness.by_column["missing"] > 0]
    worst, strongest = with_gaps.head(MOST_ROWS), audit.strengths.head(MOST_ROWS)
    in_patterns = {name for pattern in missingness.patterns["columns"] for name in pattern}
    columns = [name for name in with_gaps["column"] if name in in_patterns]
    upset = partial(draw.missing_patterns, missingness.patterns, columns[:MOST_ROWS], len(columns) > MOST_ROWS)
    by_outcome = worst["share_events"].notna().any()
    measured = strongest[["auroc_values", "auroc_missingness"]].notna().to_numpy().any()
    return {
        "missing_by_column": partial(draw.missing_by_column, worst) if len(worst) else None,
        "missing_by_outcome": partial(draw.missing_by_outcome, worst) if by_outcome else None,
        "missing_patterns": upset if columns else None,
        "strengths": partial(draw.strengths, strongest) if measured else None,
        **site_drawings(audit.by_site),
    }
