"""`run` and `open_results`: a study from its file or recipe, and again from its folder."""

import os
from pathlib import Path
from typing import Any

from gapfit.api.binding import Given, bind_cohorts
from gapfit.api.engine import Out, execute, result_of
from gapfit.api.results import Result
from gapfit.data.frames import as_list
from gapfit.errors import InputError, suggestion
from gapfit.study.checks import check_analysis, check_study
from gapfit.study.entries import Catalogue
from gapfit.study.files import read_study
from gapfit.study.folder import MANIFEST, locked
from gapfit.study.manifest import Manifest
from gapfit.study.runner import count_workers
from gapfit.study.spec import Study
from gapfit.study.store import Store, Stored
from gapfit.validated import validated

Source = str | os.PathLike[str] | dict[str, Any]


def run(
    study: Source,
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
    outcome : one or more outcomes, each a column or "COLUMN=EVENT". With it, or in a study that has no learner,
        `data` are the caller's own cohorts, and replace the study's
    arms : side arms to switch on, or "all"
    scheduler : the address of a dask.distributed scheduler, to use in place of local workers
    out : a folder to write as the work goes on; the same call resumes it
    options : `compare`'s cohort options, and `ampute`, `driver` and `balance`. Each column named
        must be in at least one cohort
    """
    workers = count_workers(jobs)
    design = adjusted_study(study, arms, repeats, seed)
    cohorts, frames = bind_cohorts(design, data, as_list(outcome), validated(Given, options))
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


def adjusted_study(source: Source, arms: Any, repeats: int | None, seed: int | None) -> Study:
    """The study, checked, with side arms switched on and any other number of repeats or seed."""
    study = validated(Study, source) if isinstance(source, dict) else read_study(os.fspath(source))
    table = study.model_dump()
    for name in study.arms if as_list(arms) == ["all"] else as_list(arms):
        if name not in study.arms:
            raise InputError(f"The study has no arm {name!r}. {suggestion(name, study.arms)}")
        table["arms"][name]["enabled"] = True
    table["splits"]["repeats"] = study.splits.repeats if repeats is None else repeats
    table["seed"] = study.seed if seed is None else seed
    study = validated(Study, table)
    check_study(Catalogue(study))
    return study
