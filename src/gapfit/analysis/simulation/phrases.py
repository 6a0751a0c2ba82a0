"""Phrases that a simulation's sentences share."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from gapfit.analysis.simulation.design import Row, distinct
from gapfit.analysis.wording import series
from gapfit.metrics import METRICS


def metric_name(metric: str) -> str:
    """As it reads inside a sentence."""
    label = METRICS[metric].label
    return label if label.startswith(("AU", "Brier")) else label[0].lower() + label[1:]


def tested_name(metric: str) -> str:
    """The name of what `design.tested` makes of a metric."""
    if METRICS[metric].direction == "nearer":
        return f"distance of {metric_name(metric)} from {METRICS[metric].ideal:g}"
    return metric_name(metric)


def where(rows: Sequence[Row]) -> str:
    """As in "for forest and xgboost in a and b, and for logistic in b"; without learners, "in a and b"."""
    if "learner" not in rows[0]:
        return f"in {series(distinct(row['cohort'] for row in rows))}"
    learners, cohorts = defaultdict(list), defaultdict(list)
    for row in rows:
        learners[row["cohort"]].append(row["learner"])
    for cohort, names in learners.items():
        cohorts[series(distinct(names))].append(cohort)
    return ", and ".join(f"for {names} in {series(places)}" for names, places in cohorts.items())


def span(values: Iterable[float], form: str = ".3f") -> str:
    """As in "0.004 to 0.012", or one number where the ends read alike."""
    known = [value for value in values if not math.isnan(value)]
    return " to ".join(distinct(format(end, form) for end in (min(known), max(known)))) if known else "undefined"


def chance(probability: float) -> str:
    """Never rounded to certainty."""
    return ">0.999" if probability > 0.999 else "<0.001" if probability < 0.001 else f"{probability:.3f}"


def decimals(metric: str) -> int:
    """How many show a difference in a metric. A squared error needs more."""
    return 5 if metric == "grouped_error" else 4


def condition_name(mechanism: str, rate: float) -> str:
    return f"{mechanism} {100 * rate:g}%" if rate else "as given"


def fewer_repeats(rows: Sequence[Row], repeats: int) -> str:
    """A sentence to append when undefined scores cost some tests their repeats; otherwise nothing."""
    counts = [row["repeats"] for row in rows if row["repeats"] < repeats]
    if not counts:
        return ""
    return f" Missing scores left {len(counts)} of the tests with {span(counts, 'd')} of {repeats} repeats."
