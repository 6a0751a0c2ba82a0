"""What a finished study hands back, and how it becomes a folder."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.analysis.comparison.assembly import ComparisonAnalysis, analyse_comparison
from gapfit.analysis.comparison.refits import NO_REFITS, RefitAnalysis, analyse_refits
from gapfit.analysis.comparison.sites import Sites
from gapfit.analysis.comparison.verdict import Verdict
from gapfit.analysis.manuscript.assembly import Manuscript, size_for_verdict, write_up
from gapfit.analysis.manuscript.facts import Facts
from gapfit.analysis.manuscript.size import CohortSize
from gapfit.api.display import Displayed, Shown
from gapfit.api.folders import write_summary
from gapfit.api.progress import log
from gapfit.data.writing import write_atomically, write_csv
from gapfit.errors import InputError
from gapfit.model import RiskModel, load
from gapfit.report.comparison import RunFacts, comparison_drawings, write_comparison_report
from gapfit.report.page import Drawings
from gapfit.report.site_audit import site_tables
from gapfit.study.folder import MANIFEST, locked, obstacle, refuse_overwriting
from gapfit.study.held_out import HeldOut, gather_held_out
from gapfit.study.second_stage import gather_refits
from gapfit.study.store import Store, Stored

_SUMMARISED = (
    *("sites", "new_site", "site_ranking", "missing_by_site", "leaks_by_site", "subgroups", "subgroup_gaps"),
    *("unmeasured", "heavier_missingness", "importance", "instability"),
)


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
            for name in [*manifest.tasks, *manifest.second_stage]:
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


class Comparison(Result, Displayed):
    """Which strategy and learner to use, how sure that is, and the model."""

    def __init__(self, stored: Stored) -> None:
        super().__init__(stored)
        self.overview = stored.manifest.cohorts[0].overview
        self.store_rows = False
        """Consent to save a model that keeps patients' rows."""
        self.refitted: RiskModel | None = None

    @cached_property
    def _cross_validated(self) -> HeldOut:
        return gather_held_out(self.stored)

    @cached_property
    def _sites(self) -> Sites | None:
        grouping, audit = self.stored.manifest.cohorts[0].sites, self.overview.by_site
        return Sites(grouping, audit, mixed=self._cross_validated) if grouping and audit else None

    @cached_property
    def _decisive(self) -> HeldOut:
        """The predictions that the recommendation rests on."""
        return gather_held_out(self.stored, by_site=True) if self._sites else self._cross_validated

    @cached_property
    def analysis(self) -> ComparisonAnalysis:
        if not self._cross_validated.candidates:
            raise InputError(f"Every candidate failed. The first reason: {self.failures['reason'].iloc[0]}")
        subgroups = self.stored.manifest.cohorts[0].subgroups
        return analyse_comparison(self._decisive, self.study.seed, self._sites, subgroups)

    @cached_property
    def refits(self) -> RefitAnalysis:
        """The recommended candidate with values withheld, and refitted on other samples."""
        held_out, names = self._cross_validated, (self.verdict.strategy, self.verdict.learner)
        (chosen,) = (each for each in held_out.candidates if (each.strategy, each.learner) == names)
        found = gather_refits(self.stored, chosen)
        return analyse_refits(held_out, chosen, found) if found else NO_REFITS

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables of the comparison and its sites, subgroups and refits, by their names in tables/."""
        return self.analysis.tables() | self.refits.tables() | site_tables(self.overview.by_site)

    @property
    def sites(self) -> pd.DataFrame | None:
        """The recommended candidate's performance at each held-out site; None unless `site` was given."""
        return self.tables.get("sites")

    @property
    def subgroups(self) -> pd.DataFrame | None:
        """Its performance in each subgroup; None unless `subgroups` were given."""
        return self.tables.get("subgroups")

    @property
    def unmeasured(self) -> pd.DataFrame | None:
        """What it loses when each predictor stops being measured. Like the next two, None if no refit is stored."""
        return self.tables.get("unmeasured")

    @property
    def importance(self) -> pd.DataFrame | None:
        """What it loses when each predictor is shuffled, and that predictor's ranks in the folds."""
        return self.tables.get("importance")

    @property
    def instability(self) -> pd.DataFrame | None:
        """By band of risk, how far a patient's risk moves when the model is refitted on another sample."""
        return self.tables.get("instability")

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

    @cached_property
    def size(self) -> CohortSize | None:
        """Events per parameter and Riley's criteria."""
        return size_for_verdict(self.overview, self._decisive, self.verdict)

    @cached_property
    def manuscript(self) -> Manuscript:
        """Drafts of the methods and results, Table 1, the TRIPOD+AI checklist, and any equation."""
        model = self.refitted
        if model is None and self.folder:
            # A file that was not saved, or holds another library's types, costs only the equation.
            with suppress(InputError):
                model = self.model
        facts = Facts(self.stored.manifest, self.analysis, self.refits, self.size, len(self._failed()))
        return write_up(facts, model)

    def _shown(self) -> Shown:
        ranking = self.ranking[["strategy", "learner", "brier", "scaled_brier", "auroc", "slope", "standing"]]
        columns = ["column", "group", "patients", "events", "too_small", "auroc", "oe_ratio", "slope"]
        groups = {name.title(): self.tables[name][columns] for name in ("sites", "subgroups") if name in self.tables}
        return Shown(self.verdict.sentences, {"Performance": self.performance, "Ranking": ranking, **groups})

    def _drawings(self) -> Drawings:
        return comparison_drawings(self.overview, self.analysis, self.stored.manifest.rule, self.refits)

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
            "rests_on": "held-out sites" if self.analysis.sites else "cross-validation",
            "performance": performance.to_dict("index"),
            "ranking": self.ranking.to_dict("records"),
            "failed": self._failed().to_dict("records"),
            **{name: table.to_dict("records") for name, table in self.tables.items() if name in _SUMMARISED},
            "findings": [
                *verdict.sentences,
                *self.analysis.contrast_sentences,
                *self.refits.sentences,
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
        write_comparison_report(folder, self.overview, self.analysis, run, manifest.rule, self.manuscript, self.refits)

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
