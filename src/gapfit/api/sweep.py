"""The result of a sweep of stacks."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.analysis.sweep.assembly import SweepAnalysis, analyse_sweep
from gapfit.api.display import Displayed, Shown
from gapfit.api.results import Result
from gapfit.report.page import Drawings
from gapfit.report.sweep import sweep_drawings, write_sweep_report


class SweepResult(Result, Displayed):
    """Every stack's scores, and what the one chosen on the training rows is worth."""

    @cached_property
    def analysis(self) -> SweepAnalysis:
        return analyse_sweep(self.stored)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of the analyses, under the names of their files in tables/."""
        return self.analysis.tables

    @property
    def findings(self) -> list[str]:
        analysis = self.analysis
        found = [f"{verdict.panel}: {' '.join(verdict.sentences.values())}" for verdict in analysis.verdicts]
        return [f"{analysis.headline}.", *found, *analysis.cautions]

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "kind": "sweep",
            "records": len(self.records),
            "statuses": self.records["status"].value_counts().to_dict(),
            "stacks": len(self.tables["stacks"]),
            "metric": self.analysis.metrics[0],
            "contenders": self.tables["contenders"].to_dict("records"),
            "findings": self.findings,
            "versions": self.stored.manifest.versions,
        }

    def _write_report(self, folder: Path) -> None:
        write_sweep_report(folder, self.analysis)

    def _shown(self) -> Shown:
        return Shown(self.findings, {"Contenders": self.tables["contenders"]})

    def _drawings(self) -> Drawings:
        return sweep_drawings(self.analysis)

    def __str__(self) -> str:
        return "\n".join(self.findings)
