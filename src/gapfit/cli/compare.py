"""`gapfit compare`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from gapfit.cli import common as option
from gapfit.cli.common import Items
from gapfit.options import split_list

if TYPE_CHECKING:
    from gapfit.api.results import Comparison


@option.takes_cohort
def compare(
    context: typer.Context,
    data: option.Data,
    outcome: option.Outcome,
    *,
    cohort: option.Cohort,
    subgroups: option.Subgroups = None,
    strategies: Annotated[Items, option.listed("S,..", "Such as mean+indicator,mice,pmm,knn,native.")] = None,
    learners: Annotated[
        Items, option.listed("L,..", "By default logistic (with --time, cox), forest, xgboost and blend.")
    ] = None,
    repeats: Annotated[int | None, option.listed("N", "Of five folds. By default 3, and 1 above 5,000 rows.")] = None,
    seed: option.Seed = 0,
    jobs: option.Jobs = None,
    store_rows: option.StoreRows = False,
    out: option.Folder = None,
) -> None:
    """Recommend a strategy and learner; write a report and a model."""
    from gapfit.api import comparison

    with option.asking(context):
        result = comparison.compare(
            data,
            outcome,
            subgroups=split_list(subgroups),
            strategies=split_list(strategies) or None,
            learners=split_list(learners) or None,
            repeats=repeats,
            seed=seed,
            jobs=jobs,
            out=out or True,
            store_rows=store_rows,
            **cohort,
        )
    show_comparison(result)


def show_comparison(result: "Comparison") -> None:
    names = {"brier": "Brier", "scaled_brier": "scaled Brier", "auroc": "AUROC"}
    table = result.ranking[["strategy", "learner", "brier", "scaled_brier", "auroc", "slope", "standing"]]
    if not result.verdict.useful:
        table = table.assign(standing=table["standing"].replace("recommended", "chosen, not useful"))
    formats = {"Brier": "{:.4f}".format, "slope": "{:.2f}".format}
    if result.analysis.sites:
        print("Ranking on held-out sites:")
    print(table.rename(columns=names).to_string(index=False, formatters=formats, float_format="{:.3f}".format))
    for failed in result.summary["failed"]:
        print(f"Failed: {failed['strategy']} with {failed['learner']}. {failed['reason']}")
    for groups in (result.sites, result.subgroups):
        if groups is not None:
            shown = groups[["column", "group", "patients", "events", "auroc", "oe_ratio", "slope", "too_small"]]
            print("\n" + shown.to_string(index=False, float_format="{:.2f}".format, na_rep="-", max_rows=30))
    print(f"\n{result.verdict}\n")
    assert result.folder is not None
    print(f"Report: {result.folder / 'report.html'}")
    if (model := result.folder / "model.gapfit").exists() and result.verdict.useful:
        print(f"Score new patients: gapfit predict {shlex.quote(str(model))} new_patients.csv")
