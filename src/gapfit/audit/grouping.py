"""A cohort's rows by site or by subgroup."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from gapfit.audit.small_table import Table
from gapfit.data.columns import read_numbers
from gapfit.data.labels import label_key
from gapfit.errors import InputError

NOT_RECORDED, RARER = "(not recorded)", "(rarer values)"
FEWEST_NAMED = 5
"""No figure describes fewer patients than this. A value that fewer share is pooled with others."""

_MOST_SUBGROUPS = 12
_MOST_NUMBERS = 6
"""A subgroup column with more different numbers than this is cut into thirds."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """Which group each of a cohort's usable rows belongs to. It is patient-level data."""

    column: str
    labels: list[str]
    codes: Annotated[np.ndarray, PlainValidator(np.asarray), PlainSerializer(lambda codes: codes.tolist())]
    """Positions in `labels`."""

    def members(self) -> dict[str, np.ndarray]:
        return {label: np.flatnonzero(self.codes == code) for code, label in enumerate(self.labels)}


@dataclass(frozen=True, eq=False)
class BySite:
    """What the audit found at each site. It holds no row."""

    column: str
    counts: Table
    """`site`, `rows`, `patients`, `events`, and the share of predictors' cells that are `missing`."""
    missing: Table
    """`column`, `site`, `share`, for the predictors with gaps; those that differ most between sites come first."""
    leaks: Table
    """`site`, `column`, `predictor` (whether models would use it), `auroc_values`, `auroc_missingness`, `message`."""
    told_by_gaps: float
    """The share of held-out rows whose site is guessed rightly from their gaps alone."""
    told_by_size: float
    """The share that always guessing the largest site gets right."""
    gaps_tell_site: bool
    """Whether the first is well above the second."""
    gaps_sentence: str


def read_sites(cells: pd.Series, patients: np.ndarray) -> Grouping:
    """Every value is a site, numbers included."""
    sites = _by_value(cells, patients, most=len(cells))
    if (named := len(set(sites.labels) - {NOT_RECORDED, RARER})) < 2:
        raise InputError(
            f"Column {cells.name!r} names {'only one site' if named else 'no site'} with {FEWEST_NAMED} or more "
            "patients, and --site needs two. Name the column that tells the hospital or centre, or leave --site out."
        )
    return sites


def read_subgroups(cells: pd.Series, patients: np.ndarray) -> Grouping:
    """A category's levels, or a number's thirds. Gaps are a group of their own."""
    if not all(map(pd.api.types.is_hashable, cells)):
        raise InputError(f"Column {cells.name!r} holds lists or the like. For --subgroups, give a cell one value.")
    numbers, unreadable = read_numbers(cells)
    is_number = not unreadable.any() and not isinstance(cells.dtype, pd.CategoricalDtype)
    if is_number and len(np.unique(numbers[~np.isnan(numbers)])) > _MOST_NUMBERS:
        cells = pd.Series(_bands(numbers), name=cells.name)
    groups = _by_value(cells, patients, _MOST_SUBGROUPS)
    if len(groups.labels) < 2 or not set(groups.labels) - {NOT_RECORDED, RARER}:
        raise InputError(
            f"Column {cells.name!r} does not divide the patients into groups of {FEWEST_NAMED} or more. "
            "Give --subgroups a category with a few levels, or a number."
        )
    return groups


def _bands(numbers: np.ndarray) -> pd.Categorical:
    seen = numbers[~np.isnan(numbers)]
    thirds = np.quantile(seen, [1 / 3, 2 / 3], method="higher")
    # Where most share the lowest value, as with packs smoked, the cut is just above it.
    thirds = np.maximum(thirds, seen[seen > seen.min()].min())
    cuts = np.unique([_rounded(third, seen) for third in thirds])
    texts = [f"{cut:.10g}" for cut in cuts]
    labels = [f"under {texts[0]}", *(f"{low} to under {high}" for low, high in pairwise(texts)), f"{texts[-1]} or more"]
    codes = np.where(np.isnan(numbers), -1, cuts.searchsorted(numbers, side="right"))
    return pd.Categorical.from_codes(codes, pd.Index(labels))


def _rounded(cut: float, numbers: np.ndarray) -> float:
    """The shortest number that divides the patients nearly as `cut` does, and leaves some on each side."""
    below = (numbers < cut).mean()
    for rounded in (float(f"{cut:.{digits}g}") for digits in range(2, 11)):
        if 0 < (share := (numbers < rounded).mean()) < 1 and abs(share - below) <= 0.02:
            break
    return rounded


def _by_value(cells: pd.Series, patients: np.ndarray, most: int) -> Grouping:
    """The `most` commonest values in their own order, then the rarer ones together, then the gaps."""
    ordered = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else None
    values = cells.astype(object)
    spellings: dict[str, str] = {}
    for value in sorted(values.dropna().unique(), key=_order) if ordered is None else ordered:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        spellings.setdefault(label_key(value), label_key(value) if is_number else " ".join(str(value).split()))
    keys = np.array([label_key(value) for value in values.where(values.notna(), "")], dtype=object)
    sizes = pd.Series(patients).groupby(keys).nunique().drop("", errors="ignore")
    named = sizes[sizes >= FEWEST_NAMED].nlargest(most).index
    spellings = {key: text for key, text in spellings.items() if key in named} | {"": NOT_RECORDED}
    texts = [spellings.get(key, RARER) for key in keys]
    order, present = [*list(spellings.values())[:-1], RARER, NOT_RECORDED], set(texts)
    labels = [label for label in dict.fromkeys(order) if label in present]
    return Grouping(str(cells.name), labels, pd.Index(labels).get_indexer(pd.Index(texts)).astype(np.int64))


def _order(value: Hashable) -> tuple[float, str]:
    return (float(value), "") if isinstance(value, Real) else (np.inf, label_key(value))
