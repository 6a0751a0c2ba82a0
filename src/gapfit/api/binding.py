"""Giving a study its data: the tables, outcomes and cohort options of one `run`."""

from typing import Any

import pandas as pd

from gapfit.api.inputs import locate
from gapfit.api.progress import log
from gapfit.audit import CohortOptions
from gapfit.data.labels import find_columns
from gapfit.errors import InputError, listing
from gapfit.study.cohorts import read_cohort
from gapfit.study.spec import Cohort, Study

Located = tuple[str, str | None, pd.DataFrame | None]
Wanted = list[tuple[Cohort, pd.DataFrame | None]]


def bind_cohorts(
    study: Study, data: Any, outcomes: list[Any], options: CohortOptions
) -> tuple[list[Cohort], list[pd.DataFrame]]:
    """An entry and a table for each cohort and outcome."""
    tables = [locate(table) for table in (data if isinstance(data, list | tuple) else [data]) if table is not None]
    wanted = _own_cohorts(tables, outcomes) if outcomes else _study_cohorts(study, tables)
    if len({(cohort.name, cohort.outcome) for cohort, _ in wanted}) < len(wanted):
        raise InputError("Key 'cohorts': two have the same name and outcome. Give each its own name.")
    cohorts, frames = [], []
    for entry, given in wanted:
        cohort, frame = read_cohort(entry, given)
        if entry.sha256 not in (None, cohort.sha256):
            log.warning("The data of cohort %r have changed since the study file was written.", cohort.name)
        if tables and not outcomes and cohort.outcome is not None and not _has(frame, cohort.outcome):
            raise InputError(
                f"The table for cohort {cohort.name!r} has no column {cohort.outcome!r}, its outcome. Give --data in "
                f"the order {listing(_names(study))}, or add --outcome to run the study on a cohort of your own."
            )
        cohorts.append(cohort)
        frames.append(frame)
    cohorts = [_with_options(*pair, frames, options) for pair in zip(cohorts, frames, strict=True)]
    return [_without_other_outcomes(cohort, cohorts) for cohort in cohorts], frames


def _names(study: Study) -> list[str]:
    return list(dict.fromkeys(cohort.name for cohort in study.cohorts))


def _has(frame: pd.DataFrame, column: Any) -> bool:
    return find_columns([column], list(frame)) != [None]


def _own_cohorts(tables: list[Located], outcomes: list[Any]) -> Wanted:
    if not tables:
        raise InputError("--outcome names a column of your own cohort. Give its file with --data.")
    names = [name for name, _, _ in tables]
    return [
        (Cohort(name=name if names.count(name) == 1 else f"{name}-{number}", data=path, outcome=outcome), frame)
        for number, (name, path, frame) in enumerate(tables, start=1)
        for outcome in dict.fromkeys(outcomes)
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
            wanted.append((cohort.model_copy(update={"data": path, "sha256": None}), frame))
        elif cohort.data or not given:
            wanted.append((cohort, None))
        else:
            log.warning("Cohort %r was given no data, so it is left out.", cohort.name)
    return wanted


def _with_options(cohort: Cohort, frame: pd.DataFrame, frames: list[pd.DataFrame], options: CohortOptions) -> Cohort:
    def applies(column: Any) -> bool:
        # A column that no cohort has goes to all, for the audit to name.
        return _has(frame, column) or not any(_has(other, column) for other in frames)

    return cohort.model_copy(
        update={
            "event": options.event or cohort.event,
            "drop": list(dict.fromkeys([*cohort.drop, *filter(applies, options.drop)])),
            "keep": list(dict.fromkeys([*cohort.keep, *filter(applies, options.keep)])),
            "keep_all": options.keep_all or cohort.keep_all,
            "missing": cohort.missing | {name: codes for name, codes in options.missing.items() if applies(name)},
            "id": options.id if options.id is not None and applies(options.id) else cohort.id,
        }
    )


def _without_other_outcomes(cohort: Cohort, cohorts: list[Cohort]) -> Cohort:
    """One outcome of a table must not predict another, unless it is kept by name."""
    outcomes = [other.outcome for other in cohorts if other.sha256 == cohort.sha256]
    settled = [None, cohort.outcome, *cohort.drop, *cohort.keep, *cohort.leaks]
    others = [outcome for outcome in dict.fromkeys(outcomes) if outcome not in settled]
    return cohort.model_copy(update={"drop": [*cohort.drop, *others]})
