"""Running one task: impute once for every learner that needs it, fit, and predict."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gapfit.data.schema import Schema
from gapfit.metrics import censoring_weights
from gapfit.model.ensemble import Ensemble, Imputed, Trainer
from gapfit.model.inputs import impute_new
from gapfit.seeds import derive_seed
from gapfit.study import probes
from gapfit.study.cohorts import CohortData
from gapfit.study.entries import Entry
from gapfit.study.imputation import Imputation
from gapfit.study.memo import OF_CELL
from gapfit.study.protocol import Protocol
from gapfit.study.recorder import Recorder, Row, TaskResult
from gapfit.study.stress import stress
from gapfit.study.sweep import Sweep
from gapfit.study.tasks import Task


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
        self.task, self.study, self.data = task, task.study, data
        self.protocol = Protocol(task, data)
        self.recorder = Recorder(task, self.protocol)

    def finish(self) -> TaskResult:
        failed: dict[Hashable, Exception] = {}
        for entry in self.task.entries:
            try:
                if (key := (entry.imputation, entry.features)) in failed:
                    raise failed[key]
                imputation = self._impute(entry)
            except Exception as error:
                failed[key] = error
                self.recorder.record(entry, error)
                continue
            try:
                self._evaluate(entry, imputation)
            except Exception as error:
                self.recorder.record(entry, error)
        return self.recorder.result

    def _impute(self, entry: Entry) -> Imputation:
        protocol, template = self.protocol, entry.plan.imputer
        selects = entry.features is not None and not self.study.select.after_imputation
        wants_ranking = template is not None and template.uses_ranking and self.data.outcome is not None
        names = protocol.screened()
        self.recorder.screened(names)
        ranked = list(protocol.importances().index) if selects or wants_ranking else []
        if selects:
            names = [name for name in names if name in ranked[: entry.features]]
            self.recorder.selected(protocol.importances())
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
        best = imputation.importances(self.protocol).index[: entry.features]
        columns = np.sort([schema.names.index(name) for name in best])
        return _Inputs(schema.take(columns), trainer.on_columns(columns), columns)

    def _evaluate(self, entry: Entry, imputation: Imputation) -> None:
        test, test_seconds = imputation.test(single=entry.plan.pooling == "single")
        self.recorder.place["features"] = len(imputation.matrix.schema.names)
        accuracy = self.recorder.imputed(entry, imputation, test)
        seconds = probes.imputation_seconds(entry.plan, imputation, test, test_seconds)
        if entry.method is None:
            self.recorder.timed(entry, seconds)
            self.recorder.record(entry, None, accuracy)
            return

        key = ("inputs", self.task.cell.cohort, id(imputation), entry.features)
        inputs = OF_CELL.once(key, lambda: self._inputs(entry, imputation))
        self.recorder.place["features"], new = len(inputs.schema.names), inputs.narrowed(test)
        if not entry.sweep:
            ensemble, risk = self._fit(entry, inputs, new, seconds)
            if self.task.cell.kind == "stress":
                self._stress(entry, imputation, ensemble)
            self.recorder.record(entry, risk)
            return
        subsets, method = entry.sweep, entry.method
        sweep = OF_CELL.once(
            (key, entry.arm, entry.strategy),
            lambda: Sweep.fit(inputs.trainer, entry.plan, subsets.learners, method.tuning, subsets.search),
        )
        for swept in sweep.stacks(method.learner, subsets.sizes, new) if entry.is_stacked else sweep.alone(new):
            named = entry.as_swept(swept.names)
            self.recorder.cross_validated(named, inputs.trainer, swept.training_risks)
            self.recorder.record(named, swept.risks)

    def _fit(self, entry: Entry, inputs: _Inputs, new: Imputed, seconds: Row) -> tuple[Ensemble, np.ndarray]:
        trainer, recorder = inputs.trainer, self.recorder
        assert entry.method is not None
        if entry.plan.base == "complete-case":
            counts = probes.complete_cases(trainer.training.values, new.values)
            recorder.probe("complete_cases", recorder.labels(entry), counts)
        start = trainer.memo.clock()
        ensemble = trainer.fit(entry.method)
        risk = ensemble.predict_risk(new)
        if not ensemble.complete_only and np.isnan(risk).any():
            raise ArithmeticError("some risks are not numbers")
        recorder.timed(entry, seconds | {"learner_seconds": trainer.memo.clock() - start})
        recorder.fitted(entry, ensemble, trainer, inputs.schema, new)
        return ensemble, risk

    def _stress(self, entry: Entry, imputation: Imputation, ensemble: Ensemble) -> None:
        test, schema, outcome = self.protocol.test, imputation.matrix.schema, self.data.scored
        assert outcome is not None
        impute = partial(impute_new, imputation.imputer, layout=schema.layout, single=entry.plan.pooling == "single")
        values, seed = imputation.matrix.values[test], derive_seed(self.protocol.seed, "stress")
        rows = stress(
            ensemble, impute, values, schema.names, outcome.take(test), censoring_weights(outcome)[test], seed
        )
        self.recorder.probe("stress", {}, rows)
