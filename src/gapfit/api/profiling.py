"""The audit and the pattern of gaps, with nothing fitted."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.analysis.manuscript.size import CohortSize, cohort_size
from gapfit.analysis.manuscript.table_one import table_one
from gapfit.api.display import Displayed, Shown
from gapfit.api.folders import Folder, report_folder, write_summary
from gapfit.api.inputs import locate
from gapfit.audit import Finding, Question
from gapfit.audit.overview import Overview
from gapfit.errors import counted
from gapfit.report.cohort import cohort_drawings, write_profile_report
from gapfit.report.page import Drawings
from gapfit.report.site_audit import site_tables
from gapfit.threads import one_blas_thread

_KIND = "profile"
_FOLLOW_UP = ("horizon", "censored", "competing", "median_follow_up")


@dataclass(frozen=True, eq=False)
class Profile(Displayed):
    """What `profile` found."""

    name: str
    overview: Overview
    inputs: list[Path]

    @property
    def findings(self) -> list[Finding]:
        return self.overview.findings

    @property
    def questions(self) -> list[Question]:
        """What `compare` would stop to ask."""
        return self.overview.questions

    @property
    def missing(self) -> pd.DataFrame:
        """Each predictor's gaps, in all and by outcome."""
        return self.overview.missingness.by_column

    @property
    def table_1(self) -> pd.DataFrame:
        """Each predictor and its missing values, overall and by outcome, as a paper prints them."""
        return table_one(self.overview)

    @property
    def size(self) -> CohortSize | None:
        """Events per parameter and Riley's criteria; None without an outcome."""
        return cohort_size(self.overview)

    def _shown(self) -> Shown:
        lead = f"{self.name}: the audit has {counted(len(self.questions), 'question')}."
        asked = [f"{each.message} Suggested: {each.answer}" for each in self.questions]
        found = [each.message for each in self.findings] + (
            [f"Big enough? {size.answer}"] if (size := self.size) else []
        )
        return Shown(
            [lead, *asked, *found], {"Missing values": self.missing.query("missing > 0"), "Table 1": self.table_1}
        )

    def _drawings(self) -> Drawings:
        return cohort_drawings(self.overview)

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        overview, little = self.overview, self.overview.missingness.little
        return {
            "kind": _KIND,
            "rows": overview.n_rows,
            "patients": overview.patients,
            "events": overview.events,
            **{name: getattr(overview, name) for name in _FOLLOW_UP if overview.horizon is not None},
            "complete_rows": overview.missingness.complete_rows,
            "little": {"statistic": little.statistic, "df": little.df, "p": little.p},
            "findings": [finding.message for finding in self.findings],
            "questions": [question.message for question in self.questions],
            **{name: table.to_dict("records") for name, table in site_tables(overview.by_site).items()},
        }

    def save(self, out: Folder = None) -> Path:
        """Write the report with its tables and figures, by default into a new folder; return the folder."""
        with report_folder(out, self.name, _KIND, self.inputs) as folder:
            write_summary(folder, self.summary)
            write_profile_report(folder, self.overview, self.name)
        return folder


@one_blas_thread()
def profile(data: Any, outcome: Any = None, *, out: Folder = None, **options: Any) -> Profile:
    """Audit a table or file and describe its gaps. It takes `compare`'s cohort options, and never stops to ask."""
    table = locate(data)
    result = Profile(table.name, Overview.of(table.audit({"outcome": outcome, **options})), table.files)
    if out is not None:
        result.save(out)
    return result
