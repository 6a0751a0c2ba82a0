"""What a task stores: a record of each entry, and the probes that its entries ask for."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.outcome import Outcome
from gapfit.data.schema import Schema
from gapfit.metrics import metrics_for, observed_risk, scaled_brier, score
from gapfit.model.ensemble import Ensemble, Imputed, Trainer, Untrainable
from gapfit.model.rule import rule_table
from gapfit.study import probes
from gapfit.study.entries import Entry
from gapfit.study.imputation import Imputation
from gapfit.study.protocol import Protocol
from gapfit.study.tasks import Task

Row = dict[str, Any]


@dataclass
class TaskResult:
    """What a task stores. It holds each test row's outcome and risks, and no predictor."""

    name: str
    rows: np.ndarray
    """The test rows' positions in the table as it was read."""
    groups: np.ndarray
    outcome: Outcome | None
    risks: list[np.ndarray] = field(default_factory=list)
    """For each record, each test row's risk: NaN where it gave none."""
    records: list[Row] = field(default_factory=list)
    probes: dict[str, list[Row]] = field(default_factory=dict)

    @property
    def failures(self) -> list[str]:
        """Each entry that raised an error, with the reason."""
        failed = [row for row in self.probes.get("failures", []) if row["status"] == "failed"]
        return [f"{row['strategy']} with {row['learner']}. {row['reason']}" for row in failed]


class Recorder:
    """Fills one task's result, as it is told of each step."""

    def __init__(self, task: Task, protocol: Protocol) -> None:
        self.task, self.study, self.protocol, self.data = task, task.study, protocol, protocol.data
        cell, data, test = task.cell, protocol.data, protocol.test
        self.result = TaskResult(task.name, data.rows[test], data.groups[test], protocol.test_outcome())
        self.place = {
            "cohort": data.name,
            "outcome": data.outcome_name,
            "repeat": cell.repeat,
            "fold": cell.fold,
            "mechanism": cell.mechanism,
            "rate": cell.rate,
            "features": protocol.frame.shape[1],
        }
        self._told: set[Hashable] = set()
        if cell.rate and task.part == 0:
            self.probe("missingness", {}, probes.missingness(data.ampute, *protocol.amputation))

    def screened(self, kept: list[Hashable]) -> None:
        frame = self.protocol.frame
        if self.task.opens_split and len(kept) < frame.shape[1] and self._is_first("screen"):
            self.probe("screen", {}, probes.dropped(frame.iloc[self.protocol.train], kept))

    def selected(self, importances: pd.Series) -> None:
        if self.task.opens_split and self._is_first("selection"):
            self.probe("selection", {}, probes.ranking(importances))

    def imputed(self, entry: Entry, imputation: Imputation, test: Imputed) -> Row:
        """Store what is particular to the imputation, once for all learners. Returns the test rows' errors."""
        after = self.study.select.after_imputation
        labels = {"arm": entry.arm, "strategy": entry.strategy, "settings": entry.own_settings}
        if entry.is_stacked or not self._is_first((*labels.values(), None if after else entry.features)):
            return {}
        schema, imputer = imputation.matrix.schema, imputation.imputer
        if after and entry.features is not None:
            self.probe("selection", labels, probes.ranking(imputation.importances(self.protocol)))
        trace = getattr(imputer, "trace_", None)
        if "traces" in entry.probes and trace is not None and self._is_first(("traces", id(imputation))):
            named = labels | {"strategy": entry.plan.base, "settings": entry.settings}
            self.probe("traces", named, probes.traces(schema.names, imputation.train.values, trace))
        if "inspection" in entry.probes and imputer is not None and hasattr(imputer, "inspection"):
            for name, rows in imputer.inspection().items():
                self.probe(f"imputer_{name}", labels, probes.with_column_names(rows, schema.names))
        if imputer is None or not self.task.cell.rate:
            return {}
        rows = probes.accuracy(entry.plan, imputation, test)
        self.probe("imputation", labels, rows)
        numbers = next((row for row in rows if (row["rows"], row["kind"]) == ("test", "numeric")), {})
        return {name: numbers.get(name, np.nan) for name in probes.ERRORS}

    def fitted(self, entry: Entry, ensemble: Ensemble, trainer: Trainer, schema: Schema, new: Imputed) -> None:
        assert entry.method is not None
        labels = self.labels(entry)
        if "shap" in entry.probes:
            self.probe("shap", labels, probes.shap(schema.names, ensemble, new))
        if "training" in entry.probes and not ensemble.complete_only:
            self.cross_validated(entry, trainer, trainer.cross_validate(entry.method).risks)
        # Scaled columns have lost the units that a rule is read in.
        if "inspection" in entry.probes and not self.study.scale:
            self.probe("rule", labels, rule_table(ensemble, schema, entry.plan).to_dict("records"))

    def cross_validated(self, entry: Entry, trainer: Trainer, risks: np.ndarray) -> None:
        self.probe("training", self.labels(entry), probes.training(trainer.training, risks))

    def timed(self, entry: Entry, seconds: Row) -> None:
        if "timings" in entry.probes:
            self.probe("timings", self.labels(entry), [seconds])

    def _is_first(self, key: Hashable) -> bool:
        is_first = key not in self._told
        self._told.add(key)
        return is_first

    def labels(self, entry: Entry) -> Row:
        leaks = f"with={','.join(map(str, self.data.leaks))}" if self.task.cell.with_leaks else ""
        settings = f"{entry.settings} {leaks}".strip()
        return {"arm": entry.arm, "strategy": entry.strategy, "learner": entry.learner, "settings": settings}

    def record(self, entry: Entry, found: np.ndarray | Exception | None, errors: Row | None = None) -> None:
        outcome, status, risk = self.result.outcome, "ok", np.full(len(self.protocol.test), np.nan)
        scores = errors or {}
        if entry.method:
            scores = dict.fromkeys(metrics_for(type(outcome)), np.nan)
        if isinstance(found, Exception):
            status = "untrainable" if isinstance(found, Untrainable) else "failed"
            reason = f"{type(found).__name__}: {str(found).strip().partition(chr(10))[0][:300]}"
            self.probe("failures", self.labels(entry), [{"status": status, "reason": reason}])
        elif found is not None and outcome is not None:
            if len(scored := np.flatnonzero(~np.isnan(found))):
                risk, scores = found, self._score(outcome.take(scored), found[scored])
            else:
                status = "unscorable"
        self.result.records.append(self.place | self.labels(entry) | {"status": status} | scores)
        self.result.risks.append(risk)

    def _score(self, outcome: Outcome, risk: np.ndarray) -> Row:
        scores = score(outcome, risk)
        if self.study.null_risk == "training" and self.data.scored is not None:
            naive = observed_risk(self.data.scored.take(self.protocol.train))
            scores["scaled_brier"] = scaled_brier(outcome, risk, null_risk=naive)
        return scores

    def probe(self, name: str, labels: Row, rows: list[Row]) -> None:
        if rows:
            self.result.probes.setdefault(name, []).extend(self.place | labels | row for row in rows)
