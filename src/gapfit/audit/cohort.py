"""The audit: from a table and the user's options to a cohort that is safe to fit, or to questions."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from gapfit.audit.codes import code_question, probable_codes
from gapfit.audit.leaks import distinct_evidence, leak_question
from gapfit.audit.options import CohortOptions
from gapfit.audit.outcomes import read_outcome
from gapfit.audit.patients import find_patients
from gapfit.audit.result import Audit, Finding, FindingKind, Question
from gapfit.audit.sites import audit_sites
from gapfit.audit.strength import measure_strength, strength_table
from gapfit.audit.unusable import examine, examine_predictor, is_constant_with_gaps, padded_numbers
from gapfit.data.column_meanings import names_a_measurement, names_a_total_of_the_stay
from gapfit.data.columns import Column, read_numbers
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
    options = (options or CohortOptions()).resolved(list(frame.columns), _drop_option(to_impute))
    if needs_horizon and options.time is not None and options.horizon is None:
        raise InputError(
            "--time needs the time by which the risk counts the event. Add --horizon T, in the unit of "
            f"{options.time!r}: five years is 1825 if it counts days."
        )
    # Plain names, or a numbered column would be quoted as np.int64(3).
    frame = frame.reset_index(drop=True).set_axis(pd.Index(list(frame.columns), dtype=object), axis=1)
    audit = latest = _Pass(frame, options, to_impute).run()
    if audit.predictors.shape[1] == 0:
        reasons = [finding.message for finding in audit.findings if finding.leaves_column_out]
        lead = f"No {'column to impute' if to_impute else 'predictor'} is left."
        raise InputError(" ".join([lead, *reasons[:10], "Add or --keep at least one."]))
    # One answer can raise another question, as when a blanked code shows a leak by missingness.
    new = latest.questions
    while new:
        latest = _Pass(frame, latest.answered, to_impute).run()
        new = [question for question in latest.questions if question not in audit.questions]
        audit = replace(audit, questions=audit.questions + new)
    return audit


def _drop_option(to_impute: bool) -> str:
    return "--ignore" if to_impute else "--drop"


class _Pass:
    """One reading of the table under one set of options."""

    def __init__(self, frame: pd.DataFrame, options: CohortOptions, to_impute: bool) -> None:
        self.frame, self.options, self.to_impute = frame.copy(deep=False), options, to_impute
        self.findings: list[Finding] = []
        self.questions: list[Question] = []

    def run(self) -> Audit:
        for name in list(self.frame):
            if self.frame[name].dtype.kind == "O":
                self._blank(name, [""])
        for name, codes in self.options.missing.items():
            message = f"In column {name!r}, {listing(codes)} was declared missing"
            self._note("missing_code", name, f"{message}: {counted(self._blank(name, codes), 'cell')}.")
        reading = read_outcome(self.frame, self.options)
        rows, outcome = reading.rows, reading.outcome
        self.findings += reading.findings
        for question in reading.questions:
            self._ask(question)
        cells, columns, values = self._read_predictors(rows)
        patients = find_patients(self.frame.iloc[rows], self.options, self.findings, columns, values)
        self.findings += patients.findings
        ids = [each.column for each in patients.findings if each.leaves_column_out]
        self.questions = [each for each in self.questions if each.column not in ids]
        used = [j for j, column in enumerate(columns) if column.name not in ids]
        columns, values = [columns[j] for j in used], values[:, used]
        predictors = pd.DataFrame({column.name: cells[column.name] for column in columns}, index=rows)
        strengths = self._screen(columns, values, rows, outcome, patients.groups)
        within = None
        if (site := self.options.site) is not None:
            coded, gaps = list(zip(columns, values.T, strict=True)), predictors.isna().to_numpy(bool)
            within = audit_sites(self.frame.iloc[rows], site, self.findings, coded, gaps, outcome, patients.groups)
            self.findings += within.findings
            for question in within.questions:
                self._ask(question)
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

    def _read_predictors(self, rows: np.ndarray) -> tuple[dict[Hashable, pd.Series], list[Column], np.ndarray]:
        """The usable columns' cells and descriptions, and their matrix with doubted codes as gaps."""
        usable, columns, coded = {}, [], []
        for name in list(self.frame):
            if name in (self.options.outcome, self.options.time):
                continue
            if name == self.options.id:
                self._note("identifier", name, f"Column {name!r} is the patient's ID, and no predictor.")
            elif name == self.options.site:
                self._note("site", name, f"Column {name!r} is the site, and no predictor.")
            elif name in self.options.drop:
                self._note("dropped", name, f"Column {name!r} was dropped as asked.")
            elif found := self._read_predictor(name, rows):
                usable[name], column, values = found
                columns.append(column)
                coded.append(values)
        return usable, columns, np.array(coded).reshape(len(columns), len(rows)).T

    def _read_predictor(self, name: Hashable, rows: np.ndarray) -> tuple[pd.Series, Column, np.ndarray] | None:
        given, kept = self.frame[name].iloc[rows], name in self.options.keep
        if (numbers := padded_numbers(given)) is not None:
            given = numbers
        codes = probable_codes(given)
        strays = [code for code in codes if code.stray and not (kept or self.to_impute)]
        doubted = [code for code in codes if code not in strays]
        gaps = [code.value for code in (strays if self._is_confirmed(name) else codes)]
        cells = given.mask(is_among(given, gaps)) if gaps else given
        kept = kept or (self.to_impute and is_constant_with_gaps(cells))
        try:
            column, finding = examine_predictor(cells, kept)
        except InputError:
            # Fail again with every row in its place, so that the message counts rows as the file does.
            examine(cells.reindex(self.frame.index), kept)
            raise
        if finding:
            self.findings.append(finding)
        if column is None:
            return None
        if numbers is not None:
            self._report_padding(name)
        if strays:
            self.options = self.options.with_missing(name, [0])
            given = given.mask(is_among(given, [0]))
            message = f"Column {name!r} has a single 0, impossible in a living patient. It was taken as missing."
            self._note("missing_code", name, message)
        if doubted:
            self._ask(code_question(name, doubted))
        return given, column, column.encode(cells)

    def _report_padding(self, name: Hashable) -> None:
        lead = f"Column {name!r} has numbers with leading zeros"
        if names_a_measurement(name) or self._is_confirmed(name):
            self._note("padded", name, f"{lead}, and was read as a measurement.")
        else:
            advice = "--keep reads it as a measurement; to use it as categories, start each code with a letter."
            self._ask(Question(name, "padded", f"{lead}, so it may hold codes. {advice}"))

    def _screen(
        self, columns: list[Column], values: np.ndarray, rows: np.ndarray, outcome: Outcome | None, groups: np.ndarray
    ) -> pd.DataFrame:
        """Question each predictor that may give the outcome away, and return their strengths."""
        if outcome is None:
            return strength_table([], np.zeros(0, dtype=np.int64), [])
        distinct = distinct_evidence(outcome, groups)
        outcome, strengths = outcome.take(distinct), []
        totals = {
            name: read_numbers(self.frame[name])[0][rows[distinct]]
            for name in self.frame
            if names_a_total_of_the_stay(name) and name != self.options.time and not self._is_confirmed(name)
        }
        for column, coded in zip(columns, values.T, strict=True):
            strengths.append(measure_strength(column, coded[distinct], outcome))
            if question := leak_question(column, coded[distinct], outcome, strengths[-1], totals):
                self._ask(question)
        return strength_table(columns, (~np.isnan(values)).sum(axis=0), strengths)

    def _blank(self, name: Hashable, codes: list) -> int:
        try:
            coded = is_among(self.frame[name], values_named(self.frame[name], codes))
        except TypeError:
            if name in self.options.drop:
                return 0
            remedy = f"Give a cell one value, or {_drop_option(self.to_impute)} it."
            raise InputError(f"Column {name!r} holds lists or the like. {remedy}") from None
        if coded.any():
            self.frame[name] = self.frame[name].mask(coded)
        return int(coded.sum())

    def _is_confirmed(self, name: Hashable) -> bool:
        return self.options.keep_all or name in self.options.keep

    def _ask(self, question: Question) -> None:
        if self._is_confirmed(question.column):
            self._note("kept", question.column, f"{question.message} It was kept as asked.")
        else:
            self.questions.append(question)

    def _note(self, kind: FindingKind, column: Hashable, message: str) -> None:
        self.findings.append(Finding(kind, column, message))
