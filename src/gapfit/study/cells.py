"""Running one task: impute once for every learner that needs it, predict, and record."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from time import thread_time
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.outcome import Outcome
from gapfit.data.schema import Schema
from gapfit.metrics import censoring_weights, metrics_for, observed_risk, scaled_brier, score
from gapfit.model.ensemble import Ensemble, Imputed, Trainer, Untrainable
from gapfit.model.inputs import impute_new
from gapfit.model.method import Method
from gapfit.model.rule import rule_table
from gapfit.model.selection import importance
from gapfit.seeds import derive_seed
from gapfit.study import probes
from gapfit.study.cohorts import CohortData
from gapfit.study.entries import Entry
from gapfit.study.imputation import Imputation
from gapfit.study.memo import OF_CELL
from gapfit.study.protocol import Protocol, by_importance
from gapfit.study.stress import stress
from gapfit.study.sweep import Sweep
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


def run_tasks(tasks: list[Task], cohorts: list[CohortData]) -> list[TaskResult]:
    """Evaluate every entry of each task on its cohort. One that fails is recorded as failed, and the rest go on."""
    return [_Run(task, data).finish() for task, data in zip(tasks, cohorts, strict=True)]


@dataclass(frozen=True)
class _Inputs:
    """What a learner is given, under one imputer and one subset of the columns."""

    schema: Schema
    trainer: Trainer
    columns: np.ndarray | None
    """Those kept after imputing, if any were dropped then."""

    def narrowed(self, rows: Imputed) -> Imputed:
        return rows if self.columns is None else rows.take_columns(self.columns)


class _Run:
    def __init__(self, task: Task, data: CohortData) -> None:
        self.task, self.study, self.data, cell = task, task.study, data, task.cell
        self.protocol = Protocol(task, data)
        test = self.protocol.test
        self.result = TaskResult(task.name, data.rows[test], data.groups[test], self.protocol.test_outcome())
        self.place = {
            "cohort": data.name,
            "outcome": data.outcome_name,
            "repeat": cell.repeat,
            "fold": cell.fold,
            "mechanism": cell.mechanism,
            "rate": cell.rate,
            "features": self.protocol.frame.shape[1],
        }
        self._told: set[Hashable] = set()

    def finish(self) -> TaskResult:
        if self.task.cell.rate and self.task.part == 0:
            self._probe("missingness", {}, probes.missingness(self.data.ampute, *self.protocol.amputation))
        failed: dict[Hashable, Exception] = {}
        for entry in self.task.entries:
            try:
                if (key := (entry.imputation, entry.features)) in failed:
                    raise failed[key]
                imputation = self._impute(entry)
            except Exception as error:
                failed[key] = error
                self._record(entry, error)
                continue
            try:
                self._evaluate(entry, imputation)
            except Exception as error:
                self._record(entry, error)
        return self.result

    def _impute(self, entry: Entry) -> Imputation:
        protocol, template = self.protocol, entry.plan.imputer
        selects = entry.features is not None and not self.study.select.after_imputation
        wants_ranking = template is not None and template.uses_ranking and self.data.outcome is not None
        names = protocol.screened()
        if self.task.opens_split and len(names) < protocol.frame.shape[1] and self._is_first("screen"):
            self._probe("screen", {}, probes.dropped(protocol.frame.iloc[protocol.train], names))
        ranked = list(protocol.importances().index) if selects or wants_ranking else []
        if selects:
            names = [name for name in names if name in ranked[: entry.features]]
            if self.task.opens_split and self._is_first("selection"):
                self._probe("selection", {}, probes.ranking(protocol.importances()))
        matrix = protocol.matrix(names)
        used = matrix.schema.names
        ranking = tuple(used.index(name) for name in ranked if name in used) if wants_ranking else None
        traced = any("traces" in other.probes for other in self.task.entries if other.imputation == entry.imputation)
        return OF_CELL.once(
            (protocol.key(names), entry.imputation, ranking, traced),
            lambda: Imputation.fit(protocol, matrix, template, ranking and np.array(ranking), traced),
        )

    def _inputs(self, entry: Entry, imputation: Imputation) -> _Inputs:
        schema = imputation.matrix.schema
        training = self.protocol.training(imputation.matrix.values, schema.layout)
        trainer = Trainer(training, imputation.train.draws, self.protocol.seed)
        if entry.features is None or not self.study.select.after_imputation:
            return _Inputs(schema, trainer, None)
        columns = np.sort(self._importances(imputation).index[: entry.features].map(schema.names.index).to_numpy(int))
        return _Inputs(schema.take(columns), trainer.on_columns(columns), columns)

    def _importances(self, imputation: Imputation) -> pd.Series:
        """On the first completed table of the training rows."""

        def measure() -> pd.Series:
            schema = imputation.matrix.schema
            training = self.protocol.training(imputation.matrix.values, schema.layout)
            filled = replace(training, values=imputation.train.draws[0])
            return by_importance(schema.names, importance(filled, self.study.select.by, self.protocol.seed))

        return OF_CELL.once(("importances", self.task.cell.cohort, id(imputation)), measure)

    def _evaluate(self, entry: Entry, imputation: Imputation) -> None:
        test, test_seconds = imputation.test(single=entry.plan.pooling == "single")
        self.place["features"] = len(imputation.matrix.schema.names)
        accuracy = self._probe_imputation(entry, imputation, test)
        seconds = probes.imputation_seconds(entry.plan, imputation, test, test_seconds)
        if entry.method is None:
            self._probe("timings", self._labels(entry), [seconds] * ("timings" in entry.probes))
            self._record(entry, None, accuracy)
            return

        key = ("inputs", self.task.cell.cohort, id(imputation), entry.features)
        inputs = OF_CELL.once(key, lambda: self._inputs(entry, imputation))
        self.place["features"], new = len(inputs.schema.names), inputs.narrowed(test)
        if not entry.sweep:
            ensemble, risk = self._fit(entry, entry.method, inputs, new, seconds)
            if self.task.cell.kind == "stress":
                self._stress(entry, imputation, ensemble)
            self._record(entry, risk)
            return
        subsets, method = entry.sweep, entry.method
        sweep = OF_CELL.once(
            (key, entry.arm, entry.strategy),
            lambda: Sweep.fit(inputs.trainer, entry.plan, subsets.learners, method.tuning, subsets.search),
        )
        for swept in sweep.stacks(method.learner, subsets.sizes, new) if entry.is_stacked else sweep.alone(new):
            named = entry.as_swept(swept.names)
            self._probe("training", self._labels(named), probes.training(inputs.trainer.training, swept.training_risks))
            self._record(named, swept.risks)

    def _fit(
        self, entry: Entry, method: Method, inputs: _Inputs, new: Imputed, seconds: Row
    ) -> tuple[Ensemble, np.ndarray]:
        trainer, labels = inputs.trainer, self._labels(entry)
        if entry.plan.base == "complete-case":
            self._probe("complete_cases", labels, probes.complete_cases(trainer.training.values, new.values))
        start = thread_time() + trainer.seconds_saved
        ensemble = trainer.fit(method)
        risk = ensemble.predict_risk(new)
        if not ensemble.complete_only and np.isnan(risk).any():
            raise ArithmeticError("some risks are not numbers")
        if "timings" in entry.probes:
            self._probe(
                "timings", labels, [seconds | {"learner_seconds": thread_time() + trainer.seconds_saved - start}]
            )
        if "shap" in entry.probes:
            self._probe("shap", labels, probes.shap(inputs.schema.names, ensemble, new))
        if "training" in entry.probes and not ensemble.complete_only:
            self._probe("training", labels, probes.training(trainer.training, trainer.cross_validate(method).risks))
        # Scaled columns have lost the units that a rule is read in.
        if "inspection" in entry.probes and not self.study.scale:
            self._probe("rule", labels, rule_table(ensemble, inputs.schema, entry.plan).to_dict("records"))
        return ensemble, risk

    def _stress(self, entry: Entry, imputation: Imputation, ensemble: Ensemble) -> None:
        test, schema, outcome = self.protocol.test, imputation.matrix.schema, self.data.scored
        assert outcome is not None
        impute = partial(impute_new, imputation.imputer, layout=schema.layout, single=entry.plan.pooling == "single")
        values, seed = imputation.matrix.values[test], derive_seed(self.protocol.seed, "stress")
        rows = stress(
            ensemble, impute, values, schema.names, outcome.take(test), censoring_weights(outcome)[test], seed
        )
        self._probe("stress", {}, rows)

    def _probe_imputation(self, entry: Entry, imputation: Imputation, test: Imputed) -> Row:
        """Store what is particular to the imputation, once for all learners. Returns the test rows' errors."""
        after = self.study.select.after_imputation
        labels = {"arm": entry.arm, "strategy": entry.strategy, "settings": entry.own_settings}
        if entry.is_stacked or not self._is_first((*labels.values(), None if after else entry.features)):
            return {}
        schema, imputer = imputation.matrix.schema, imputation.imputer
        if after and entry.features is not None:
            self._probe("selection", labels, probes.ranking(self._importances(imputation)))
        trace = getattr(imputer, "trace_", None)
        if "traces" in entry.probes and trace is not None and self._is_first(("traces", id(imputation))):
            named = labels | {"strategy": entry.plan.base, "settings": entry.settings}
            self._probe("traces", named, probes.traces(schema.names, imputation.train.values, trace))
        if "inspection" in entry.probes and imputer is not None and hasattr(imputer, "inspection"):
            for name, rows in imputer.inspection().items():
                self._probe(f"imputer_{name}", labels, probes.with_column_names(rows, schema.names))
        if imputer is None or not self.task.cell.rate:
            return {}
        rows = probes.accuracy(entry.plan, imputation, test)
        self._probe("imputation", labels, rows)
        numbers = next((row for row in rows if (row["rows"], row["kind"]) == ("test", "numeric")), {})
        return {name: numbers.get(name, np.nan) for name in probes.ERRORS}

    def _is_first(self, key: Hashable) -> bool:
        is_first = key not in self._told
        self._told.add(key)
        return is_first

    def _labels(self, entry: Entry) -> Row:
        leaks = f"with={','.join(map(str, self.data.leaks))}" if self.task.cell.with_leaks else ""
        settings = f"{entry.settings} {leaks}".strip()
        return {"arm": entry.arm, "strategy": entry.strategy, "learner": entry.learner, "settings": settings}

    def _record(self, entry: Entry, found: np.ndarray | Exception | None, errors: Row | None = None) -> None:
        outcome, status, risk = self.result.outcome, "ok", np.full(len(self.protocol.test), np.nan)
        scores = errors or {}
        if entry.method:
            scores = dict.fromkeys(metrics_for(type(outcome)), np.nan)
        if isinstance(found, Exception):
            status = "untrainable" if isinstance(found, Untrainable) else "failed"
            reason = f"{type(found).__name__}: {str(found).strip().partition(chr(10))[0][:300]}"
            self._probe("failures", self._labels(entry), [{"status": status, "reason": reason}])
        elif found is not None and outcome is not None:
            if len(scored := np.flatnonzero(~np.isnan(found))):
                risk, scores = found, self._score(outcome.take(scored), found[scored])
            else:
                status = "unscorable"
        self.result.records.append(self.place | self._labels(entry) | {"status": status} | scores)
        self.result.risks.append(risk)

    def _score(self, outcome: Outcome, risk: np.ndarray) -> Row:
        scores = score(outcome, risk)
        if self.study.null_risk == "training" and self.data.scored is not None:
            naive = observed_risk(self.data.scored.take(self.protocol.train))
            scores["scaled_brier"] = scaled_brier(outcome, risk, null_risk=naive)
        return scores

    def _probe(self, name: str, labels: Row, rows: list[Row]) -> None:
        if rows:
            self.result.probes.setdefault(name, []).extend(self.place | labels | row for row in rows)
