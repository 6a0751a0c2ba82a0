"""`gapfit run`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gapfit.cli import common as option
from gapfit.cli.common import Items
from gapfit.cli.compare import show_comparison
from gapfit.errors import InputError
from gapfit.options import split_list

if TYPE_CHECKING:
    from gapfit.api.results import Result

_STUDY = "A TOML study file, or a recipe: factorial, registry, pso-stacking or stacked-ensembles."


@option.takes_cohort
def run(
    context: typer.Context,
    study: Annotated[str, typer.Argument(metavar="STUDY", help=_STUDY)],
    data: Annotated[list[Path] | None, option.listed("FILE", "One for each of the study's cohorts, in order.")] = None,
    outcome: Annotated[Items, option.listed("COL", "Run on your own cohorts. Repeat for more outcomes.")] = None,
    *,
    cohort: option.Cohort,
    subgroups: option.Subgroups = None,
    ampute: Annotated[Items, option.listed("COL,..", "The columns in which gaps are made.")] = None,
    driver: Annotated[str | None, option.listed("COL", "The column on which those gaps depend.")] = None,
    balance: Annotated[Items, option.listed("COL,..", "Columns that the splits keep in balance.")] = None,
    arms: Annotated[Items, option.listed("ARM,..", "Side arms to switch on, or `all`.")] = None,
    repeats: Annotated[int | None, option.listed("N", "In place of the study's own.")] = None,
    seed: Annotated[int | None, option.listed("N", "In place of the study's own.")] = None,
    jobs: option.Jobs = None,
    scheduler: Annotated[str | None, option.listed("ADDRESS", "Run on this Dask cluster.")] = None,
    store_rows: option.StoreRows = False,
    out: option.Folder = None,
    show: Annotated[bool, typer.Option("--show", help="Print the study's TOML, to edit, and stop.")] = False,
) -> None:
    """Run a simulation study. The same command resumes it."""
    from gapfit.api import studies
    from gapfit.study.files import as_toml, study_text

    scenario = {"ampute": split_list(ampute), "driver": driver, "balance": split_list(balance)}
    scenario["subgroups"] = split_list(subgroups)
    cohort |= {name: value for name, value in scenario.items() if value}
    if show:
        if data or outcome or any(cohort.values()):
            raise InputError("--show reads no data. Leave out the cohort's options, and write them in the file.")
        adjusted = studies.adjusted_study(study, split_list(arms), repeats, seed)
        # The file's own text has its comments.
        print(as_toml(adjusted) if arms or repeats or seed is not None else study_text(study), end="")
        return

    with option.asking(context):
        result = studies.run(
            study,
            data,
            outcome=outcome,
            arms=split_list(arms),
            repeats=repeats,
            seed=seed,
            jobs=jobs,
            scheduler=scheduler,
            out=out or True,
            store_rows=store_rows,
            **cohort,
        )
    show_result(result)


def show_result(result: "Result") -> None:
    from gapfit.api.results import Comparison

    if isinstance(result, Comparison):
        show_comparison(result)
        return
    for paragraph in str(result).splitlines():
        print(textwrap.fill(paragraph, 80, break_on_hyphens=False), end="\n\n")
    print(f"Report: {Path(result.folder or '', 'report.html')}")
