"""Performance in subgroups, and whether the missing-data strategy changes the gaps between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from gapfit.analysis.comparison.groups import Group, Z, describe_worst, groups_of, score_groups, spread
from gapfit.analysis.comparison.sites import FEW_SITES
from gapfit.analysis.wording import with_interval
from gapfit.audit.grouping import Grouping
from gapfit.stats.between_sites import site_t
from gapfit.stats.paired import Difference, corrected_t, holm
from gapfit.study.held_out import HeldOut

MARGINS = {"auroc": 0.01, "oe_ratio": 0.05}
"""Changes in a gap that are too small to matter."""

_LABELS = {"auroc": "AUROC", "oe_ratio": "observed/expected"}
_NUMBERS = ["chosen_gap", "gap", "change", "low", "high", "p_value"]


@dataclass(frozen=True, eq=False)
class SubgroupAnalysis:
    """From the same held-out predictions as the ranking."""

    subgroups: pd.DataFrame
    """The chosen candidate in each group, with the columns of `score_groups`."""
    subgroup_gaps: pd.DataFrame
    """column, group, reference, metric, strategy, chosen_gap, gap, change, low, high, p_value, p_holm, changed.

    A gap is the group's score less that of `reference`, the column's largest group. `change` is the gap under
    `strategy` less that under the chosen one, with the same learner. The strongest come first. May be empty.
    """
    worst: str
    gap_summary: str
    largest_change: str

    @property
    def headline(self) -> str:
        """What the verdict says."""
        if not self.subgroup_gaps["changed"].any():
            return self.worst
        return f"{self.worst} The strategy changes the gap between groups of {self.subgroup_gaps['column'][0]}."


def analyse_subgroups(held_out: HeldOut, groupings: Sequence[Grouping], chosen: int, seed: int) -> SubgroupAnalysis:
    columns = [groups_of(held_out, grouping, seed) for grouping in groupings]
    table, own = score_groups(columns, chosen), held_out.candidates[chosen]
    rivals = {
        candidate.strategy: index
        for index, candidate in enumerate(held_out.candidates)
        if candidate.learner == own.learner and index != chosen
    }
    rows = [row for groups in columns for row in _gaps(held_out, groups, rivals, chosen)]
    gaps = pd.DataFrame(rows, columns=["column", "group", "reference", "metric", "strategy", *_NUMBERS])
    gaps = gaps.astype(dict.fromkeys(_NUMBERS, float)).dropna().reset_index(drop=True)
    gaps["p_holm"] = holm(gaps["p_value"].to_numpy())
    size = gaps["change"].abs() / gaps["metric"].map(MARGINS).astype(float)
    gaps["changed"] = (gaps["p_holm"] < 0.05) & (size >= 1)
    gaps = gaps.iloc[np.lexsort((-size, ~gaps["changed"]))].reset_index(drop=True)
    if rivals:
        few = held_out.by_site and held_out.folds.max() + 1 < FEW_SITES and len(gaps) and not gaps["changed"].any()
        summary = _describe(gaps) + " So few sites could show only a large change." * bool(few)
    else:
        summary = f"No other strategy was run with {own.learner}, so its effect on the gaps between groups is unknown."
    return SubgroupAnalysis(
        table, gaps, describe_worst(table, "subgroup", _name), summary, _largest(gaps, own.strategy)
    )


def _name(row: Any) -> str:
    return f"{row['column']} {row['group']!r}"


def _gaps(held_out: HeldOut, groups: list[Group], rivals: dict[str, int], chosen: int) -> Iterator[tuple[Any, ...]]:
    # The reference is fixed by size: taking the best group would build its luck into every gap.
    judged = sorted((group for group in groups if not group.too_small), key=lambda group: -group.patients)
    for group, metric, (strategy, rival) in product(judged[1:], MARGINS, rivals.items()):
        before, after = (group.score(metric, each) - judged[0].score(metric, each) for each in (chosen, rival))
        own, other = (each.resampled(metric, rival) - each.resampled(metric, chosen) for each in (group, judged[0]))
        change, error = after - before, spread(own - other)
        p_value = 2 * ndtr(-abs(change) / error) if error else float(change == 0)
        # The bootstrap takes the fitted models as given, so alone it would credit the luck of a fit to its strategy.
        own, other = (
            each.without_each_fold(metric, rival) - each.without_each_fold(metric, chosen)
            for each in (group, judged[0])
        )
        fits = _between_fits(held_out, own - other)
        reach, p_value = np.maximum([Z * error, p_value], [fits.high - fits.estimate, fits.p_value])
        interval = change - reach, change + reach
        yield group.column, group.label, judged[0].label, metric, strategy, before, after, change, *interval, p_value


def _between_fits(held_out: HeldOut, changes: np.ndarray) -> Difference:
    """The test that compares candidates, on each fold's jackknife share of a change.

    A fold may hold too few of a group to be scored by itself. `changes` is as `Group.without_each_fold`.
    """
    rows, total = np.array([np.bincount(each) for each in held_out.folds]), held_out.folds.shape[1]
    shares = (changes[:, :1] - changes[:, 1:]) * (total - rows) / rows
    shares = (changes[:, :1] + shares - np.average(shares, axis=1, weights=rows)[:, None]).ravel()
    return site_t(shares, rows.ravel()) if held_out.by_site else corrected_t(shares, rows.ravel(), total)


def _describe(gaps: pd.DataFrame) -> str:
    if gaps.empty:
        return "The groups are too small, or lie in too few folds or sites, to tell whether the strategy changes a gap."
    if changed := int(gaps["changed"].sum()):
        return (
            f"The strategy changes the gap between groups in {changed} of {len(gaps)} contrasts, "
            "allowing for their number."
        )
    return "No strategy was shown to change a gap between groups by enough to matter."


def _largest(gaps: pd.DataFrame, chosen: str) -> str:
    if gaps.empty:
        return ""
    row = gaps.iloc[0]
    return (
        f"Using {row['strategy']} in place of {chosen} takes the gap in {_LABELS[row['metric']]} between {_name(row)} "
        f"and {row['reference']!r} from {row['chosen_gap']:z.3f} to {row['gap']:z.3f}, a change of "
        f"{with_interval(row['change'], row['low'], row['high'])}."
    )
