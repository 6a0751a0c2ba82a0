"""The outcome of a cohort: which rows have one, how it is read, and what is doubtful about it."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gapfit.audit.codes import code_question, probable_codes, probable_outcome_codes
from gapfit.audit.options import CohortOptions
from gapfit.audit.result import Finding, Question
from gapfit.data.outcome import CENSORED, COMPETING, EVENT, Binary, read_binary
from gapfit.data.statuses import spelled
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError, counted


@dataclass(frozen=True, eq=False)
class Reading:
    """The outcome of the table's `rows`, which are those that have one."""

    rows: np.ndarray
    outcome: Binary | TimeToEvent | None = None
    labels: pd.Series | None = None
    event_labels: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


def read_outcome(frame: pd.DataFrame, options: CohortOptions) -> Reading:
    """Read the outcome from a frame whose declared codes are already blank."""
    if options.outcome is None:
        return Reading(np.arange(len(frame)))
    known, findings = np.ones(len(frame), dtype=bool), []
    for role, name in [("Outcome", options.outcome), ("Time", options.time)]:
        if name is None:
            continue
        gaps = frame[name].isna().to_numpy() & known
        known &= ~gaps
        if not known.any():
            raise InputError(f"{role} {name!r} is empty in every row. Name a column that holds the {role.lower()}.")
        if gaps.any():
            message = f"{role} {name!r} is missing in {counted(int(gaps.sum()), 'row')}, left out of the analysis."
            findings.append(Finding("no_outcome", name, message))
    rows = np.flatnonzero(known)
    labels = frame[options.outcome].iloc[rows].reset_index(drop=True)
    if options.time is None:
        binary, questions = _read_binary(labels, list(options.event))
        return Reading(rows, binary, labels, spelled(labels[binary.event]), findings, questions)

    times = frame[options.time].iloc[rows].reset_index(drop=True)
    timed = TimeToEvent(
        times, labels, np.inf if options.horizon is None else options.horizon, options.event, options.censored
    )
    if options.horizon is not None:
        timed.check_horizon()
    # Follow-up can end on the day that it starts.
    codes = [code for code in probable_codes(times) if code.value != 0]
    questions = [code_question(options.time, codes)] if codes else []
    return Reading(rows, timed, labels, timed.event_labels, [*findings, _as_read(timed)], questions)


def _read_binary(labels: pd.Series, event: list[Hashable]) -> tuple[Binary, list[Question]]:
    codes = probable_outcome_codes(labels, event)
    try:
        outcome = read_binary(labels, event)
    except InputError as error:
        if not codes:
            raise
        answer = code_question(labels.name, codes).answer
        raise InputError(f"{error} If an outcome is unknown, declare its code: {answer}.") from None
    return outcome, [code_question(labels.name, codes, " Otherwise it counts as no event.")] if codes else []


def _as_read(outcome: TimeToEvent) -> Finding:
    meanings = [
        f"{' or '.join(spelled(outcome.labels[rows]))} as {meaning} ({counted(int(rows.sum()), 'row')})"
        for cause, meaning in [(EVENT, "the event"), (CENSORED, "censoring"), (COMPETING, "a competing event")]
        if (rows := outcome.cause == cause).any()
    ]
    message = (
        f"Status {outcome.labels.name!r} was read with {', '.join(meanings)}, over all of follow-up. "
        f"Column {outcome.time_name!r} is its length, and no predictor."
    )
    return Finding("follow_up", outcome.labels.name, message)
