"""The stack and the single learners that the training rows choose, and what they score on the validation rows.

The best validation score of thousands is flattered by chance. These were chosen before any was seen.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from gapfit.analysis.sweep.scores import SIDES, SPLIT, shortfall
from gapfit.metrics import METRICS
from gapfit.seeds import derive_seed
from gapfit.study.store import Predictions, Stored

STACK, SINGLE, TREE = "chosen stack", "chosen single learner", "frugal-tree"
FEWEST_FOR_AN_INTERVAL = 10
"""Validation patients with the event, and without. A bootstrap of fewer gives intervals that are far too narrow."""
_RESAMPLES = 1000


def choices(rows: pd.DataFrame, metric: str) -> pd.DataFrame:
    """In each panel and split, each contender's evaluation with the best training score; of equals, the smallest.

    The contenders are the stacks together, the other learners together, and each of those by itself.
    """
    stacks, others = rows[rows["meta"].notna()], rows[rows["meta"].isna()]
    base = others[others["learner"].isin(stacks["base"].drop_duplicates().str.split(",").explode())]
    entered = [
        stacks.assign(contender=STACK),
        base.assign(contender=SINGLE),
        others.assign(contender=others["learner"]),
    ]
    table = pd.concat(entered).rename_axis("record").reset_index()
    ranked = table.assign(gap=shortfall(table[f"training_{metric}"], metric)).sort_values(["gap", "size", "features"])
    kept = table.loc[ranked.drop_duplicates(["panel", "contender", *SPLIT]).index]
    order = {name: place for place, name in enumerate([STACK, SINGLE, *base["learner"].unique()])}
    return kept.assign(place=kept["contender"].map(order)).sort_values(["place", "record"]).drop(columns="place")


def contenders(stored: Stored, chosen: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Each contender's mean scores over the splits, with 95% intervals for `metric` on the validation rows.

    `lead` is how much better the chosen stack does on the same patients. Intervals resample the validation
    patients and keep the fitted models as they are; there are none if those patients are too few.
    """
    predictions = dict(stored.predictions(stored.records.loc[chosen["record"].unique()]))
    rows: list[dict[str, Any]] = []
    for panel, own in chosen.groupby("panel", sort=False):
        scores = _resampled({record: predictions[record] for record in own["record"]}, metric, stored.study.seed)
        gaps = np.abs(scores - METRICS[metric].ideal)
        stack = own[own["contender"] == STACK]
        for name, found in own.groupby("contender", sort=False):
            pairs = found.merge(stack, on=SPLIT, suffixes=("", "_stack"))
            lead = pd.DataFrame(gaps[pairs["record"]].to_numpy() - gaps[pairs["record_stack"]].to_numpy()).mean(axis=1)
            rows.append(
                {"panel": panel, "contender": name, "splits": len(found)}
                | {key: _if_agreed(found[key]) for key in ("strategy", "learner", "meta", "base", "features")}
                | found[[column for column in found if column.startswith(SIDES)]].mean().to_dict()
                | dict(zip(["low", "high"], _interval(scores[found["record"]].mean(axis=1)), strict=True))
                | dict(zip(["lead", "lead_low", "lead_high"], [lead[0], *_interval(lead)], strict=True))
            )
    return pd.DataFrame(rows)


def _resampled(predictions: dict[int, Predictions], metric: str, seed: int) -> pd.DataFrame:
    """A column of scores for each record. Row 0 is of the patients as they are; the others share their resamples."""
    patients = np.unique(np.concatenate([each.groups for each in predictions.values()]))
    rng = np.random.default_rng(derive_seed(seed, "contenders"))
    function: Callable[..., float] = METRICS[metric].function
    scored = {record: np.flatnonzero(~np.isnan(each.risk)) for record, each in predictions.items()}
    places = {record: np.searchsorted(patients, predictions[record].groups[rows]) for record, rows in scored.items()}
    sides = [(each.groups[each.outcome.cases], each.groups[each.outcome.controls]) for each in predictions.values()]
    enough = min(len(np.unique(np.concatenate(side))) for side in zip(*sides, strict=True)) >= FEWEST_FOR_AN_INTERVAL
    scores, copies = np.full((_RESAMPLES * enough + 1, len(predictions)), np.nan), np.ones(len(patients), dtype=int)
    for resample in scores:
        for column, (record, each) in enumerate(predictions.items()):
            if len(rows := np.repeat(scored[record], copies[places[record]])):
                resample[column] = function(each.outcome.take(rows), each.risk[rows])
        copies = np.bincount(rng.integers(len(patients), size=len(patients)), minlength=len(patients))
    return pd.DataFrame(scores, columns=list(predictions))


def _interval(scores: pd.Series) -> tuple[float, float]:
    """None where every resample agrees, as at a perfect score: that is no certainty."""
    low, high = scores[1:].quantile([0.025, 0.975])
    return (low, high) if low < high else (np.nan, np.nan)


def _if_agreed(values: pd.Series) -> Any:
    """What every split chose, or None."""
    return values.iloc[0] if values.nunique() == 1 else None
