"""Paired comparisons over repeats, and the sentence that reports a set of them."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from gapfit.analysis.simulation.design import COLUMN, Design, Row, sign
from gapfit.analysis.simulation.phrases import fewer_repeats, span, tested_name, where
from gapfit.analysis.simulation.summaries import ALPHA, adjust
from gapfit.stats.mean_difference import paired_t, tost
from gapfit.stats.median_difference import median_difference
from gapfit.stats.wilcoxon import wilcoxon

Pair = tuple[Row, np.ndarray]
"""A comparison's labels, and its repeats x metrics of differences between tested scores."""


def compare(design: Design, family: Sequence[Pair], metrics: Iterable[str] = (), median: bool = False) -> list[Row]:
    """Test each pair on these metrics, or all, with Holm's correction over the family, a metric at a time.

    Equivalence is tested on the study's metric alone, because the margin is on its scale.
    """
    table = []
    for metric in metrics or design.metrics:
        found = [differences[:, COLUMN[metric]] for _, differences in family]
        found = [differences[np.isfinite(differences)] for differences in found]
        rows = [
            labels | _test(design, metric, differences, median)
            for (labels, _), differences in zip(family, found, strict=True)
        ]
        adjust(rows)
        adjust(rows, "p_equivalence", "p_equivalence_holm")
        for row, differences in zip(rows, found, strict=True):
            row["verdict"] = _verdict(row, sign(metric) * differences)
        table += rows
    return table


def _test(design: Design, metric: str, differences: np.ndarray, median: bool) -> Row:
    mean, ranks = paired_t(differences), wilcoxon(differences)
    row: Row = {"metric": metric, "scale": tested_name(metric), "repeats": len(differences)}
    row |= {"difference": mean.estimate, "low": mean.low, "high": mean.high}
    if median:
        middle = median_difference(differences, design.study.seed)
        row |= {"median": middle.estimate, "median_low": middle.low, "median_high": middle.high}
    equivalence = tost(differences, design.margin).p_value if metric == design.metric else math.nan
    row |= {"statistic": ranks.statistic, "p": ranks.p_value, "p_holm": math.nan}
    return row | {"p_equivalence": equivalence, "p_equivalence_holm": math.nan}


def _verdict(row: Row, gains: np.ndarray) -> str:
    if math.isnan(row["p"]):
        return "untested"
    if not gains.any():
        return "identical"
    small = row["p_equivalence_holm"] < ALPHA
    # The test is of ranks and the estimate is a mean, so a direction is claimed only where they agree.
    if row["p_holm"] < ALPHA and gains.mean() * np.median(gains) >= 0:
        return ("better" if gains.mean() > 0 else "worse") + (", within margin" if small else "")
    return "equivalent" if small else "inconclusive"


def sentence(design: Design, rows: Sequence[Row], subject: object, other: object, metric: str | None = None) -> str:
    """What one comparison showed in each cohort and learner."""
    metric = metric or design.metric
    rows = [row for row in rows if row["metric"] == metric]
    if all(row["verdict"] == "untested" for row in rows):
        seen = span((row["difference"] for row in rows), "+z.4f")
        return (
            f"The mean difference in {tested_name(metric)}, {subject} minus {other}, was {seen}. Too few repeats "
            "have scores for a test."
        )
    clauses = []
    for way in ("better", "worse"):
        if found := [row for row in rows if row["verdict"].startswith(way)]:
            small = sum(row["verdict"] != way for row in found)
            count = "" if small == len(found) else f" in {small} of these"
            within = f", yet within the margin of {design.margin:g}{count}" if small else ""
            # The estimate that the table beside the sentence shows.
            estimate, by = ("median", "by a median of") if "median" in found[0] else ("difference", "by")
            clauses.append(f"{way} {where(found)} ({by} {span((abs(row[estimate]) for row in found), '.4f')}{within})")
    for verdict, words in (
        ("equivalent", f"equivalent within {design.margin:g}"),
        ("identical", "identical"),
        (
            "inconclusive",
            "shown neither to differ nor to be equivalent" if metric == design.metric else "not shown to differ",
        ),
        ("untested", "not tested, for want of three repeats with scores,"),
    ):
        if found := [row for row in rows if row["verdict"] == verdict]:
            clauses.append(f"{words} {where(found)}")
    opening = f"Compared with {other} on {tested_name(metric)}, {subject} was"
    return f"{opening} {'; '.join(clauses)}.{fewer_repeats(rows, design.repeats)}"
