"""The result of a simulation study."""

from pathlib import Path
from typing import Any

from gapfit.api.results import Result


class Simulation(Result):
    """A simulation study's records, analyses and findings."""

    @property
    def summary(self) -> dict[str, Any]:
        return {"kind": "simulation", "records": len(self.records), "versions": self.stored.manifest.versions}

    def _write_report(self, folder: Path) -> None:
        pass
