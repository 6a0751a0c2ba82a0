"""The audit: from a table and the user's options to a cohort that is safe to fit, or to questions."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.audit.leaks import distinct_evidence, leak_question
from gapfit.audit.options import CohortOptions
from gapfit.audit.outcomes import read_outcome
from gapfit.audit.patients import find_patients
from gapfit.audit.predictors import Examined, Predictor, read_predictor
from gapfit.audit.result import Audit, Finding, FindingKind, Question
from gapfit.audit.sites import audit_sites
from gapfit.audit.strength import Strength, measure_strength, strength_table
from gapfit.data.column_meanings import names_a_total_of_the_stay
from gapfit.data.columns import read_numbers
from gapfit.data.labels import find_columns, is_among, values_named
from gapfit.data.outcome import Outcome
from gapfit.errors import InputError, counted, listing


def audit_cohort(
    frame: pd.DataFrame, options: CohortOptions | None = None, *, needs_horizon: bool = True, to_impute: bool = False
) -> Audit:
    """Decide which rows and columns can be used, which rows are one patient, and what must be asked.

    Questions are returned, never raised. Input that cannot be used at all raises `InputError`.
    Unless it `needs_horizon`, a time with none gives an outcome over all of follow-up, whose horizon is infinite.
    A table `to_impute` keeps a constant column that has gaps to fill, and none of its values is blanked unasked.
    """
    find_columns([], list(frame.columns))
    if frame.empty:
        raise InputError(f"The table has no {'columns' if len(frame) else 'rows'}. Give it a row per patient.")
    drop_option = "--ignore" if to_impute else "--drop"
    options = (options or CohortOptions()).resolved(list(frame.columns), drop_option)
    if needs_horizon and options.time is not None and options.horizon is None:
        raise InputError(
            "--time needs the time by which the risk counts the event. Add --horizon T, in the unit of "
            f"{options.time!r}: five years is 1825 if it counts days."
        )
    # Plain names, or a numbered column would be quoted as np.int64(3).
    frame = frame.reset_index(drop=True).set_axis(pd.Index(list(frame.columns), dtype=object), axis=1)
    for name in [name for name, kind in frame.dtypes.items() if kind.kind == "O"]:
        try:
            _blank(frame, name, [""])
        except TypeError:
            if name not in options.drop:
                remedy = f"Give a cell one value, or {drop_option} it."
                raise InputError(f"Column {name!r} holds lists or the like. {remedy}") from None
    reader = _Pass(frame, options, to_impute)
    audit = latest = reader.run()
    if audit.predictors.shape[1] == 0:
        reasons = [finding.message for finding in audit.findings if finding.leaves_column_out]
        lead = f"No {'column to impute' if to_impute else 'predictor'} is left."
        raise InputError(" ".join([lead, *reasons[:10], "Add or --keep at least one."]))
    # One answer can raise another question, as when a blanked code shows a leak by missingness.
    new = latest.questions
    while new:
        reader = _Pass(frame, latest.answered, to_impute, earlier=reader)
        latest = reader.run()
        new = [question for question in latest.questions if question not in audit.questions]
        audit = replace(audit, questions=audit.questions + new)
    return audit


def _blank(frame: pd.DataFrame, name: Hashable, codes: list) -> int:
    """Turn a column's `codes` into gaps, and count them."""
    coded = is_among(frame[name], values_named(frame[name], codes))
    if coded.any():
        frame[name] = frame[name].mask(coded)
    return int(coded.sum())


class _Pass:
    """One reading of the table under one set of options. It repeats no work of the `earlier` pass that still holds."""

    def __init__(
        self, frame: pd.DataFrame, options: CohortOptions, to_impute: bool, earlier: "_Pass | None" = None
    ) -> None:
        self.frame, self.options, self.to_impute = frame.copy(deep=False), options, to_impute
        self.findings: list[Finding] = []
        self.questions: list[Question] = []
        self.examined: dict[Hashable, Examined] = earlier.examined if earlier else {}
        self.screened: dict[Hashable, tuple[Strength, Question | None]] = earlier.screened if earlier else {}

    def run(self) -> Audit:
        for name, codes in self.options.missing.items():
            # Only a dropped column can still hold lists, which have no codes.
            with suppress(TypeError):
                cells = counted(_blank(self.frame, name, codes), "cell")
                self._note("missing_code", name, f"In column {name!r}, {listing(codes)} was declared missing: {cells}.")
        reading = read_outcome(self.frame, self.options)
        rows, outcome = reading.rows, reading.outcome
        self._record([*reading.findings, *reading.questions])
        table = self.frame.iloc[rows] if len(rows) < len(self.frame) else self.frame
        found = self._read_predictors(rows)
        values = np.array([each.values for each in found]).reshape(len(found), len(rows)).T
        patients = find_patients(table, self.options, self.findings, [each.column for each in found], values)
        self._record(patients.findings)
        ids = [each.column for each in patients.findings if each.leaves_column_out]
        self.questions = [each for each in self.questions if each.column not in ids]
        found = [each for each in found if each.column.name not in ids]
        predictors = pd.DataFrame({each.column.name: each.cells for each in found}, index=table.index)
        strengths = self._screen(found, table, outcome, patients.groups)
        within = None
        if (site := self.options.site) is not None:
            coded, gaps = [(each.column, each.values) for each in found], predictors.isna().to_numpy(bool)
            within = audit_sites(table, site, self.findings, coded, gaps, outcome, patients.groups)
            self._record([*within.findings, *within.questions])
        return Audit(
            predictors=predictors.reset_index(drop=True),
            outcome=outcome,
            groups=patients.groups,
            rows=rows,
            options=self.options,
            id_columns=patients.id_columns,
            findings=self.findings,
            questions=self.questions,
            strengths=strengths,
            rows_read=len(self.frame),
            event_labels=reading.event_labels,
            labels=reading.labels,
            sites=within.sites if within else None,
            by_site=within.by_site if within else None,
        )

    def _read_predictors(self, rows: np.ndarray) -> list[Predictor]:
        found = []
        for name in self.frame:
            if name in (self.options.outcome, self.options.time):
                continue
            if name == self.options.id:
                self._note("identifier", name, f"Column {name!r} is the patient's ID, and no predictor.")
            elif name == self.options.site:
                self._note("site", name, f"Column {name!r} is the site, and no predictor.")
            elif name in self.options.drop:
                self._note("dropped", name, f"Column {name!r} was dropped as asked.")
            else:
                # Answers only ever take rows away, so their number tells which they are.
                if (key := (self._as_declared(name), len(rows))) not in self.examined:
                    self.examined[key] = read_predictor(self.frame[name], rows, self.options, self.to_impute)
                predictor, remarks = self.examined[key]
                self._record(remarks)
                if predictor:
                    found.append(predictor)
                    self.options = self.options.with_missing(name, [0]) if predictor.lost_a_zero else self.options
        return found

    def _screen(
        self, predictors: list[Predictor], table: pd.DataFrame, outcome: Outcome | None, groups: np.ndarray
    ) -> pd.DataFrame:
        """Question each predictor that may give the outcome away, and return their strengths."""
        if outcome is None:
            return strength_table([], [], [])
        rows = distinct_evidence(outcome, groups)
        outcome, strengths = outcome.take(rows), []
        totals = {
            name: read_numbers(table[name])[0][rows]
            for name in table
            if names_a_total_of_the_stay(name) and name != self.options.time and not self.options.confirms(name)
        }
        evidence = rows.tobytes(), *map(self._as_declared, totals)
        for each in predictors:
            if (key := (each, evidence)) not in self.screened:
                strength = measure_strength(each.column, each.values[rows], outcome)
                self.screened[key] = strength, leak_question(each.column, each.values[rows], outcome, strength, totals)
            strength, question = self.screened[key]
            strengths.append(strength)
            self._record([question] if question else [])
        observed = [int(np.count_nonzero(~np.isnan(each.values))) for each in predictors]
        return strength_table([each.column for each in predictors], observed, strengths)

    def _as_declared(self, name: Any) -> Hashable:
        return name, *self.options.missing.get(name, [])

    def _record(self, remarks: Iterable[Finding | Question]) -> None:
        for remark in remarks:
            if isinstance(remark, Finding):
                self.findings.append(remark)
            elif self.options.confirms(remark.column):
                self._note("kept", remark.column, f"{remark.message} It was kept as asked.")
            else:
                self.questions.append(remark)

    def _note(self, kind: FindingKind, column: Hashable, message: str) -> None:
        self.findings.append(Finding(kind, column, message))
