"""How the stacks' scores are spread: by meta-learner, by size, and by base learner.

Stacks share their patients and their parts, so these describe one cohort, and nothing here is a test.
"""

import itertools

import numpy as np
import pandas as pd

from gapfit.analysis.sweep.scores import SIDES
from gapfit.metrics import METRICS

ALL = "all"
"""In place of a number of features: the subsets together."""
_FIFTH = 0.2


def long_scores(stacks: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """A row for each stack, metric and side. `merit` places its score in its panel's range: 0 is worst, 1 best."""
    parts = []
    for metric, side in itertools.product(metrics, SIDES):
        score = stacks[f"{side}_{metric}"]
        gap = (score - METRICS[metric].ideal).abs()
        best, worst = (gap.groupby(stacks["panel"]).transform(end) for end in ("min", "max"))
        found = {"metric": metric, "side": side, "score": score, "merit": (worst - gap) / (worst - best)}
        parts.append(stacks[["panel", "features", "meta", "base", "size"]].assign(**found))
    return pd.concat(parts, ignore_index=True).dropna(subset="score")


def summarise(long: pd.DataFrame, by: str) -> pd.DataFrame:
    """Each group's mean, median and range, and its stacks' shares in the top and bottom fifths of the panel's range.

    `standing` says whether the group's mean lies in one of those fifths. A stack counts for each of its base learners.
    """
    if by == "base":
        long = long.assign(base=long["base"].str.split(",")).explode("base")
    long = long.assign(top=long["merit"] >= 1 - _FIFTH, bottom=long["merit"] <= _FIFTH)
    if long["features"].nunique() > 1:
        long = pd.concat([long, long.assign(features=ALL)])
    table = long.groupby(["panel", "metric", "side", "features", by], sort=False).agg(
        stacks=("score", "size"),
        mean=("score", "mean"),
        median=("score", "median"),
        lowest=("score", "min"),
        highest=("score", "max"),
        top_fifth=("top", "mean"),
        bottom_fifth=("bottom", "mean"),
        merit=("merit", "mean"),
    )
    merit = table.pop("merit")
    table.insert(table.columns.get_loc("lowest"), "range", table["highest"] - table["lowest"])
    table["standing"] = np.select([merit >= 1 - _FIFTH, merit <= _FIFTH], ["adequate", "poor"], "")
    return table.reset_index()


def correlations(stacks: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """Pearson's r between training and validation scores: over all stacks, by meta-learner and by size."""
    rows = []
    for by, metric in itertools.product([ALL, "meta", "size"], metrics):
        for (panel, group), own in stacks.assign(**{ALL: ALL}).groupby(["panel", by], sort=False):
            pairs = own[[f"{side}_{metric}" for side in SIDES]].dropna().to_numpy().T
            defined = pairs.shape[1] > 2 and np.ptp(pairs, axis=1).min() > 1e-12
            rows.append(
                (panel, by, str(group), metric, pairs.shape[1], np.corrcoef(pairs)[0, 1] if defined else np.nan)
            )
    return pd.DataFrame(rows, columns=["panel", "by", "group", "metric", "stacks", "r"])


def boxes(long: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tukey's box for each meta-learner and size, and the stacks that lie beyond its whiskers."""
    keys = ["panel", "metric", "side", "features", "meta", "size"]
    scores = long.groupby(keys, sort=False)["score"]
    first, third = (scores.transform("quantile", share) for share in (0.25, 0.75))
    inside = long["score"].between(first - 1.5 * (third - first), third + 1.5 * (third - first))
    table = long.assign(first=first, third=third, inside=long["score"].where(inside)).groupby(keys, sort=False)
    return table.agg(
        stacks=("score", "size"),
        mean=("score", "mean"),
        low=("inside", "min"),
        first_quartile=("first", "first"),
        median=("score", "median"),
        third_quartile=("third", "first"),
        high=("inside", "max"),
    ).reset_index(), long.loc[~inside, [*keys, "base", "score"]]
