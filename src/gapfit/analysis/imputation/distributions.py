"""Observed against imputed values, as shares in bins, so that no patient's value is shown."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.schema import Schema

_BINS = 16
_MOST_LEVELS = 8
_TAIL = 0.01


def distributions(values: np.ndarray, draws: list[np.ndarray], filled: np.ndarray, schema: Schema) -> pd.DataFrame:
    """Each column's share of observed and of imputed cells by level, or between `low` and `high`.

    Columns with most filled cells come first. The outer bins hold the tails too, and the draws are pooled.
    """
    rows = []
    for j in np.argsort(-filled.sum(axis=0), kind="stable")[: filled.any(axis=0).sum()]:
        column = schema.columns[j]
        sides = values[~np.isnan(values[:, j]), j], np.concatenate([draw[filled[:, j], j] for draw in draws])
        bins = _by_level(sides, column.levels) if column.levels else _by_size(sides, column.whole)
        rows += [(column.name, *each) for each in bins]
    return pd.DataFrame(rows, columns=["column", "level", "low", "high", "observed", "imputed"])


def _by_level(sides: tuple[np.ndarray, ...], levels: list[Any]) -> Iterator[tuple[Any, ...]]:
    labels = (
        list(map(str, levels)) if len(levels) <= _MOST_LEVELS else [*map(str, levels[: _MOST_LEVELS - 1]), "others"]
    )
    shares = (_shares(np.minimum(side, len(labels) - 1), len(labels)) for side in sides)
    return ((label, np.nan, np.nan, *own) for label, *own in zip(labels, *shares, strict=True))


def _by_size(sides: tuple[np.ndarray, ...], whole: bool) -> Iterator[tuple[Any, ...]]:
    ends = np.array([np.quantile(side, [_TAIL, 1 - _TAIL]) for side in sides if len(side)])
    low, high = ends.min(), ends.max()
    rough = (high - low) / _BINS or 1.0
    power = 10 ** np.floor(np.log10(rough))
    width = max(next(power * step for step in (1, 2, 5, 10) if power * step >= rough * 0.7), int(whole))
    # Single whole numbers stand in the middle of their bins.
    offset = 0.5 if whole and width == 1 else 0.0
    first, last = np.floor((np.array([low, high]) + offset) / width)
    edges = np.round(np.arange(first, last + 2) * width - offset, 12)
    shares = (_shares(np.searchsorted(edges[1:-1], side, "right"), len(edges) - 1) for side in sides)
    return ((None, *own) for own in zip(edges[:-1], edges[1:], *shares, strict=True))


def _shares(bins: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(bins.astype(np.intp), minlength=count) / (len(bins) or np.nan)
