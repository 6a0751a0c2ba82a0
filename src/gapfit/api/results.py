"""What a finished study hands back, and how it becomes a folder."""

import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.analysis import ComparisonAnalysis, Verdict, analyse_comparison
from gapfit.api.progress import log
from gapfit.data.writing import write_atomically, write_csv
from gapfit.errors import InputError
from gapfit.model import RiskModel, load
from gapfit.report import RunFacts, write_comparison_report
from gapfit.study.folder import locked, obstacle, refuse_overwriting
from gapfit.study.held_out import gather_held_out
from gapfit.study.manifest import FORMAT_VERSION, MANIFEST
from gapfit.study.store import Store, Stored


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    """Write summary.json as strict JSON, in which an undefined number is null."""
    loose = json.dumps({"format_version": FORMAT_VERSION, **summary})
    strict = json.loads(loose, parse_constant=lambda _: None)
    write_atomically(folder / "summary.json", json.dumps(strict, indent=2, ensure_ascii=False).encode())


class Result:
    """A study's stored predictions, with what its kind of study makes of them."""

    def __init__(self, stored: Stored) -> None:
        self.stored = stored
        self.study = stored.study
        self.records: pd.DataFrame = stored.records
        """A row per evaluation, as in records.csv."""
        self.folder: Path | None = stored.store.folder and stored.store.folder.parent
        """Where it was last written."""

    @property
    def failures(self) -> pd.DataFrame:
        """The evaluations that gave no risks, each with its reason."""
        return self.stored.probes.get("failures", pd.DataFrame(columns=["strategy", "learner", "reason"]))

    @property
    def summary(self) -> dict[str, Any]:
        """What summary.json holds."""
        raise NotImplementedError

    def save(self, out: str | os.PathLike[str]) -> Path:
        """Write the report, tables, figures and predictions into a folder that holds no other study."""
        folder, manifest = Path(out), self.stored.manifest
        refuse_overwriting(folder, self.study.data_files)
        with locked(folder, lambda: obstacle(folder, manifest)):
            manifest.write(folder)
            copy = Store(folder / MANIFEST.parent)
            for name in manifest.tasks:
                copy.put(self.stored.task(name))
            self.write_outputs(folder)
        return folder

    def write_outputs(self, folder: Path) -> None:
        """Write all that follows from the predictions. The caller holds the folder."""
        write_csv(self.records, folder / "records.csv")
        self._write_report(folder)
        write_summary(folder, self.summary)
        self.folder = folder

    def _write_report(self, folder: Path) -> None:
        raise NotImplementedError


class Comparison(Result):
    """Which strategy and learner to use, how sure that is, and the model."""

    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self.overview = stored.manifest.cohorts[0].overview
        self.store_rows = False
        """Consent to save a model that keeps patients' rows."""
        self.refitted: RiskModel | None = None

    @cached_property
    def analysis(self) -> ComparisonAnalysis:
        held_out = gather_held_out(self.stored)
        if not held_out.candidates:
            raise InputError(f"Every candidate failed. The first reason: {self.failures['reason'].iloc[0]}")
        return analyse_comparison(held_out, self.study.seed)

    @property
    def verdict(self) -> Verdict:
        return self.analysis.verdict

    @property
    def ranking(self) -> pd.DataFrame:
        """The candidates from the lowest Brier score, with their paired differences from the recommended one."""
        return self.analysis.ranking

    @property
    def performance(self) -> pd.DataFrame:
        """The recommended candidate's metrics and 95% intervals, corrected for having been picked."""
        return self.analysis.performance

    @cached_property
    def model(self) -> RiskModel:
        """The recommended candidate, refitted on all rows."""
        return self.refitted or load(Path(self.folder or "", "model.gapfit"))

    @property
    def summary(self) -> dict[str, Any]:
        verdict, overview = self.verdict, self.overview
        performance = self.performance.set_index("metric")[["estimate", "low", "high"]]
        return {
            "kind": "comparison",
            "rows": overview.n_rows,
            "patients": overview.patients,
            "events": overview.events,
            "recommended": {"strategy": verdict.strategy, "learner": verdict.learner},
            "useful": verdict.useful,
            "verdict": " ".join(verdict.sentences),
            "performance": performance.to_dict("index"),
            "ranking": self.ranking.to_dict("records"),
            "failed": self._failed().to_dict("records"),
            "findings": [
                *verdict.sentences,
                *self.analysis.contrast_sentences,
                *(finding.message for finding in overview.findings),
            ],
            "versions": self.stored.manifest.versions,
        }

    def _failed(self) -> pd.DataFrame:
        return self.failures[["strategy", "learner", "reason"]].drop_duplicates(["strategy", "learner"])

    def _write_report(self, folder: Path) -> None:
        manifest, splits = self.stored.manifest, self.study.splits
        name, seed = self.study.cohorts[0].name, self.study.seed
        run = RunFacts(name, splits.folds, splits.repeats, seed, self._failed(), manifest.glossary, manifest.versions)
        write_comparison_report(folder, self.overview, self.analysis, run, manifest.rule)

    def write_outputs(self, folder: Path) -> None:
        path, stored = folder / "model.gapfit", self.folder and self.folder / "model.gapfit"
        if self.refitted is None:
            if stored and stored != path and stored.exists():
                write_atomically(path, stored.read_bytes())
        elif self.store_rows or not self.refitted.holds_rows:
            self.refitted.save(path, store_rows=self.store_rows)
        else:
            # One from a run with fewer repeats would pass for this recommendation.
            path.unlink(missing_ok=True)
            log.warning(
                "The recommended model keeps the training patients' rows, so it was not saved. To save it, "
                "run again with --store-rows (in Python, result.model.save(path, store_rows=True))."
            )
        super().write_outputs(folder)

    def __str__(self) -> str:
        return str(self.verdict)
