"""Frame in, float matrix with NaN out, and back."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.data.columns import Cells, Column, learn_column, learn_numbers, not_a_number
from gapfit.data.frames import frame_like
from gapfit.data.labels import find_columns
from gapfit.data.limits import MOST_LEVELS
from gapfit.errors import InputError, listing, suggestion
from gapfit.storable import Storable, require, require_indices

_SHORT = 10_000
_BLOCK_CELLS = 60_000
_FEWEST_BLOCK_ROWS = 1_000


@dataclass(frozen=True)
class Layout(Storable):
    """What code below the edge knows about a matrix's columns: one entry per column in each array."""

    levels: np.ndarray
    """How many levels a category has; 0 for a number."""
    nominal: np.ndarray
    whole: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, columns: list[Column]) -> "Layout":
        return cls(
            np.array([len(column.levels) for column in columns], dtype=np.int64),
            np.array([column.kind == "nominal" for column in columns], dtype=bool),
            np.array([column.whole for column in columns], dtype=bool),
            np.array([column.low for column in columns], dtype=float),
            np.array([column.high for column in columns], dtype=float),
        )

    @classmethod
    def of_numbers(cls, low: np.ndarray, high: np.ndarray) -> "Layout":
        """Continuous columns with these ranges."""
        nominal, whole = np.zeros((2, len(low)), dtype=bool)
        return cls(np.zeros(len(low), dtype=np.int64), nominal, whole, low, high)

    def check_loaded(self) -> None:
        require(all(entries.shape == (len(self.levels),) for entries in vars(self).values()))
        # A gap can count as one level more.
        require_indices(self.levels, 0, MOST_LEVELS + 2)
        require(self.nominal.dtype == self.whole.dtype == bool and (self.low <= self.high).all())

    def trial_rows(self) -> np.ndarray:
        """Rows that take a loaded model down all its paths: complete, half empty and empty."""
        even = np.arange(len(self.low)) % 2 == 0
        halves = [np.where(even, self.low, np.nan), np.where(even, np.nan, self.high)]
        return np.array([self.low, self.high, *halves, np.full(len(even), np.nan)])

    def take(self, columns: np.ndarray) -> "Layout":
        return Layout(*(entries[columns] for entries in vars(self).values()))

    def with_flags(self, count: int) -> "Layout":
        """The layout after `count` yes/no columns are appended."""
        return self.followed_by(Layout.of([Column("", "binary", 0.0, 1.0, levels=[0, 1])] * count))

    def followed_by(self, other: "Layout") -> "Layout":
        """The layout after the `other`'s columns are appended."""
        return Layout(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def possible(self, values: np.ndarray, column: int | slice = slice(None)) -> np.ndarray:
        """The nearest values that could have been observed: in range, and whole where the column is."""
        inside = np.minimum(np.maximum(values, self.low[column]), self.high[column])
        return np.where(self.whole[column], np.rint(inside), inside)


@dataclass(frozen=True)
class Encoded:
    """A frame's modelled columns as a matrix."""

    values: np.ndarray
    unreadable: np.ndarray
    """Cells that held an unknown category, or something other than a finite number. They are NaN."""
    positions: list[int]
    """Where each of the matrix's columns stands in the frame."""


@dataclass(frozen=True)
class Schema(Storable):
    """Names, kinds, levels and ranges, learned once from training rows."""

    columns: list[Column]
    layout: Layout
    unused: list[Column]

    @classmethod
    def learn(cls, frame: pd.DataFrame, skip: tuple[str, ...] = ("text", "empty")) -> "Schema":
        """Describe each column; those of a kind in `skip` stay out of the matrix."""
        find_columns([], list(frame.columns))
        every = [
            learn_numbers(name, cells) if isinstance(cells, np.ndarray) else learn_column(cells)
            for name, cells in zip(frame.columns, _cells_of(frame), strict=True)
        ]
        used = [column for column in every if column.kind not in skip]
        for column in used:
            if len(column.levels) > MOST_LEVELS:
                raise InputError(
                    f"Column {column.name!r} has {len(column.levels):,} categories, and gapfit models up to "
                    f"{MOST_LEVELS:,}. Group the rare ones, or drop the column."
                )
        return cls(used, Layout.of(used), [column for column in every if column.kind in skip])

    def check_loaded(self) -> None:
        require([len(column.levels) for column in self.columns] == self.layout.levels.tolist())

    @property
    def names(self) -> list[Hashable]:
        return [column.name for column in self.columns]

    def take(self, columns: np.ndarray) -> "Schema":
        """The schema of some of the matrix's columns."""
        return Schema([self.columns[j] for j in columns], self.layout.take(columns), self.unused)

    def encode(self, frame: pd.DataFrame) -> Encoded:
        """Match columns by name, and code their cells. Other columns are ignored."""
        labels = list(frame.columns)
        found = find_columns(self.names, labels)
        if absent := [name for name, position in zip(self.names, found, strict=True) if position is None]:
            spare = [label for position, label in enumerate(labels) if position not in found]
            rename = f" Otherwise rename its column. {suggestion(absent[0], spare)}" if spare else ""
            raise InputError(
                f"The table lacks the training column {listing(absent)}. "
                f"If it was not measured, add it with empty cells.{rename}"
            )
        positions = [position for position in found if position is not None]
        cells = _cells_of(frame)
        codes = [column.codes(cells[position]) for column, position in zip(self.columns, positions, strict=True)]
        values = _side_by_side(codes, len(frame))
        if (unreadable := np.isinf(values)).any():
            values[unreadable] = np.nan
        return Encoded(values, unreadable, positions)

    def unknown_categories(self, frame: pd.DataFrame, encoded: Encoded) -> str:
        """Name the categories that training never saw, if any. Unreadable numbers are an error."""
        found = []
        for j in np.flatnonzero(encoded.unreadable.any(axis=0)) if encoded.unreadable.any() else ():
            cells, unreadable = frame.iloc[:, encoded.positions[j]], encoded.unreadable[:, j]
            if not self.columns[j].levels:
                raise not_a_number(cells, unreadable)
            found.append(f"{listing(cells[unreadable].unique().tolist(), 5)} in column {cells.name!r}")
        return "; ".join(found)

    def complete(self, frame: pd.DataFrame, encoded: Encoded, filled: np.ndarray) -> pd.DataFrame:
        """A copy of `frame` with its gaps, and nothing else, taken from the matrix `filled`."""
        gaps = (np.isnan(encoded.values) & ~encoded.unreadable).T
        modelled, columns = {position: j for j, position in enumerate(encoded.positions)}, []
        for position, cells in enumerate(_cells_of(frame)):
            if (j := modelled.get(position)) is not None and len(rows := np.flatnonzero(gaps[j])):
                columns.append(self.columns[j].with_filled(cells, rows, filled[:, j][rows]))
            else:
                columns.append(getattr(cells, "array", cells).copy())
        return frame_like(frame, columns)


def _cells_of(frame: pd.DataFrame) -> list[Cells]:
    """Each column. A short frame of floats gives bare arrays, since a Series takes longer to make than to use."""
    if len(frame) <= _SHORT and all(kind == np.float64 for kind in frame.dtypes):
        return list(frame.to_numpy().T)
    return [cells for _, cells in frame.items()]


def _side_by_side(columns: list[np.ndarray], length: int) -> np.ndarray:
    """As a float matrix, written in blocks of rows that stay in the processor's cache."""
    values, step = np.empty((length, len(columns))), max(_BLOCK_CELLS // max(len(columns), 1), _FEWEST_BLOCK_ROWS)
    for start in range(0, length, step):
        block = values[start : start + step].T
        for j, column in enumerate(columns):
            block[j] = column[start : start + step]
    return values
