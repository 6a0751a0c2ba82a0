"""Where a cohort's gaps are: by column, by outcome and by pattern."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.audit.result import Audit
from gapfit.audit.small_table import Table
from gapfit.audit.strength import gap_shares
from gapfit.data.schema import Schema
from gapfit.stats.little import LittleTest, little_test

_MOST_PATTERNS = 12
_CAVEAT = "It cannot tell missing at random from missing not at random."


@dataclass(frozen=True, eq=False)
class Missingness:
    """Tidy tables of the predictors' gaps. Codes that are still questioned do not count as gaps."""

    by_column: Table
    """`column`, `missing`, `share`, `share_events`, `share_non_events` (as `gap_shares` gives); most gaps first."""
    patterns: Table
    """`columns` (a tuple of those missing together; empty for complete rows), `rows`, `share`."""
    other_patterns: int
    """How many rarer patterns `patterns` leaves out."""
    other_rows: int
    """How many rows have those rarer patterns."""
    rows: int
    complete_rows: int
    little: LittleTest
    little_left_out: list[Hashable]
    """Predictors that a computed test did not use: unordered categories, and those it cannot estimate."""

    @property
    def little_summary(self) -> str:
        """Little's test in a few sentences, with what it cannot show."""
        test = self.little
        if test.p is None:
            return f"Little's test was not computed: {test.reason}."
        p = "p < 0.001" if test.p < 0.001 else f"p = {test.p:.3f}"
        reading = (
            "The gaps are probably not completely at random."
            if test.p < 0.05
            else "It finds no evidence that the gaps depend on observed values, which is no proof."
        )
        figures = f"chi-square {test.statistic:,.1f} on {test.df:,} degrees of freedom, {p}"
        return f"Little's test, on {len(test.used)} columns: {figures}. {reading} {_CAVEAT}"


def profile_missingness(audit: Audit, schema: Schema, coded: np.ndarray) -> Missingness:
    """Describe the gaps in an audited cohort. `coded` are its predictors, with questioned codes as gaps."""
    names = pd.Series(list(audit.predictors.columns), dtype=object)
    gaps = audit.predictors.isna().to_numpy(bool)
    by_column = pd.DataFrame({"column": names, "missing": gaps.sum(axis=0), "share": gaps.mean(axis=0)})
    shares = [(np.nan, np.nan) if audit.outcome is None else gap_shares(each, audit.outcome) for each in gaps.T]
    by_column[["share_events", "share_non_events"]] = np.array(shares)

    _, first, counts = np.unique(np.packbits(gaps, axis=1), axis=0, return_index=True, return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    patterns = pd.DataFrame(
        {
            "columns": [tuple(names[gaps[row]]) for row in first[commonest]],
            "rows": counts[commonest],
            "share": counts[commonest] / len(gaps),
        }
    )
    little, left_out = _little(schema, coded, audit.groups)
    return Missingness(
        by_column=by_column.sort_values("missing", ascending=False, kind="stable", ignore_index=True),
        patterns=patterns,
        other_patterns=len(counts) - len(commonest),
        other_rows=len(gaps) - int(counts[commonest].sum()),
        rows=len(gaps),
        complete_rows=int((~gaps.any(axis=1)).sum()),
        little=little,
        little_left_out=left_out,
    )


def _little(schema: Schema, coded: np.ndarray, patients: np.ndarray) -> tuple[LittleTest, list[Hashable]]:
    """The test on each patient's first row, as it assumes independent rows."""
    # The codes of an unordered category have no mean; made constant, the column is passed over.
    test = little_test(coded[np.unique(patients, return_index=True)[1]] * ~schema.layout.nominal)
    return test, [name for j, name in enumerate(schema.names) if test.used and j not in test.used]
