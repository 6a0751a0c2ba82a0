"""Another table, read as a model's training table was."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.api.inputs import Located
from gapfit.audit import CohortOptions
from gapfit.audit.duplicates import duplicate_sets
from gapfit.audit.links import joined, keys_of
from gapfit.audit.outcomes import Reading, read_outcome
from gapfit.data.frames import as_list
from gapfit.data.labels import TRUTHS, blank_codes, find_columns, label_key, values_named
from gapfit.data.outcome import Timed
from gapfit.data.statuses import NOBODY, spelled
from gapfit.errors import InputError, listing, suggestion
from gapfit.metrics import observed_risk
from gapfit.model import RiskModel
from gapfit.model.target import Recorded, long_follow_up
from gapfit.validated import validated

_OPTIONS = ("outcome", "event", "time", "horizon", "censored", "missing", "id", "sheet", "encoding")
_OTHER_LENGTH, _OTHER_HAZARD = 3, 1.5
"""Factors. The nearest usual units, weeks and months, are over four apart."""


@dataclass(frozen=True, eq=False)
class NewCohort:
    frame: pd.DataFrame
    """Every row, with the outcome's codes blanked."""
    options: CohortOptions
    """The model's own, overridden by the user's."""
    reading: Reading


def read_cohort(model: RiskModel, table: Located, options: dict[str, Any]) -> NewCohort:
    for keyword in options.keys() - set(_OPTIONS):
        raise InputError(f"A validation has no option {keyword!r}. {suggestion(keyword, _OPTIONS)}")
    given, recorded = validated(CohortOptions, options), model.recorded_
    frame = table.read(given, model.id_columns)
    columns = list(frame.columns)

    update = {"outcome": _column("outcome", given.outcome, recorded and recorded.outcome, columns)}
    if model.horizon_ is not None:
        update["time"] = _column("time", given.time, recorded and recorded.time, columns)
        update["horizon"] = model.horizon_ if given.horizon is None else given.horizon
    elif given.time is not None and given.horizon is None:
        raise InputError(
            f"The model gives the risk of {model.target_}, with no horizon. To score it on follow-up times, "
            "give the time by which that counts with --horizon."
        )
    chosen = given.model_copy(update=update).resolved(columns)
    for name in (chosen.outcome, chosen.time):
        if name is not None and find_columns(model.schema_.names, [name]).count(0):
            raise InputError(f"Column {name!r} is one of the model's predictors. Name the outcome's own column.")

    remembered = {**(model.missing or {}), **(recorded.missing if recorded else {})}
    places = zip(find_columns(remembered, columns), remembered.values(), strict=True)
    missing = {columns[place]: as_list(codes) for place, codes in places if place is not None}
    if recorded:
        # A column under a new name keeps its codes.
        for old, new in [(recorded.outcome, chosen.outcome), (recorded.time, chosen.time)]:
            missing |= {new: recorded.missing[old]} if old in recorded.missing and new is not None else {}
    chosen = chosen.model_copy(update={"missing": missing | chosen.missing})
    frame = blank_codes(frame, {name: codes for name, codes in chosen.missing.items() if name in update.values()})
    if recorded:
        chosen = chosen.model_copy(update=_meanings(recorded, frame[chosen.outcome].dropna(), chosen))
    if recorded and recorded.follow_up and given.horizon is None:
        _check_time_unit(recorded, _read_outcome(frame, chosen.model_copy(update={"horizon": None})).outcome)
    return NewCohort(frame, chosen, _read_outcome(frame, chosen))


def _read_outcome(frame: pd.DataFrame, options: CohortOptions) -> Reading:
    reading = read_outcome(frame, options)
    for question in reading.questions:
        raise InputError(f"{question.message} Declare it with {question.answer}, or recode it if it is real.")
    return reading


def _check_time_unit(recorded: Recorded, new: Any) -> None:
    """Refuse times that look stretched or shrunk. A longer study alone leaves the risk by the horizon as it was."""
    assert recorded.horizon is not None
    assert recorded.follow_up is not None
    follow_up, risk = long_follow_up(new), observed_risk(Timed(new.time, new.cause, recorded.horizon))
    hazard, usual = -np.log1p(-np.minimum([risk, recorded.risk], 0.999))
    is_reached = new.time.max() >= recorded.horizon
    is_stretched = follow_up >= _OTHER_LENGTH * recorded.follow_up and hazard * _OTHER_HAZARD < usual
    is_shrunk = follow_up * _OTHER_LENGTH <= recorded.follow_up and (hazard > _OTHER_HAZARD * usual or not is_reached)
    if is_stretched or is_shrunk:
        by_then = f"the risk by then is {risk:.1%}, against {recorded.risk:.1%}" if is_reached else "none reach it"
        raise InputError(
            f"Column {new.time_name!r} may be in another unit than in training, as days are to months or years. Its "
            f"times run to about {follow_up:,.10g}, against {recorded.follow_up:,.10g}. The horizon is "
            f"{recorded.horizon:.10g}, and {by_then}. Give --horizon in this table's unit; if that is training's, "
            f"confirm it with --horizon {recorded.horizon:.10g}."
        )


def _column(role: str, given: Any, remembered: Any, columns: list[Any]) -> Any:
    if given is not None:
        return given
    if remembered is None:
        raise InputError(f"The model does not know the name of its {role} column. Name it with --{role}.")
    if find_columns([remembered], columns) == [None]:
        raise InputError(
            f"The table has no column {remembered!r}, which held the {role} in training. Name its own with "
            f"--{role}. {suggestion(remembered, columns)}"
        )
    return remembered


def _meanings(recorded: Recorded, labels: pd.Series, given: CohortOptions) -> dict[str, list[Any]]:
    """The values for the event and for censoring, as this column spells them. A new value is never guessed at."""
    present = spelled(labels)
    if set(present) <= set(recorded.codes.values()) and not set(present) <= set(recorded.values):
        recorded = recorded.in_codes()
    known = {label_key(value) for value in values_named(labels, recorded.values)}
    are_truths = (known | set(map(label_key, present))) <= TRUTHS.keys()

    def among(values: list[Any]) -> list[Any]:
        keys = {label_key(value) for value in values_named(labels, values)}
        if are_truths:
            keys = {key for key, truth in TRUTHS.items() if truth in {TRUTHS.get(each) for each in keys}}
        return [value for value in present if label_key(value) in keys]

    is_timed = given.time is not None
    strange = [value for value in present if value not in among([*recorded.values, *given.event, *given.censored])]
    if strange and not given.event:
        raise InputError(
            f"Outcome {labels.name!r} has {listing(strange)}, which training never had (it had "
            f"{listing(recorded.values)}). List the event's values with --event"
            f"{' and those for censoring with --censored' * is_timed}, or declare an unknown outcome with --missing."
        )
    event = given.event or among(recorded.event) or recorded.event
    if not is_timed or given.censored or recorded.horizon is None:
        return {"event": event}
    if set(among(event)) != set(among(recorded.event)) and among(recorded.censored) != among([0]):
        raise InputError(
            f"The event's values differ from training, where {listing(recorded.censored) or 'nothing'} meant censored. "
            "Say which mean censored here with --censored."
        )
    # With a new value and no old one for censoring, the usual reading asks which is meant.
    return {"event": event, "censored": among(recorded.censored) or ([] if strange else [NOBODY])}


def patient_numbers(frame: pd.DataFrame, id_columns: list[Any], values: np.ndarray) -> np.ndarray:
    """Rows that share an ID, or are copies of each other, share a number."""
    return joined(len(frame), [*(keys_of(frame[name]) for name in id_columns[:1]), duplicate_sets(values)])
