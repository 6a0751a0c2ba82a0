"""Each evaluation of a sweep, with its training score beside its validation score."""

import pandas as pd

from gapfit.errors import InputError
from gapfit.metrics import METRICS
from gapfit.study.store import Stored

SIDES = ("training", "validation")
SPLIT = ["repeat", "fold"]
CANDIDATE = ["arm", "strategy", "learner", "settings"]

_PLACE = ["cohort", "outcome", "mechanism", "rate"]
_REPORTED = ("auroc", "f1", "balanced_accuracy", "kappa", "brier")


def reported_metrics(stored: Stored) -> list[str]:
    """The study's own metric first, then the others that its outcomes have."""
    scored = stored.records.dropna(axis=1, how="all")
    return [name for name in dict.fromkeys([stored.study.analysis.metric, *_REPORTED]) if name in scored]


def name_panels(rows: pd.DataFrame, records: pd.DataFrame) -> pd.Series:
    """Each row's panel: its outcome, with whatever else tells apart the records that are not rivals."""
    names = rows["outcome"]
    if records["cohort"].nunique() > 1:
        names = rows["cohort"] + ": " + names
    if records["rate"].any():
        names = names + (", " + rows["mechanism"] + rows["rate"].map(" {:.4g}".format)).where(rows["rate"] > 0, "")
    return names + rows["settings"].str.contains(r"(?:^| )with=").map({True: ", with leaks", False: ""})


def evaluations(stored: Stored, metrics: list[str]) -> pd.DataFrame:
    """A row for each record that gave risks, under the record's index, in the panels that have stacks.

    Only a swept stack has a `meta`. Each metric has a column for each side, as in `training_auroc`.
    """
    records, keys = stored.records[stored.records["status"] == "ok"], [*_PLACE, *SPLIT, *CANDIDATE]
    parts = records["settings"].str.extract(r"\bmeta=(?P<meta>\S+) (?:\S+ )?base=(?P<base>\S+)")
    # An ordinary stack shows its settings in alphabetical order, so this order is the sweep's alone.
    if parts["meta"].isna().all():
        raise InputError(f"Every stack failed. The first reason: {stored.probes['failures']['reason'].iloc[0]}")
    training, validation = (
        table.set_index(keys)[metrics].add_prefix(f"{side}_")
        for side, table in zip(SIDES, [stored.probes["training"], records], strict=True)
    )
    rows = records[[*keys, "features"]].join(parts).join(training, on=keys).join(validation, on=keys)
    rows.insert(0, "panel", name_panels(rows, stored.records))
    rows.insert(rows.columns.get_loc("base") + 1, "size", rows["base"].str.count(",").astype("Int64") + 1)
    return rows[rows["panel"].isin(rows.loc[rows["meta"].notna(), "panel"])]


def over_splits(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each candidate, with its scores averaged over the splits."""
    how = {"features": "max", "meta": "first", "base": "first", "size": "first"}
    how |= dict.fromkeys([name for name in rows if name.startswith(SIDES)], "mean")
    return rows.groupby(["panel", *CANDIDATE], sort=False).agg(how).reset_index()


def shortfall(scores: pd.Series, metric: str) -> pd.Series:
    """How far each score is from the ideal; endless where there is none."""
    return (scores - METRICS[metric].ideal).abs().fillna(float("inf"))
