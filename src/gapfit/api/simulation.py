"""The result of a simulation study."""

from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.analysis.simulation.catalogue import SimulationAnalysis, analyse_simulation
from gapfit.api.display import Displayed, Shown
from gapfit.api.results import Result
from gapfit.report.page import Drawings
from gapfit.report.simulation import simulation_drawings, write_simulation_report


class Simulation(Result, Displayed):
    """A simulation study's records, analyses and findings."""

    @cached_property
    def analysis(self) -> SimulationAnalysis:
        return analyse_simulation(self.stored)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of the analyses that the design supports, under the names of their files in tables/."""
        return self.analysis.tables

    @property
    def findings(self) -> list[str]:
        """Every sentence that the analyses made, and last what the repeats cannot show."""
        return [*(finding.text for finding in self.analysis.findings), self.analysis.caution]

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "kind": "simulation",
            "records": len(self.records),
            "statuses": self.records["status"].value_counts().to_dict(),
            "findings": self.findings,
            "versions": self.stored.manifest.versions,
        }

    def _write_report(self, folder: Path) -> None:
        write_simulation_report(folder, self.analysis)

    def _shown(self) -> Shown:
        analysis = self.analysis
        names = ("imputers", "strategy_summary", "strategy_means")
        main = {name: self.tables[name] for name in names if name in self.tables}
        return Shown([analysis.title, *str(self).splitlines()], main or dict(list(self.tables.items())[:1]))

    def _drawings(self) -> Drawings:
        return simulation_drawings(self.analysis)

    def __str__(self) -> str:
        return "\n".join([*(finding.text for finding in self.analysis.headlines), self.analysis.caution])
