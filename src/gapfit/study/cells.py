"""Running one task: split, make gaps, impute once for every learner that needs it, and predict."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gapfit.ampute import make_mechanism
from gapfit.data.schema import Schema
from gapfit.learn import Training
from gapfit.metrics import METRICS, score
from gapfit.model.ensemble import Untrainable
from gapfit.model.inputs import impute_new, impute_training, learn_predictors
from gapfit.seeds import derive_seed, resolve_seed
from gapfit.study import probes
from gapfit.study.cohorts import CohortData
from gapfit.study.entries import AS_GIVEN, Entry
from gapfit.study.tasks import Task, by_imputer

Row = dict[str, Any]


@dataclass
class TaskResult:
    """What a task stores. It holds each test row's outcome and risks, and no predictor."""

    name: str
    rows: np.ndarray
    """The test rows' positions in the table as it was read."""
    groups: np.ndarray
    event: np.ndarray
    risks: list[np.ndarray] = field(default_factory=list)
    """For each record, each test row's risk: NaN where it gave none."""
    records: list[Row] = field(default_factory=list)
    probes: dict[str, list[Row]] = field(default_factory=dict)

    @property
    def failures(self) -> list[str]:
        """Each entry that raised an error, with the reason."""
        failed = [row for row in self.probes.get("failures", []) if row["status"] == "failed"]
        return [f"{row['strategy']} with {row['learner']}. {row['reason']}" for row in failed]


def run_task(task: Task, data: CohortData) -> TaskResult:
    """Evaluate every entry. One that fails is recorded as failed, and the rest go on."""
    return _Run(task, data).finish()


class _Run:
    def __init__(self, task: Task, data: CohortData) -> None:
        self.task, self.data, cell = task, data, task.cell
        held = cell.held_out(data, task.splits, task.seed)
        self.train, self.test = np.flatnonzero(~held), np.flatnonzero(held)
        self.frame = data.predictors if cell.with_leaks else data.predictors.drop(columns=data.leaks)
        self.result = TaskResult(task.name, data.rows[self.test], data.groups[self.test], data.outcome.event[self.test])
        self.place = {
            "cohort": data.name,
            "outcome": data.outcome_name,
            "repeat": cell.repeat,
            "fold": cell.fold,
            "mechanism": cell.mechanism,
            "rate": cell.rate,
            "features": self.frame.shape[1],
        }

    def finish(self) -> TaskResult:
        if (self.task.cell.mechanism, self.task.cell.rate) != AS_GIVEN:
            self._ampute()
        try:
            schema = learn_predictors(self.frame.iloc[self.train])
            values = schema.encode(self.frame).values
        except Exception as error:
            for entry in self.task.entries:
                self._record(entry, error)
        else:
            for entries in by_imputer(self.task.entries):
                self._evaluate(entries, schema, values)
        return self.result

    def _ampute(self) -> None:
        """Hide cells in the frame itself, so that not even a column's range is learned from a hidden value."""
        cell, data = self.task.cell, self.data
        named = self.frame[list(dict.fromkeys([*data.ampute, *([] if data.driver is None else [data.driver])]))]
        schema = Schema.learn(named.iloc[self.train], skip=())
        values = schema.encode(named).values
        mechanism = make_mechanism(cell.mechanism, rate=cell.rate, **self.task.mechanisms.get(cell.mechanism, {}))
        driver = None if data.driver is None else schema.names.index(data.driver)
        mechanism.fit(values[self.train], schema.layout, list(range(len(data.ampute))), driver)
        # Not the rate: a higher one then hides the same cells and more, which pairs the rates too.
        seed = derive_seed(self.task.seed, "mask", cell.repeat, cell.fold, cell.mechanism)
        hidden = mechanism.mask(values, seed)[:, : len(data.ampute)]
        if self.task.part == 0:
            self._probe("missingness", {}, probes.missingness(data.ampute, values[:, : len(data.ampute)], hidden))
        self.frame = self.frame.copy(deep=False)
        for name, cells in zip(data.ampute, hidden.T, strict=True):
            self.frame[name] = self.frame[name].mask(cells)

    def _evaluate(self, entries: list[Entry], schema: Schema, values: np.ndarray) -> None:
        training = Training(values, schema.layout, self.data.outcome, self.data.groups).take(self.train)
        seed = resolve_seed(self.task.cell.random_state(self.task.seed))
        traced = [entry for entry in entries if "traces" in entry.probes]
        try:
            needed = np.isnan(values[self.test]).any(axis=0)
            imputer, trainer = impute_training(entries[0].method.strategy.imputer, training, seed, needed, bool(traced))
            uses = {entry.method.strategy.pooling == "single" for entry in entries}
            filled = {single: impute_new(imputer, values[self.test], schema.layout, single) for single in uses}
        except Exception as error:
            for entry in entries:
                self._record(entry, error)
            return
        if traced and (trace := getattr(imputer, "trace_", None)) is not None:
            labels = {
                "arm": traced[0].arm,
                "strategy": traced[0].method.strategy.base,
                "settings": traced[0].settings,
            }
            self._probe("traces", labels, probes.traces(schema.names, training.values, trace))
        for entry in entries:
            new = filled[entry.method.strategy.pooling == "single"]
            if entry.method.strategy.base == "complete-case":
                self._probe("complete_cases", self._labels(entry), probes.complete_cases(training.values, new.values))
            try:
                ensemble = trainer.fit(entry.method)
                risk = ensemble.predict_risk(new)
                if not ensemble.complete_only and np.isnan(risk).any():
                    raise ArithmeticError("some risks are not numbers")
                if "shap" in entry.probes:
                    self._probe("shap", self._labels(entry), probes.shap(schema.names, ensemble, new))
                self._record(entry, risk)
            except Exception as error:
                self._record(entry, error)

    def _labels(self, entry: Entry) -> Row:
        leaks = f"with={','.join(map(str, self.data.leaks))}" if self.task.cell.with_leaks else ""
        settings = f"{entry.settings} {leaks}".strip()
        return {"arm": entry.arm, "strategy": entry.strategy, "learner": entry.learner, "settings": settings}

    def _record(self, entry: Entry, found: np.ndarray | Exception) -> None:
        risk, scores = np.full(len(self.test), np.nan), dict.fromkeys(METRICS, np.nan)
        if isinstance(found, Exception):
            status = "untrainable" if isinstance(found, Untrainable) else "failed"
            reason = f"{type(found).__name__}: {str(found).strip().partition(chr(10))[0][:300]}"
            self._probe("failures", self._labels(entry), [{"status": status, "reason": reason}])
        elif len(scored := np.flatnonzero(~np.isnan(found))):
            status, risk = "ok", found
            scores = score(self.data.outcome.take(self.test[scored]), found[scored])
        else:
            status = "unscorable"
        self.result.records.append(self.place | self._labels(entry) | {"status": status} | scores)
        self.result.risks.append(risk)

    def _probe(self, name: str, labels: Row, rows: list[Row]) -> None:
        self.result.probes.setdefault(name, []).extend(self.place | labels | row for row in rows)
