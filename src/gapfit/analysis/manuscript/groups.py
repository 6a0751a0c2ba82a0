"""What the paragraphs say of sites and subgroups; nothing, unless those were analysed."""

import re
from collections.abc import Callable
from typing import Any

import pandas as pd

from gapfit.analysis.comparison.groups import FEWEST_JUDGED
from gapfit.analysis.manuscript.facts import Facts
from gapfit.analysis.manuscript.results import estimated
from gapfit.analysis.printed import fixed
from gapfit.analysis.wording import series
from gapfit.errors import counted

_MEASURES = {"auroc": "the AUROC", "oe_ratio": "the observed/expected ratio"}


def site_methods(facts: Facts) -> list[str]:
    if facts.analysis.sites is None:
        return []
    sentences = ["Discrimination and calibration were also estimated at each site."]
    if facts.analysis.sites.new_site["low"].notna().any():
        sentences.append("Their spread between sites gave 95% prediction intervals for a new site.")
    return sentences


def subgroup_methods(facts: Facts) -> list[str]:
    if (found := facts.analysis.subgroups) is None:
        return []
    sentence = f"Performance was examined in subgroups by {series(found.subgroups['column'].unique())}"
    if len(found.subgroup_gaps):
        sentence += (
            ", and we tested whether the missing-data strategy changed the gaps between them, by both a paired "
            f"bootstrap and a jackknife over {'sites' if facts.analysis.sites else 'folds'} (Holm's adjustment)"
        )
    return [sentence + "."]


def site_results(facts: Facts) -> list[str]:
    if (found := facts.analysis.sites) is None:
        return []
    sentences = _ranges(found.sites, "site", lambda row: row["group"])
    known = found.new_site.dropna().to_dict("records")
    if known:
        spans = (f"{fixed(row['low'], 2)} to {fixed(row['high'], 2)} for {_MEASURES[row['metric']]}" for row in known)
        sentences.append(f"The 95% prediction interval for a new site was {series(spans)}.")
    mixed, verdict = found.mixed_ranking.query("recommended").iloc[0], facts.analysis.verdict
    if len(found.mixed_ranking) > 1:
        same = (mixed["strategy"], mixed["learner"]) == (verdict.strategy, verdict.learner)
        which = "the same candidate" if same else facts.candidate(mixed["strategy"], mixed["learner"])
        sentences.append(f"Cross-validation that mixed the sites would have selected {which}.")
    return sentences


def subgroup_results(facts: Facts) -> list[str]:
    if (found := facts.analysis.subgroups) is None:
        return []
    sentences = _ranges(found.subgroups, "subgroup", _subgroup)
    if len(gaps := found.subgroup_gaps):
        changed = int(gaps["changed"].sum())
        contrasts = counted(len(gaps), "contrast")
        sentences.append(
            f"The missing-data strategy changed a gap between subgroups in {changed} of {contrasts}."
            if changed
            else "The missing-data strategy was not shown to change any gap between subgroups materially."
        )
    return sentences


def _subgroup(row: Any) -> str:
    """As in "sex = female" and "age under 50"."""
    is_phrase = re.search(r"under -?\d|\d or more$|^\(", row["group"])
    return f"{row['column']} {'' if is_phrase else '= '}{row['group']}"


def _ranges(table: pd.DataFrame, noun: str, name: Callable[[Any], str]) -> list[str]:
    """The lowest and highest of each measure, among the groups that are large enough to have an interval."""
    spans = []
    for metric, label in _MEASURES.items():
        judged = table.dropna(subset=f"{metric}_low").sort_values(metric).to_dict("records")
        ends = [
            f"{estimated(row[metric], row[f'{metric}_low'], row[f'{metric}_high'], 2)} for {name(row)}"
            for row in judged[:1] + judged[1:][-1:]
        ]
        if ends:
            spans.append(f"{label} ranged from {ends[0]} to {ends[1]}" if ends[1:] else f"{label} was {ends[0]}")
    sentences = [f"Among the {counted(len(table), noun)}, {', and '.join(spans)}."] if spans else []
    if small := int(table["too_small"].sum()):
        sentences.append(
            f"The AUROC was not judged in {counted(small, noun)} with fewer than {FEWEST_JUDGED} patients with or "
            "without the event."
        )
    return sentences
