"""A table as the text that a page shows of it."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from gapfit.analysis import printed
from gapfit.analysis.sweep.scores import SIDES
from gapfit.report.multiples import Row, grouped

Write = Callable[[Row], str]
Cells = Mapping[str, Write]
"""How to write a row's cell under each heading."""


class Shown(NamedTuple):
    file: str
    headings: list[str]
    words: int
    rows: list[list[str]]


def view(file: str, rows: pd.DataFrame, words: Mapping[str, str], cells: Cells) -> Shown | None:
    """`words` are the headings and columns that name a row."""
    lines = [
        [*(_word(row[key]) for key in words.values()), *(write(row) for write in cells.values())]
        for row in rows.to_dict("records")
    ]
    return Shown(file, [*words, *cells], len(words), without_repeats(lines, len(words) - 1)) if lines else None


def across(file: str, rows: pd.DataFrame, words: Mapping[str, str], by: str, cells: Cells) -> Shown | None:
    """A view with its `cells` once for each value of `by`."""
    levels, named = list(rows[by].unique()), rows.assign(**{key: rows[key].map(_word) for key in words.values()})
    headings = [
        f"{level.capitalize() if level in SIDES else level} {name}".strip() for level in levels for name in cells
    ]
    lines = []
    for names, found in grouped(named, *words.values()).items():
        own = {row[by]: row for row in found}
        lines.append(
            [*names, *(write(own[level]) if level in own else "" for level in levels for write in cells.values())]
        )
    return Shown(file, [*words, *headings], len(words), without_repeats(lines, len(words) - 1)) if lines else None


def in_order(rows: pd.DataFrame, *keys: str) -> pd.DataFrame:
    """Equal keys together, in the order in which they first come."""
    return rows.sort_values(list(keys), key=lambda values: pd.Series(pd.factorize(values)[0]), kind="stable")


def _word(value: object) -> str:
    return "" if value is None or value != value else str(value)


def number(key: str, decimals: int = 3) -> Write:
    return lambda row: printed.fixed(row[key], decimals)


def interval(estimate: str, low: str, high: str, decimals: int = 4) -> Write:
    return lambda row: printed.interval(row[estimate], row[low], row[high], decimals)


def without_repeats(lines: list[list[str]], most: int) -> list[list[str]]:
    """Blank the leading cells that the line above shares."""
    tidied = lines[:1]
    for above, line in pairwise(lines):
        shared = next((place for place in range(most) if above[place] != line[place]), most)
        tidied.append([""] * shared + line[shared:])
    return tidied
