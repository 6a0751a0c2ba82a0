"""Phrases that the generated sentences share."""

import math
from collections.abc import Iterable

from gapfit.study.held_out import Candidate


def name(candidate: Candidate) -> str:
    return f"{candidate.strategy} with {candidate.learner}"


def series(items: Iterable[object], word: str = "and") -> str:
    """As in "a, b and c"."""
    *first, last = map(str, items)
    return f"{', '.join(first)} {word} {last}" if first else last


def with_interval(estimate: float, low: float, high: float, decimals: int = 3, label: str = "") -> str:
    """As in "0.812 (0.770 to 0.851)". A `label` such as "95% CI " stands before the interval."""
    if math.isnan(estimate):
        return "not estimable"
    interval = "no interval" if math.isnan(low) else f"{label}{low:z.{decimals}f} to {high:z.{decimals}f}"
    return f"{estimate:z.{decimals}f} ({interval})"
