"""Giving a study its data: the tables, outcomes and cohort options of one `run`."""

from typing import Any

import pandas as pd
from pydantic import Field

from gapfit.api.inputs import Located, locate
from gapfit.api.progress import log
from gapfit.audit import CohortOptions
from gapfit.audit.options import Label, Labels
from gapfit.data.labels import find_columns
from gapfit.errors import InputError, listing
from gapfit.options import split_list
from gapfit.study.spec import Cohort, Study
from gapfit.study.tables import read_cohort

Wanted = list[tuple[Cohort, pd.DataFrame | None]]


class Given(CohortOptions):
    """The cohort options of one `run`."""

    ampute: Labels = Field(default=[])
    driver: Label | None = None
    balance: Labels = Field(default=[])
    subgroups: Labels = Field(default=[])


def bind_cohorts(
    study: Study, data: Any, outcomes: list[Any], options: Given
) -> tuple[list[Cohort], list[pd.DataFrame]]:
    """An entry and a table for each cohort and outcome."""
    tables = [locate(table) for table in (data if isinstance(data, list | tuple) else [data]) if table is not None]
    is_own = bool(outcomes or not study.cohorts or (tables and not study.predicts))
    wanted = _own_cohorts(study, tables, outcomes) if is_own else _study_cohorts(study, tables)
    cohorts, frames, read = [], [], {}
    for entry, given in wanted:
        reading = {key: getattr(options, key) or getattr(entry, key) for key in ("id", "sheet", "encoding")}
        entry = entry.model_copy(update=reading | {"id": entry.id})
        if (source := (entry.data, *reading.values(), id(given))) not in read:
            read[source] = read_cohort(entry.model_copy(update=reading), given)
        found, frame = read[source]
        cohort = entry.model_copy(update={"data": found.data, "sha256": found.sha256})
        if entry.sha256 not in (None, cohort.sha256):
            log.warning("The data of cohort %r have changed since the study file was written.", cohort.name)
        if tables and not is_own and cohort.outcome is not None and not _has(frame, cohort.outcome):
            raise InputError(
                f"The table for cohort {cohort.name!r} has no column {cohort.outcome!r}, its outcome. Give --data in "
                f"the order {listing(_names(study))}, or add --outcome to run the study on a cohort of your own."
            )
        cohorts.append(cohort)
        frames.append(frame)
    cohorts = [
        _with_own_event(_with_options(cohort, frame, frames, options), frame)
        for cohort, frame in zip(cohorts, frames, strict=True)
    ]
    if len({(cohort.name, cohort.outcome, *map(str, cohort.event)) for cohort in cohorts}) < len(cohorts):
        raise InputError("Key 'cohorts': two have the same name and outcome. Give each its own name.")
    # Cohorts of one name share splits and imputations, which is right only for one table.
    if len({(cohort.name, cohort.sha256, cohort.sheet) for cohort in cohorts}) > len({each.name for each in cohorts}):
        raise InputError("Key 'cohorts': two have the same name but different data. Give each table its own name.")
    return [_without_other_outcomes(cohort, cohorts) for cohort in cohorts], frames


def _names(study: Study) -> list[str]:
    return list(dict.fromkeys(cohort.name for cohort in study.cohorts))


def _has(frame: pd.DataFrame, column: Any) -> bool:
    return find_columns([column], list(frame)) != [None]


def _with_own_event(cohort: Cohort, frame: pd.DataFrame) -> Cohort:
    """Read an outcome such as "status=2" as a column and its event."""
    column, _, events = str(cohort.outcome).rpartition("=")
    if not column or _has(frame, cohort.outcome):
        return cohort
    return cohort.model_copy(update={"outcome": column, "event": split_list([events])})


def _own_cohorts(study: Study, tables: list[Located], outcomes: list[Any]) -> Wanted:
    if not tables and outcomes:
        raise InputError("--outcome names a column of your own cohort. Give its file with --data.")
    if not tables:
        outcome = " and its outcome with --outcome" * study.predicts
        raise InputError(f"The study {study.name!r} runs on a cohort of your own. Give its file with --data{outcome}.")
    names = [name for name, _, _ in tables]
    return [
        (Cohort(name=name if names.count(name) == 1 else f"{name}-{number}", data=path, outcome=outcome), frame)
        for number, (name, path, frame) in enumerate(tables, start=1)
        for outcome in dict.fromkeys(outcomes or [None])
    ]


def _study_cohorts(study: Study, tables: list[Located]) -> Wanted:
    if len(tables) > len(_names(study)):
        raise InputError(
            f"{len(tables)} tables were given for the study's cohorts {listing(_names(study))}. Give one for each, "
            "in order, or add --outcome to run the study on cohorts of your own."
        )
    given = dict(zip(_names(study), tables, strict=False))
    wanted: Wanted = []
    for cohort in study.cohorts:
        if cohort.name in given:
            _, path, frame = given[cohort.name]
            reset = ["sha256"] if path else ["sha256", "sheet", "encoding"]
            wanted.append((cohort.model_copy(update={"data": path} | dict.fromkeys(reset)), frame))
        elif cohort.data or not given:
            wanted.append((cohort, None))
        else:
            log.warning("Cohort %r was given no data, so it is left out.", cohort.name)
    return wanted


def _with_options(cohort: Cohort, frame: pd.DataFrame, frames: list[pd.DataFrame], options: Given) -> Cohort:
    def applies(column: Any) -> bool:
        # A column that no cohort has goes to all, for the audit to name.
        return _has(frame, column) or not any(_has(other, column) for other in frames)

    def column(key: str) -> Any:
        given = getattr(options, key)
        return given if given is not None and applies(given) else getattr(cohort, key)

    return cohort.model_copy(
        update={
            "event": options.event or cohort.event,
            "horizon": cohort.horizon if options.horizon is None else options.horizon,
            "censored": options.censored or cohort.censored,
            **{key: column(key) for key in ("id", "time", "site", "driver")},
            **{
                key: list(filter(applies, getattr(options, key))) or getattr(cohort, key)
                for key in ("ampute", "balance", "subgroups")
            },
            "drop": list(dict.fromkeys([*cohort.drop, *filter(applies, options.drop)])),
            "keep": list(dict.fromkeys([*cohort.keep, *filter(applies, options.keep)])),
            "keep_all": options.keep_all or cohort.keep_all,
            "missing": cohort.missing | {name: codes for name, codes in options.missing.items() if applies(name)},
        }
    )


def _without_other_outcomes(cohort: Cohort, cohorts: list[Cohort]) -> Cohort:
    """One outcome of a table must not predict another, unless it is kept by name."""
    same = [other for other in cohorts if (other.sha256, other.sheet) == (cohort.sha256, cohort.sheet)]
    outcomes = [name for other in same for name in (other.outcome, other.time)]
    settled = [None, cohort.outcome, cohort.time, *cohort.drop, *cohort.keep, *cohort.leaks]
    others = [outcome for outcome in dict.fromkeys(outcomes) if outcome not in settled]
    return cohort.model_copy(update={"drop": [*cohort.drop, *others]})
