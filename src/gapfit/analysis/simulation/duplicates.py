"""What splitting by rows does to the scores of a cohort whose rows repeat."""

import pandas as pd

from gapfit.analysis.simulation.design import COLUMN, Design, Section, Unsupported
from gapfit.analysis.simulation.phrases import metric_name, span
from gapfit.study.cohorts import APART

_KEYS = ["learner", "mechanism", "rate", "strategy"]


def apart_and_together(design: Design, imputers: pd.DataFrame) -> Section:
    """The two are split differently, so nothing is paired or tested."""
    scores = [
        series.labels
        | {"measure": metric_name(design.metric), "score": pd.Series(own[:, COLUMN[design.metric]]).mean()}
        for series, own in design.scores.items()
        if not (series.leaky or series.strategy.drops_patients)
    ]
    scores += [row | {"learner": "", "measure": "RMSE", "score": row["rmse"]} for row in imputers.to_dict("records")]
    table = pd.DataFrame(scores, columns=["cohort", *_KEYS, "measure", "score"])
    twins = {
        cohort: design.namer.cohorts[facts.name.removesuffix(APART), facts.outcome]
        for cohort, facts in design.facts.items()
        if facts.name.endswith(APART)
    }
    apart = table[table["cohort"].isin(twins)].rename(columns={"score": "apart"})
    apart["cohort"] = [twins[cohort] for cohort in apart["cohort"]]
    both = (
        table.rename(columns={"score": "together"}).merge(apart, on=["cohort", *_KEYS, "measure"]) if twins else apart
    )
    if both.empty:
        raise Unsupported("splits.also_apart, and a cohort with repeated rows")
    both["difference"] = both["apart"] - both["together"]
    sentences = []
    for (cohort, measure), own in both.groupby(["cohort", "measure"], sort=False):
        overview = design.facts[cohort].overview
        sentences.append(
            f"The {overview.n_rows:,} rows of {cohort} are {overview.patients:,} patients. The {measure} was "
            f"{span(own['together'])} with each patient's rows kept together, and {span(own['apart'])} with duplicates "
            "apart, where a method can look up a test row's copy in training. Only the first says how it would do on "
            "new patients."
        )
    return Section({"duplicates": both}, [" ".join(sentences)])
