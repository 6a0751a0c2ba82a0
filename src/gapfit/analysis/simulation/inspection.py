"""What the imputers that choose for themselves chose, and how their searches went."""

import pandas as pd

from gapfit.analysis.simulation.design import Design, Section, Unsupported
from gapfit.analysis.wording import series

_PLACE = ["cohort", "arm", "strategy"]


def choices(design: Design) -> Section:
    """Each imputer's own tables as they were stored, and summaries over all of an arm's fits of it."""
    tables = {
        name: probe.assign(cohort=design.namer.cohort_of(probe)).drop(columns="outcome")
        for name, probe in design.stored.probes.items()
        if name.startswith("imputer_")
    }
    if not tables:
        raise Unsupported('probes = ["inspection"] on an imputer that makes choices')
    sentences = []
    if (learners := tables.get("imputer_learners")) is not None:
        chosen = learners.groupby([*_PLACE, "learner"], sort=False, as_index=False).agg(
            fits=("chosen", "size"),
            share_chosen=("chosen", "mean"),
            error=("error", "mean"),
            evaluations=("evaluations", "mean"),
        )
        groups = [own.sort_values("error") for _, own in chosen.groupby(_PLACE, sort=False)]
        tables["chosen_learners"] = pd.concat(groups, ignore_index=True)
        for own in groups:
            cohort, _, strategy, fits = own[[*_PLACE, "fits"]].iloc[0]
            used = own[own["share_chosen"] > 0].sort_values("share_chosen", ascending=False, kind="stable")
            shares = series(f"{row.learner} ({row.share_chosen:.0%})" for row in used.itertuples())
            sentences.append(f"Over {fits} fits in {cohort}, {strategy} chose {shares}.")
    if (trials := tables.get("imputer_search")) is not None:
        tables["searches"] = _progress(trials)
    return Section(tables, sentences)


def _progress(trials: pd.DataFrame) -> pd.DataFrame:
    """The mean of the lowest errors so far. A search that stopped early keeps its last."""
    keys = [*_PLACE, "learner"]
    trials = trials.assign(search=(trials["evaluation"] == trials["evaluation"].min()).cumsum())
    errors = trials.pivot(index=[*keys, "search"], columns="evaluation", values="error")
    means = errors.cummin(axis=1).ffill(axis=1).groupby(level=keys).mean()
    return means.melt(value_name="lowest_error", ignore_index=False).reset_index().sort_values(keys, kind="stable")
