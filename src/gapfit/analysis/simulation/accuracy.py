"""How near each strategy came to the hidden cells, on a scale where the mean or mode scores 0 and the truth 1."""

import pandas as pd

from gapfit.analysis.simulation.design import Design, Section, Unsupported, distinct
from gapfit.analysis.simulation.summaries import quartiles

KINDS = {"numeric": "numbers", "nominal": "categories"}
_KEYS = ["cohort", "rows", "mechanism", "rate", "strategy", "kind"]


def against_the_mean(design: Design) -> Section:
    """Medians and quartiles over repeats, of the mean over columns. A multiple imputer's draws are each scored."""
    if (probe := design.probe("imputation")) is None:
        raise Unsupported("an imputer under a mechanism")
    if design.study.analysis.numeric_score == "rmse":
        probe = probe.assign(score=probe["score_rmse"].where(probe["kind"] == "numeric", probe["score"]))
    by_repeat = probe.groupby([*_KEYS, "repeat"], sort=False)["score"].mean().unstack("repeat")
    every = [series for arm in design.every_arm.values() for series in arm]
    conditions, strategies = distinct(each.condition for each in every), distinct(str(each.strategy) for each in every)
    rows = [
        dict(zip(_KEYS, key, strict=True)) | quartiles(scores)
        for key, scores in zip(by_repeat.index, by_repeat.to_numpy(), strict=True)
    ]
    rows.sort(
        key=lambda row: (
            design.cohorts.index(row["cohort"]),
            conditions.index((row["mechanism"], row["rate"])),
            strategies.index(row["strategy"]),
            row["kind"] != "numeric",
        )
    )
    table = pd.DataFrame(rows)
    if not design.arms:
        table["strategy"] = table["strategy"].map({str(each): name for each, name in design.imputer_names().items()})
    return Section({"imputation_accuracy": table}, _sentences(over_conditions(design, table)))


def held_out(table: pd.DataFrame) -> pd.DataFrame:
    """The test rows' scores, or the training rows' where only those lost cells."""
    return table[table["rows"] == ("test" if (table["rows"] == "test").any() else "training")]


def over_conditions(design: Design, table: pd.DataFrame) -> pd.Series:
    """By cohort, kind and strategy, the mean of the medians under the first arm's conditions, if it has them all."""
    table, arm = held_out(table), design.every_arm[design.main or next(iter(design.every_arm))]
    conditions = {series.condition for series in arm}
    table = table.loc[[at in conditions for at in zip(table["mechanism"], table["rate"], strict=True)]]
    medians = table.groupby(["cohort", "kind", "strategy"], sort=False)["median"]
    counts = medians.count()
    return medians.mean()[counts == counts.groupby(level=[0, 1]).transform("max")].dropna()


def _sentences(scores: pd.Series) -> list[str]:
    sentences = []
    for cohort, own in scores.groupby(level="cohort", sort=False):
        parts = [
            f"{found.idxmax()[2]} for {KINDS[kind]} ({found.max():z.2f})"
            for kind, found in own.groupby(level="kind", sort=False)
        ]
        sentences.append(
            f"In {cohort}, the hidden cells were best restored by {' and '.join(parts)}, where the mean or mode "
            "scores 0 and the truth 1."
        )
    return sentences
