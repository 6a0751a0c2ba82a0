"""One column: what kind it is, and how its cells become numbers and back."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from gapfit.data.cells import in_one_piece
from gapfit.data.labels import TRUTHS, codes_of, label_key
from gapfit.data.notation import are_codes, unpadded
from gapfit.data.value_labels import as_numbers
from gapfit.errors import InputError, listing
from gapfit.storable import Storable

Kind = Literal["continuous", "integer", "binary", "ordinal", "nominal", "date", "text", "empty"]
"""`text` is an identifier or free text, and `empty` has no value: neither can be modelled."""

Cells: TypeAlias = pd.Series | np.ndarray
"""A column. One of floats may come as a bare array, which is quicker to get from a frame."""

_FEW_VALUES = 10
_DIGIT = re.compile(r"\d")
_FIRST_ROWS = 100
_NO_PLACE = pa.scalar(-1, pa.int32())
_NOTE = re.compile(r"\W*[^\W\d]{2}")
"""It starts with a word, unlike the level "3 or more"."""
_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class Column(Storable):
    """A column as training rows showed it.

    A category is coded by its position in `levels`. Nominal levels run from the commonest to the rarest,
    so code 0 is the natural reference. A date is coded in days. `low` and `high` bound the codes.
    """

    name: Hashable
    kind: Kind
    low: float = 0.0
    high: float = 0.0
    whole: bool = True
    levels: list[Any] = field(default_factory=list)
    file_codes: list[Any] | None = None
    """Where the levels are value labels, the code of each in the training file. New rows may give either."""

    def encode(self, cells: pd.Series) -> np.ndarray:
        """The cells as floats, with NaN for gaps and for any that cannot be read."""
        codes = self.codes(cells).astype(float)
        codes[np.isinf(codes)] = np.nan
        return codes

    def codes(self, cells: Cells) -> np.ndarray:
        """The cells as numbers, perhaps a view of them. A gap is NaN, and a cell that cannot be read is infinite."""
        if self.kind == "date":
            days = _days(pd.to_datetime(pd.Series(cells), errors="coerce", format="ISO8601", utc=True))
            return np.where(np.isnan(days) & np.asarray(pd.notna(cells)), np.inf, days)
        if not self.levels:
            return _number_codes(as_numbers(cells))
        known = self._spellings(codes_of(cells))
        known[""] = np.nan
        positions, distinct = _factorized(cells)
        # Single precision holds every code, in half the memory.
        codes = np.array([*(known.get(label_key(value), np.inf) for value in distinct), np.nan], np.float32)
        return codes.take(positions)

    def _spellings(self, labelled: dict[str, Any]) -> dict[str, float]:
        """The code for each way to write a level, in new cells whose value labels stand for these codes."""
        known = {label_key(level): float(code) for code, level in enumerate(self.levels)}
        if known.keys() <= TRUTHS.keys():
            meanings = {TRUTHS[key]: code for key, code in known.items()}
            truths = {key: meanings[truth] for key, truth in TRUTHS.items() if truth in meanings}
            # With value labels, 1 may well be the code for no.
            known = {key: code for key, code in truths.items() if not (self.file_codes and key.isdecimal())} | known
        # A spreadsheet turns the code 07 into 7.
        known = {unpadded(key): code for key, code in known.items()} | known
        if self.file_codes and not labelled:
            codes = {label_key(each): float(code) for code, each in enumerate(self.file_codes)}
            return codes | known if all(known.get(key, code) == code for key, code in codes.items()) else known
        return _by_label_or_code(known, labelled) if labelled and not self.file_codes else known

    def with_filled(self, cells: Any, rows: np.ndarray, codes: np.ndarray) -> Any:
        """An array of the cells with `codes` decoded into `rows`, of the same type wherever that can hold them."""
        values: Any = codes
        cells = cells if self.levels else as_numbers(cells)
        if self.levels:
            levels, chosen = self._levels_in(cells), np.rint(codes).astype(np.intp)
            if isinstance(cells.dtype, pd.StringDtype):
                return _with_text(cells, rows, levels, chosen)
            values = levels.take(chosen, mode="clip")
        elif self.kind == "date":
            values = pd.to_datetime(np.rint(codes * _SECONDS_A_DAY), unit="s", utc=True)
            values = values.tz_convert(getattr(cells.dtype, "tz", None))
        if cells.dtype == np.float64 and values.dtype.kind in "if":
            numbers = np.array(cells)
            numbers[rows] = values
            return numbers
        cells = pd.Series(cells)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            held = set(cells.cat.categories)
            if new := [value for value in pd.unique(values) if value not in held]:
                cells = cells.cat.add_categories(new)
        elif isinstance(cells.dtype, pd.StringDtype):
            values = [label_key(value) for value in values]
        elif cells.dtype in (np.float16, np.float32) and values.dtype.kind in "if":
            values = values.astype(cells.dtype)
        elif not _can_hold(cells, values):
            cells = cells.astype("Float64" if values.dtype == float and cells.dtype != bool else object)
        filled = cells.array.copy()
        filled[rows] = values
        return filled

    def _levels_in(self, cells: pd.Series) -> np.ndarray:
        """The levels as these cells would hold them."""
        labelled = codes_of(cells)
        known = self._spellings(labelled) if labelled else {}
        labels = {known.get(label_key(label)): label for label in labelled}
        levels = [labels.get(*each) for each in enumerate(_as_held(self.levels, cells))]
        kinds = set(map(type, levels))
        return np.array(levels, None if kinds <= {int, float} or kinds == {bool} else object)


def _with_text(cells: pd.Series, rows: np.ndarray, levels: np.ndarray, chosen: np.ndarray) -> Any:
    """By one `take`, since setting cells of Arrow's text makes an object of each."""
    spelled = pd.array(levels if levels.dtype == object else list(map(label_key, levels)), dtype=cells.dtype)
    sources = np.arange(len(cells))
    sources[rows] = len(cells) + chosen.clip(0, len(levels) - 1)
    return spelled._concat_same_type([cells.array, spelled]).take(sources)


def _factorized(cells: Any) -> tuple[np.ndarray, list[Any]]:
    """Each cell's place among the distinct values, with -1 for a gap, and those values."""
    if isinstance(cells.dtype, pd.StringDtype) and cells.dtype.storage != "python":
        # A third of the time that pandas takes around the same call.
        encoded = in_one_piece(pa.array(cells.array)).dictionary_encode()
        places = encoded.indices.fill_null(_NO_PLACE) if encoded.null_count else encoded.indices
        return places.to_numpy(), encoded.dictionary.to_pylist()
    places, distinct = pd.factorize(np.asarray(cells) if isinstance(cells.dtype, np.dtype) else cells.array)
    return places, list(distinct)


def _by_label_or_code(known: dict[str, float], labelled: dict[str, Any]) -> dict[str, float]:
    """Training had no value labels, so it held either these labels or their codes: whichever it knows more of."""
    by_label = {key: known[key] for key in map(label_key, labelled) if key in known}
    by_code = {label_key(label): known[key] for label, code in labelled.items() if (key := label_key(code)) in known}
    if len(by_label) == len(by_code):
        return dict(by_label.items() & by_code.items())
    return max(by_label, by_code, key=len)


def _storable(level: Any) -> Any:
    """A level in a type that a model file can hold. An interval, a date or the like becomes its text."""
    level = level.item() if isinstance(level, np.generic) else level
    if type(level) in (str, int, float, bool):
        return level
    return float(level) if isinstance(level, Real) else str(level)


def _as_held(levels: list[Any], cells: pd.Series) -> list[Any]:
    """The levels, with the column's own objects in place of those that were stored as text."""
    if cells.dtype.kind != "O" or isinstance(cells.dtype, pd.StringDtype):
        return levels
    held = cells.cat.categories if isinstance(cells.dtype, pd.CategoricalDtype) else cells.dropna().unique()
    objects = {_storable(value): value for value in held if not isinstance(value, str | int | float | np.generic)}
    return [objects.get(level, level) for level in levels]


def _can_hold(cells: pd.Series, values: Any) -> bool:
    if types.is_integer_dtype(cells):
        return values.dtype.kind in "if" and bool((values % 1 == 0).all())
    return cells.dtype.kind in {"O", values.dtype.kind, "f" if values.dtype.kind == "i" else "O"}


def _days(moments: pd.Series) -> np.ndarray:
    return ((moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan)


def read_numbers(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The cells as floats, and which of them hold something else: text, or an infinity."""
    numbers = _number_codes(cells).astype(float)
    unreadable = np.isinf(numbers)
    numbers[unreadable] = np.nan
    return numbers, unreadable


def _number_codes(cells: Any) -> np.ndarray:
    if cells.dtype.kind in "fiub":
        return (
            getattr(cells, "values", cells)
            if isinstance(cells.dtype, np.dtype)
            else cells.to_numpy(float, na_value=np.nan)
        )
    text = cells.astype("string").str.strip()
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan, copy=True)
    finite = np.isfinite(numbers)
    # Again, since pandas before 3.0 can miss by the last bit, and a value must match its own spelling.
    numbers[finite] = text[finite].to_numpy(object).astype(float)
    numbers[~finite & (text.fillna("") != "").to_numpy(bool)] = np.inf
    return numbers


def not_a_number(cells: pd.Series, unreadable: np.ndarray) -> InputError:
    """The error for a numeric column whose `unreadable` cells hold something else."""
    rows = np.flatnonzero(unreadable)
    return InputError(
        f"Column {cells.name!r} holds numbers, but also {listing(cells.iloc[rows].unique().tolist(), 5)} "
        f"(data row {listing((rows + 1).tolist(), 5)}). Replace these with finite numbers (for a limit such as <5, "
        "a number on that side of it), or empty the cells whose value is unknown."
    )


def learn_column(cells: pd.Series) -> Column:
    """Decide a column's kind, levels and range from its training cells."""
    if cells.dtype.kind in "fiu":
        return learn_numbers(cells.name, cells)
    if cells.dtype.kind in "Mcm" and cells.isna().all():
        return Column(cells.name, "empty")
    if cells.dtype.kind == "M":
        days = _days(pd.to_datetime(cells.dropna(), utc=True))
        return Column(cells.name, "date", float(days.min()), float(days.max()), bool((days % 1 == 0).all()))
    if cells.dtype.kind in "cm":
        raise InputError(f"Column {cells.name!r} has the type {cells.dtype}. Convert it to plain numbers.")
    if isinstance(cells.dtype, pd.CategoricalDtype):
        places, values = cells.array.codes, cells.dtype.categories.tolist()
    else:
        places, values = _factorized(cells)
    pairs = zip(values, np.bincount(places.astype(np.intp) + 1, minlength=len(values) + 1)[1:].tolist(), strict=True)
    counts = {value: count for value, count in pairs if count and label_key(value)}
    if not counts:
        return Column(cells.name, "empty")
    if cells.dtype.kind == "O" and not isinstance(cells.dtype, pd.CategoricalDtype) and _are_numbers(counts):
        return learn_numbers(cells.name, cells)
    column = _learn_categories(cells, counts)
    labelled = codes_of(cells)
    return replace(column, file_codes=[labelled.get(level, level) for level in column.levels]) if labelled else column


def _are_numbers(by_value: dict[Any, int]) -> bool:
    """Whether text or objects are measurements, perhaps with a few notes among them, rather than codes."""
    if not any(_DIGIT.search(str(value)) for value in by_value):
        return False
    text = pd.Series(list(by_value), dtype=object).astype("string").str.strip()
    counts = np.array(list(by_value.values()))
    is_number = pd.to_numeric(text, errors="coerce").notna().to_numpy(bool)
    if are_codes(text.tolist(), counts):
        return False
    mostly = counts[is_number].sum() > counts.sum() / 2 or is_number.mean() > 0.9
    # 0, 1, 2 and ">2" are categories, but fractions beside "<0.01" are an assay's, however few they are.
    is_assay = text[~is_number].str.match("[<>≤≥]").all() and text[is_number].str.contains(r"\.\d*[1-9]").sum() > 2
    return bool(is_number.all() or (mostly and is_number.sum() > _FEW_VALUES) or is_assay)


def stray_notes(counts: pd.Series, is_text: np.ndarray) -> list[str]:
    """Rare words, such as "see note", that make categories of a column of few numbers. `counts` is by value."""
    words, numbers = counts[is_text], counts[~is_text]
    is_rare = words.sum() <= max(1, counts.sum() / 10) and numbers.sum() > 3
    if not (is_rare and 1 < len(numbers) <= _FEW_VALUES):
        return []
    return [word for word in words.index if isinstance(word, str) and _NOTE.match(word)]


def learn_numbers(name: Hashable, cells: Cells) -> Column:
    numbers = _number_codes(cells)
    if not len(numbers) or np.isnan(low := float(np.fmin.reduce(numbers))):
        return Column(name, "empty")
    high = float(np.fmax.reduce(numbers))
    if low == -np.inf or high == np.inf:
        raise not_a_number(pd.Series(cells, name=name), np.isinf(numbers))
    parts = (numbers[:_FIRST_ROWS], numbers) if numbers.dtype.kind == "f" else ()
    # Past 2**53 every float is whole, whatever was measured.
    whole = max(-low, high) < 2**53 and not any((np.floor(part) < part).any() for part in parts)
    if whole and high == low + 1:
        return Column(name, "binary", 0.0, 1.0, levels=[int(low), int(high)])
    return Column(name, "integer" if whole else "continuous", low, high, whole)


def _learn_categories(cells: pd.Series, counts: dict[Any, int]) -> Column:
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered and len(counts) > 2:
        return Column(cells.name, "ordinal", 0.0, len(counts) - 1.0, levels=list(map(_storable, counts)))
    spellings: dict[str, Any] = {}
    totals: dict[str, int] = {}
    are_truths = all(label_key(value) in TRUTHS for value in counts)
    for value, count in sorted(counts.items(), key=lambda each: -each[1]):
        key = str(TRUTHS[label_key(value)]) if are_truths else label_key(value)
        spellings.setdefault(key, _storable(value))
        totals[key] = totals.get(key, 0) + count
    if len(totals) > _FEW_VALUES and len(totals) > 0.8 * sum(counts.values()):
        return Column(cells.name, "text")
    nominal = len(totals) > 2
    order = sorted(totals, key=lambda key: (-totals[key] if nominal else 0, key))
    levels = [spellings[key] for key in order]
    return Column(cells.name, "nominal" if nominal else "binary", 0.0, len(levels) - 1.0, levels=levels)
