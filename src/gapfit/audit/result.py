"""What an audit hands on: the usable cohort, what was decided, and what only the user can decide."""

import logging
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from gapfit.audit.grouping import BySite, Grouping
from gapfit.audit.options import CohortOptions
from gapfit.data.labels import blank_codes
from gapfit.data.outcome import Binary
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError
from gapfit.options import option_text

FindingKind = Literal[
    "no_outcome",
    "follow_up",
    "missing_code",
    "dropped",
    "identifier",
    "free_text",
    "many_levels",
    "date",
    "constant",
    "empty",
    "repeated_id",
    "duplicates",
    "padded",
    "kept",
    "site",
    "within_site",
]
QuestionKind = Literal["leak_values", "leak_missingness", "leak_name", "missing_code", "padded"]

TOGETHER = "Each patient's rows stay on one side of every split."
"""Ends each finding that joins rows."""

_LEFT_OUT = {"dropped", "site", "identifier", "free_text", "many_levels", "date", "constant", "empty"}


@dataclass(frozen=True)
class Finding:
    """Something left out or decided. The message stands alone, and quotes no ID or free text."""

    kind: FindingKind
    column: Hashable | None
    message: str

    @property
    def leaves_column_out(self) -> bool:
        return self.kind in _LEFT_OUT


@dataclass(frozen=True)
class Question:
    """A doubt about a column. The suggested answer declares `codes` missing or, with none, drops it."""

    column: Hashable
    kind: QuestionKind
    message: str
    codes: tuple[str | int | float, ...] = ()

    @property
    def answer(self) -> str:
        """The suggested answer, worded as an option."""
        if self.codes:
            return option_text("missing", [f"{self.column}={self.codes[0]}", *self.codes[1:]])
        return option_text("drop", [self.column])


@dataclass(frozen=True, eq=False)
class Audit:
    """A cohort made ready for fitting, provided that `questions` is empty."""

    predictors: pd.DataFrame
    """Usable rows and columns, with the codes in `options.missing` blanked, indexed from 0."""
    outcome: Binary | TimeToEvent | None
    groups: np.ndarray
    """Each row's patient, numbered from 0. A patient's rows belong on one side of every split."""
    rows: np.ndarray
    """Positions, in the given table, of the rows that were kept."""
    options: CohortOptions
    """Names are spelled as in the table, and `missing` holds every code that was blanked."""
    id_columns: list[Hashable]
    """The --id column, or else the one identifier that best tells the patient, if there is any."""
    findings: list[Finding]
    questions: list[Question]
    strengths: pd.DataFrame
    """`column`, `observed`, `auroc_values`, `auroc_missingness`, strongest first; empty with no outcome."""
    rows_read: int
    event_labels: list[str]
    """The outcome's values that count as the event."""
    labels: pd.Series | None
    """The outcome as the table spells it."""
    sites: Grouping | None = None
    by_site: BySite | None = None

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def patients(self) -> int:
        return int(self.groups.max()) + 1

    @property
    def events(self) -> int | None:
        """Rows with the event, by the horizon if there is one."""
        return None if self.outcome is None else int(self.outcome.cases.sum())

    @property
    def outcome_name(self) -> Hashable | None:
        return self.options.outcome

    @property
    def without_doubted_codes(self) -> pd.DataFrame:
        """The predictors with questioned codes as gaps: a -999 or '?' is no measurement, and would wreck a mean."""
        return blank_codes(self.predictors, {each.column: each.codes for each in self.questions if each.codes})

    def log(self, prefix: str = "") -> None:
        """Put the cohort's size, and all that was left out or decided, in gapfit's log."""
        log = logging.getLogger("gapfit")
        by = "" if self.options.horizon is None else f" by {self.options.time} {self.options.horizon:.10g}"
        events = "" if self.events is None else f"{self.events:,} events{by}, "
        log.info("%s%s", prefix, f"{self.n_rows:,} rows, {events}{self.predictors.shape[1]:,} predictors.")
        for finding in self.findings:
            if finding.kind != "dropped":
                log.info("  %s", finding.message)

    @property
    def answered(self) -> CohortOptions:
        """The options with every suggested answer applied. They raise no further question."""
        options = self.options
        for question in self.questions:
            if question.codes:
                options = options.with_missing(question.column, question.codes)
            else:
                options = options.without(question.column)
        return options


class OpenQuestions(InputError):
    """The audit has questions, and nothing should be fitted until they are answered."""

    def __init__(self, audit: Audit) -> None:
        super().__init__(audit)
        self.audit = audit

    def __str__(self) -> str:
        questions = self.audit.questions
        count = "1 question needs" if len(questions) == 1 else f"{len(questions)} questions need"
        return "\n".join(
            [
                f"{count} an answer before anything is fitted:",
                *(f"  - {question.message} Suggested: {question.answer}" for question in questions),
                "If a column is known at the time of prediction and its values are real, confirm it "
                "with --keep COL instead (in Python, keep=[...]). --keep-all confirms them all.",
            ]
        )
