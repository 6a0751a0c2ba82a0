"""The model's terms: one for a number, and one for each level of a category beside its reference."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.data.columns import Column
from gapfit.data.labels import label_key
from gapfit.errors import InputError, suggestion

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Term:
    """One coefficient."""

    column: Hashable
    position: int
    """Of its column in the coded matrix."""
    code: int | None = None
    level: str | None = None
    reference: str | None = None
    per: float | None = None
    """How many of a number's units its ratio is for."""

    @property
    def name(self) -> str:
        return str(self.column) if self.code is None else f"{self.column}={self.level}"

    @property
    def contrast(self) -> str:
        return f"per {self.per:g}" if self.code is None else f"{self.level} vs {self.reference}"

    def coded(self, cells: np.ndarray) -> np.ndarray:
        """Its column's cells as they enter the model, with NaN for a gap."""
        return cells / self.per if self.per else np.where(np.isnan(cells), np.nan, cells == self.code)


def as_category(cells: pd.Series) -> pd.Series:
    """A column of numbers as unordered levels."""
    if (count := cells.nunique()) > _MOST_LEVELS:
        raise InputError(
            f"Column {cells.name!r} was given a reference level, but holds {count:,} different numbers. "
            "Group them first, or leave it out of --reference."
        )
    return cells.map(label_key, na_action="ignore").astype("category")


def terms_of(
    columns: list[Column], reference: Mapping[Hashable, Hashable], per: Mapping[Hashable, float]
) -> list[Term]:
    """The terms of a matrix's first columns. Unless one is named, a category's first level is its reference."""
    terms = []
    for position, column in enumerate(columns):
        name = column.name
        if not column.levels:
            terms.append(Term(name, position, per=per.get(name, 1.0)))
            continue
        if name in per:
            raise InputError(f"Column {name!r} is a category, so it has no units. Leave it out of --per.")
        labels = [str(level) for level in column.levels]
        base = _code_of(column, reference[name]) if name in reference else 0
        codes = sorted(range(len(labels)), key=lambda code: _place(column, code))
        terms += [Term(name, position, code, labels[code], labels[base]) for code in codes if code != base]
    return terms


def design_matrix(terms: list[Term], values: np.ndarray) -> np.ndarray:
    """A column for each term, with NaN where its cell is a gap."""
    return np.array([term.coded(values[:, term.position]) for term in terms]).T


def describe_terms(terms: list[Term]) -> pd.DataFrame:
    fields = ["name", "column", "contrast", "level", "reference", "per"]
    table = pd.DataFrame({field: [getattr(term, field) for term in terms] for field in fields})
    return table.rename(columns={"name": "term"})


def _code_of(column: Column, level: Hashable) -> int:
    code = column.encode(pd.Series([level], dtype=object))[0]
    if np.isnan(code):
        raise InputError(
            f"Column {column.name!r} has no level {level!r} to be its reference. {suggestion(level, column.levels)}"
        )
    return int(code)


def _place(column: Column, code: int) -> tuple[int, str]:
    """Ordered levels keep their order. Others are sorted, with 9 before 10."""
    key = label_key(column.levels[code])
    return (code, "") if column.kind == "ordinal" else (len(key) if key.isdecimal() else 0, key)
