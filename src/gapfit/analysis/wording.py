"""Phrases that the generated sentences share."""

import math
from collections.abc import Iterable

from gapfit.study.held_out import Candidate


def name(candidate: Candidate) -> str:
    return f"{candidate.strategy} with {candidate.learner}"


def series(items: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def with_interval(estimate: float, low: float, high: float, decimals: int = 3) -> str:
    """As in "0.812 (0.770 to 0.851)"."""
    if math.isnan(estimate):
        return "not estimable"
    interval = "no interval" if math.isnan(low) else f"{low:z.{decimals}f} to {high:z.{decimals}f}"
    return f"{estimate:z.{decimals}f} ({interval})"
