"""The audit and the pattern of gaps, with nothing fitted."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.api.inputs import audit_data, locate
from gapfit.api.results import write_summary
from gapfit.audit import Finding, Overview, Question
from gapfit.report import write_profile_report
from gapfit.study.folder import free_folder, locked, obstacle, refuse_overwriting

_FOLLOW_UP = ("horizon", "censored", "competing", "median_follow_up")


@dataclass(frozen=True, eq=False)
class Profile:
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

    def save(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the report with its tables and figures, by default into a new folder; return the folder."""
        folder = free_folder(f"{self.name}-profile", None) if out is None else Path(out)
        refuse_overwriting(folder, self.inputs)
        overview, little = self.overview, self.overview.missingness.little
        with locked(folder, lambda: obstacle(folder, None)):
            summary = {
                "kind": "profile",
                "rows": overview.n_rows,
                "patients": overview.patients,
                "events": overview.events,
                **{name: getattr(overview, name) for name in _FOLLOW_UP if overview.horizon is not None},
                "complete_rows": overview.missingness.complete_rows,
                "little": {"statistic": little.statistic, "df": little.df, "p": little.p},
                "findings": [finding.message for finding in self.findings],
                "questions": [question.message for question in self.questions],
            }
            write_summary(folder, summary)
            write_profile_report(folder, overview, self.name)
        return folder


def profile(data: Any, outcome: Any = None, *, out: str | os.PathLike[str] | None = None, **options: Any) -> Profile:
    """Audit a table or file and describe its gaps. It takes `compare`'s cohort options, and never stops to ask."""
    name, path, _ = locate(data)
    result = Profile(name, Overview.of(audit_data(data, {"outcome": outcome, **options})), [Path(path)] if path else [])
    if out is not None:
        result.save(out)
    return result
