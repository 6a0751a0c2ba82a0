"""The outcome of a cohort: which rows have one, how it is read, and what is doubtful about it."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from gapfit.audit.codes import code_question, probable_codes, probable_outcome_codes
from gapfit.audit.options import CohortOptions
from gapfit.audit.result import Finding, Question
from gapfit.data.labels import TRUTHS, codes_of, label_key, values_named
from gapfit.data.outcome import CENSORED, COMPETING, EVENT, Binary, read_binary
from gapfit.data.statuses import spelled
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import InputError, counted

_EVENT = re.compile(r"\b(dead|died|death|deceased|expired|yes|event|case|positive|present)\b")
_NO_EVENT = re.compile(r"\b(no|not|non|none|alive|living|surviv\w*|censor\w*|control|healthy|negative|absent|free)\b")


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
    event, censored = _meant(labels, options)
    if options.time is None:
        binary, questions = _read_binary(labels, event)
        return Reading(rows, binary, labels, spelled(labels[binary.event]), findings, questions)

    times = frame[options.time].iloc[rows].reset_index(drop=True)
    timed = TimeToEvent(times, labels, np.inf if options.horizon is None else options.horizon, event, censored)
    if options.horizon is not None:
        timed.check_horizon()
    # Follow-up can end on the day that it starts.
    codes = [code for code in probable_codes(times) if code.value != 0]
    questions = [code_question(options.time, codes)] if codes else []
    if codes_of(labels) and (unknown := probable_outcome_codes(labels, [*event, *censored])):
        questions.append(code_question(labels.name, unknown, " Otherwise it counts as a competing event."))
    return Reading(rows, timed, labels, timed.event_labels, [*findings, _as_read(timed)], questions)


def _meant(labels: pd.Series, options: CohortOptions) -> tuple[list[Hashable], list[Hashable]]:
    """The values for the event and for censoring. With value labels, each may be given by its code.

    The codes 1 and 0 are still the defaults, but not against what their labels say.
    """
    event, censored = values_named(labels, options.event), values_named(labels, options.censored)
    seen = {label: code for label, code in codes_of(labels).items() if (labels == label).any()}
    by_code = {label_key(code): label for label, code in seen.items()}
    if {label_key(label) for label in seen} <= TRUTHS.keys():
        if not event and by_code.keys() == {"0", "1"} and TRUTHS[label_key(by_code["0"])]:
            raise InputError(
                f"Outcome {labels.name!r} has code 0 for {by_code['0']!r} and 1 for {by_code['1']!r}, so it is "
                "unclear which is the event. Give its label with --event (in Python, event=[...])."
            )
        return event, censored
    zero, one = by_code.get("0", ""), by_code.get("1", "")
    if not event and by_code.keys() == {"0", "1"} and (_is_no_event(zero) or not _is_no_event(one)):
        event = [one] * (not _is_an_event(zero))
    if options.time is not None and not censored and zero and not _is_an_event(zero):
        censored = [zero]
    return event, censored


def _is_no_event(label: str) -> bool:
    return bool(_NO_EVENT.search(label_key(label)))


def _is_an_event(label: str) -> bool:
    return bool(_EVENT.search(label_key(label))) and not _is_no_event(label)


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
        f"Status {outcome.labels.name!r} was read with {', '.join(meanings)}, counted at any time. "
        f"Column {outcome.time_name!r} is its length, and no predictor."
    )
    return Finding("follow_up", outcome.labels.name, message)
