"""`run` and `open_results`: a study from its file or recipe, and again from its folder."""

import os
from pathlib import Path
from typing import Any

import pandas as pd

from gapfit.api.engine import Out, execute, result_of
from gapfit.api.inputs import locate
from gapfit.api.progress import log
from gapfit.api.results import Result
from gapfit.audit import CohortOptions
from gapfit.data.frames import as_list
from gapfit.data.labels import find_columns
from gapfit.errors import InputError, listing, suggestion
from gapfit.study.checks import check_analysis, check_study
from gapfit.study.cohorts import read_cohort
from gapfit.study.entries import Catalogue
from gapfit.study.files import read_study, validated
from gapfit.study.folder import locked
from gapfit.study.manifest import MANIFEST, Manifest
from gapfit.study.runner import count_workers
from gapfit.study.spec import Cohort, Study
from gapfit.study.store import Store, Stored


def run(
    study: str | os.PathLike[str] | dict[str, Any],
    data: Any = None,
    *,
    outcome: Any = None,
    arms: Any = None,
    repeats: int | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: Out = None,
    store_rows: bool = False,
    **options: Any,
) -> Result:
    """Run a study: a recipe's name, the path of a TOML file, or a dict of the same shape.

    Parameters
    ----------
    data : a DataFrame or path for each of the study's cohorts, in order
    outcome : one or more outcomes. With it, `data` are the caller's own cohorts, and replace the study's
    arms : side arms to switch on, or "all"
    scheduler : the address of a dask.distributed scheduler, to use in place of local workers
    out : a folder to write as the work goes on; the same call resumes it
    options : `compare`'s cohort options. Each column named must be in at least one cohort
    """
    workers = count_workers(jobs)
    design = validated(Study, study) if isinstance(study, dict) else read_study(os.fspath(study))
    design = _overridden(design, as_list(arms), repeats, seed)
    check_study(Catalogue(design))
    tables = data if isinstance(data, list | tuple) else [] if data is None else [data]
    outcomes, chosen = as_list(outcome), validated(CohortOptions, options)
    cohorts, frames = _read_cohorts(design, [locate(table) for table in tables], outcomes)
    cohorts = _with_options(cohorts, frames, chosen)
    named = {cohort.name for cohort in cohorts}
    # An arm for cohorts that are not run has nothing to do, and must not turn into one for all.
    kept = {
        name: arm.model_copy(update={"cohorts": [cohort for cohort in arm.cohorts if cohort in named]})
        for name, arm in design.arms.items()
        if not arm.cohorts or named & set(arm.cohorts)
    }
    catalogue = Catalogue(design.model_copy(update={"cohorts": cohorts, "arms": kept}))
    check_study(catalogue)
    return execute(catalogue, frames, out, workers, scheduler, store_rows)


def open_results(folder: str | os.PathLike[str]) -> Result:
    """A finished study, from its stored predictions and the [analysis] table of its study.toml."""
    folder = Path(folder)
    manifest = Manifest.read(folder)
    if (folder / "study.toml").exists():
        manifest.study = manifest.study.model_copy(update={"analysis": read_study(folder / "study.toml").analysis})
        check_analysis(manifest.study, list(manifest.members))
    return result_of(Stored(manifest, Store(folder / MANIFEST.parent)))


def report_again(folder: str | os.PathLike[str]) -> Result:
    """Write a folder's analyses and report anew, without refitting."""
    Manifest.read(Path(folder))
    with locked(Path(folder)):
        result = open_results(folder)
        result.write_outputs(Path(folder))
    return result


def _overridden(study: Study, arms: list[str], repeats: int | None, seed: int | None) -> Study:
    table = study.model_dump()
    for name in study.arms if arms == ["all"] else arms:
        if name not in study.arms:
            raise InputError(f"The study has no arm {name!r}. {suggestion(name, study.arms)}")
        table["arms"][name]["enabled"] = True
    table["splits"]["repeats"] = study.splits.repeats if repeats is None else repeats
    table["seed"] = study.seed if seed is None else seed
    return validated(Study, table)


def _read_cohorts(
    study: Study, tables: list[tuple[str, str | None, pd.DataFrame | None]], outcomes: list[Any]
) -> tuple[list[Cohort], list[pd.DataFrame]]:
    """An entry and a table for each cohort and outcome."""
    wanted: list[tuple[Cohort, pd.DataFrame | None]] = []
    names = list(dict.fromkeys(cohort.name for cohort in study.cohorts))
    if outcomes:
        if not tables:
            raise InputError("--outcome names a column of your own cohort. Give its file with --data.")
        for number, (name, path, frame) in enumerate(tables, start=1):
            name = name if [table[0] for table in tables].count(name) == 1 else f"{name}-{number}"
            for outcome in dict.fromkeys(outcomes):
                # One outcome must never predict another.
                others = [other for other in outcomes if other != outcome]
                wanted.append((Cohort(name=name, data=path, outcome=outcome, drop=others), frame))
    elif len(tables) > len(names):
        raise InputError(
            f"{len(tables)} tables were given for the study's cohorts {listing(names)}. Give one for each, in "
            "order, or add --outcome to run the study on cohorts of your own."
        )
    else:
        given = dict(zip(names, tables, strict=False))
        for cohort in study.cohorts:
            if cohort.name in given:
                _, path, frame = given[cohort.name]
                wanted.append((cohort.model_copy(update={"data": path, "sha256": None}), frame))
            elif cohort.data or not given:
                wanted.append((cohort, None))
            else:
                log.warning("Cohort %r was given no data, so it is left out.", cohort.name)
    if len({(cohort.name, cohort.outcome) for cohort, _ in wanted}) < len(wanted):
        raise InputError("Key 'cohorts': two have the same name and outcome. Give each its own name.")

    read = [read_cohort(cohort, frame) for cohort, frame in wanted]
    for (before, _), (now, frame) in zip(wanted, read, strict=True):
        if before.sha256 not in (None, now.sha256):
            log.warning("The data of cohort %r have changed since the study file was written.", now.name)
        if not outcomes and now.outcome is not None and find_columns([now.outcome], list(frame)) == [None]:
            raise InputError(
                f"The table for cohort {now.name!r} has no column {now.outcome!r}, its outcome. Give one --data for "
                f"each of {listing(names)} in that order, or add --outcome to run the study on a cohort of your own."
            )
    return [cohort for cohort, _ in read], [frame for _, frame in read]


def _with_options(cohorts: list[Cohort], frames: list[pd.DataFrame], options: CohortOptions) -> list[Cohort]:
    """Add the options to each cohort that has their column; a column that none has is left for the audit to name."""

    def applies(name: Any, frame: pd.DataFrame) -> bool:
        having = [other for other in frames if find_columns([name], list(other)) != [None]]
        return not having or any(other is frame for other in having)

    updated = []
    for cohort, frame in zip(cohorts, frames, strict=True):
        update: dict[str, Any] = {
            "event": options.event or cohort.event,
            "keep_all": options.keep_all or cohort.keep_all,
        }
        for key in ("drop", "keep"):
            update[key] = [
                *getattr(cohort, key),
                *(name for name in getattr(options, key) if applies(name, frame)),
            ]
        update["missing"] = cohort.missing | {
            name: codes for name, codes in options.missing.items() if applies(name, frame)
        }
        if options.id is not None and applies(options.id, frame):
            update["id"] = options.id
        updated.append(cohort.model_copy(update=update))
    return updated
