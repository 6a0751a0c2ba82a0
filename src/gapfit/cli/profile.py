"""`gapfit profile`."""

import textwrap
from typing import Annotated

from gapfit.cli import common as option


@option.takes_cohort
def profile(
    data: option.Data,
    outcome: Annotated[str | None, option.listed("COL", "The column to predict, to screen for leaks.")] = None,
    *,
    cohort: option.Cohort,
    out: option.Folder = None,
) -> None:
    """Audit a cohort and describe its gaps, fitting nothing."""
    from gapfit.api import profiling

    result = profiling.profile(data, outcome, **cohort)
    folder = result.save(out)
    overview, gaps = result.overview, result.missing[result.missing["missing"] > 0]
    events = "" if overview.events is None else f"{overview.events:,} events, "
    if overview.horizon is not None:
        events = (
            f"{overview.events:,} events by {overview.time_name} {overview.horizon:.10g} "
            f"({overview.censored:,} censored and {overview.competing:,} competing by then), "
        )
    print(
        f"{overview.n_rows:,} rows, {events}{len(overview.predictors):,} predictors; "
        f"{overview.missingness.complete_rows:,} rows have no gap.\n"
    )
    if len(gaps):
        table = gaps.dropna(axis=1, how="all").rename(
            columns={"share_events": "with event", "share_non_events": "without"}
        )
        print(table.to_string(index=False, float_format="{:.1%}".format), end="\n\n")
    if overview.by_site and len(by_site := overview.by_site.missing):
        shares = by_site.pivot_table("share", "column", "site", sort=False)
        shares = shares.rename_axis(index=None, columns="missing at")
        print(shares.to_string(float_format="{:.0%}".format, max_cols=8), end="\n\n")
    print(textwrap.fill(overview.missingness.little_summary, 80), end="\n\n")
    notes = [finding.message for finding in result.findings]
    questions = [f"{question.message} Suggested: {question.answer}" for question in result.questions]
    for title, lines in [("Findings", notes), ("Questions to answer before fitting", questions)]:
        if lines:
            print(f"{title}:", *lines, sep="\n  - ", end="\n\n")
    print(f"Report: {folder / 'report.html'}")
