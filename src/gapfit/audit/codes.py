"""Values that probably stand for "missing": -999, '?', or a cholesterol of 0."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.audit.result import Question
from gapfit.data.column_meanings import cannot_be_zero, names_an_amount
from gapfit.data.columns import read_numbers, stray_notes
from gapfit.data.gap_marks import GAP_MARKS, GAP_WORDS, UNKNOWN_OUTCOME, means_no_answer
from gapfit.data.labels import codes_of, label_key
from gapfit.errors import counted, listing

_NEGATIVE = [-999_999, -99_999, -9999, -999.9, -999, -998, -888, -777, -99.9, -99, -98, -88, -77, -9, -8, -7]
_POSITIVE = [99, 777, 888, 997, 998, 999, 999.9, 7777, 8888, 9998, 9999, 99_999, 999_999]
_DIGIT = re.compile(r"\d")
_MANY_VALUES = 10
_MOST_NEGATIVES = 10
_ROWS_AROUND_A_STRAY = 200


@dataclass(frozen=True)
class Code:
    """A value that probably means missing, how many cells hold it, and why it is doubted."""

    value: str | int | float
    count: int
    reason: str
    stray: bool = False
    """One impossible zero in a long column: too plain, and too slight, to stop for."""


def probable_codes(cells: pd.Series) -> list[Code]:
    """The values of a predictor that probably mean missing."""
    if cells.dtype.kind in "fiu":
        return _among_numbers(cells.name, read_numbers(cells)[0])
    if cells.dtype.kind != "O":
        return []
    if not any(_DIGIT.search(str(value)) or label_key(value) in GAP_MARKS for value in pd.factorize(cells)[1]):
        return []
    counts = cells.value_counts()
    counts = counts[counts > 0]
    numbers, is_text = read_numbers(pd.Series(counts.index.to_numpy(object)))
    marks = _marks(counts[is_text], GAP_MARKS | GAP_WORDS)
    words = counts[is_text].sum() - sum(code.count for code in marks)
    if counts[~is_text].sum() <= words:
        return _marks(counts, GAP_MARKS)
    notes = [note for note in stray_notes(counts, is_text) if label_key(note) not in GAP_MARKS | GAP_WORDS]
    marks += [Code(note.strip(), int(counts[note]), "is text among numbers") for note in notes]
    return marks + _among_numbers(cells.name, np.repeat(numbers, counts.to_numpy(int)))


def probable_outcome_codes(labels: pd.Series, event: list[Hashable]) -> list[Code]:
    """Values that would be counted as "no event", though they probably mean that nobody knows."""
    counts = labels.value_counts()
    counts = counts[counts > 0]
    codes = _marks(counts, UNKNOWN_OUTCOME)
    # 0/1 with -1 or 9 beside it; -1/1 alone is a coding of its own.
    if {label_key(value) for value in counts.index} - {"-1", "9"} in ({"0", "1"}, {"1", "2"}):
        codes += _marks(counts, {"-1", "9"})
    if labelled := codes_of(labels):
        # The label or its code may say so: "refused", or 9 beside 0 and 1.
        doubted = {label_key(code.value) for code in probable_outcome_codes(labels.astype(object).map(labelled), [])}
        found = {label_key(code.value) for code in codes}
        codes += [
            Code(str(label), int(count), f"has the code {labelled[label]}")
            for label, count in counts.items()
            if label_key(label) not in found and (means_no_answer(label) or label_key(labelled[label]) in doubted)
        ]
    events = {label_key(value) for value in event}
    return [code for code in codes if label_key(code.value) not in events]


def code_question(name: Hashable, codes: list[Code], more: str = "") -> Question:
    facts = [f"{listing([code.value])} in {counted(code.count, 'row')}, which {code.reason}" for code in codes]
    message = f"Column {name!r} has {', and '.join(facts)}. That probably means missing.{more}"
    return Question(name, "missing_code", message, tuple(code.value for code in codes))


def _marks(counts: pd.Series, marks: set[str]) -> list[Code]:
    found: dict[str, Code] = {}
    for value, count in counts.items():
        if (key := label_key(value)) in marks:
            spelling = value.strip() if isinstance(value, str) else int(key)
            earlier = found[key].count if key in found else 0
            found[key] = Code(spelling, earlier + int(count), "is a usual way to write a gap")
    return list(found.values())


def _among_numbers(name: Hashable, numbers: np.ndarray) -> list[Code]:
    numbers = numbers[~np.isnan(numbers)]
    values, counts = np.unique(numbers, return_counts=True)
    # One code must not hide another, so each is compared with the values that are no code at all.
    usual = np.isin(values, _NEGATIVE + _POSITIVE)
    if usual.all():
        return []
    codes = []
    rest = _Spread(values[~usual], counts[~usual])
    for value, count in zip(values[usual], counts[usual], strict=True):
        if reason := _why_usual_code(value, count, rest):
            codes.append(Code(_plain(value), int(count), reason))
    left = ~np.isin(values, [code.value for code in codes])
    codes += _detached_negatives(values[left], counts[left])
    for small, why in [(9, _why_nine), (-1, _why_minus_one), (0, _why_zero)]:
        others = ~np.isin(values, [small, *(code.value for code in codes)])
        is_new = all(code.value != small for code in codes)
        if is_new and (count := int(counts[values == small].sum())) and others.sum() > 1:
            rest = _Spread(values[others], counts[others])
            if reason := why(name, count, rest):
                stray = small == 0 and count == 1 and len(numbers) >= _ROWS_AROUND_A_STRAY
                codes.append(Code(small, count, reason, stray and cannot_be_zero(name)))
    return codes


def _plain(value: float) -> int | float:
    return int(value) if value % 1 == 0 else float(value)


def _detached_negatives(values: np.ndarray, counts: np.ndarray) -> list[Code]:
    """The few negative values of a column whose other values do not lead down to them."""
    below = values < 0
    if not 0 < below.sum() <= _MOST_NEGATIVES or (~below).sum() < 2 or counts[below].sum() > counts[~below].sum():
        return []
    rest, nearest, count = _Spread(values[~below], counts[~below]), values[below][-1], counts[below][-1]
    # Codes are whole numbers. Anything else may be a long tail, so it must be one value, much further out.
    whole = (values[below] % 1 == 0).all()
    void = max(3 * rest.step, (rest.median - rest.low) / 2 if whole else rest.last_decile - rest.low)
    if not (whole or below.sum() == 1) or rest.low - nearest < void or rest.tails_off_to(nearest, count):
        return []
    reason = "is negative, and apart from all the other values"
    return [Code(_plain(value), int(count), reason) for value, count in zip(values[below], counts[below], strict=True)]


class _Spread:
    """A column's other values, against which a suspect is judged."""

    def __init__(self, values: np.ndarray, counts: np.ndarray) -> None:
        self.values, self.counts = values, counts
        self.low, self.high = values[0], values[-1]
        self.step = float(np.median(np.diff(values))) if len(values) > 1 else 1.0
        shares = np.cumsum(counts) / counts.sum()
        quantiles = values[np.searchsorted(shares, [0.01, 0.1, 0.5, 0.9])]
        self.first_centile, self.first_decile, self.median, self.last_decile = quantiles

    def tails_off_to(self, value: float, count: int) -> bool:
        """Whether a rare low value is within the reach of a bell-shaped column: some 4.5 deviations."""
        below, above = self.median - self.first_decile, self.last_decile - self.median
        return count < 3 and above < 2 * below and self.median - value < 3.5 * below

    def is_heaped(self, value: float, count: int, times: int) -> bool:
        """Whether `value` is `times` as common as any of the ten values nearest to it."""
        nearest = np.argsort(np.abs(self.values - value))[:10]
        return count >= 5 and count > times * self.counts[nearest].max()


def _why_usual_code(value: float, count: int, rest: _Spread) -> str | None:
    if rest.tails_off_to(value, count) and -10 < value < 0:
        return None
    if value < 0 <= rest.low:
        return "is negative where no other value is"
    edge = rest.low if value < rest.low else rest.high
    gap = max(rest.low - value, value - rest.high)
    # Small codes are often real: a 99-year-old, a base excess of -9. They must stand further out.
    reach = abs(edge - rest.median) * (1.5 if abs(value) < 100 and count < 3 else 0.75)
    if gap >= 4 * rest.step and gap > reach:
        return "lies far from all the other values"
    if (gap >= 4 * rest.step and rest.is_heaped(value, count, 3)) or (
        abs(value) > 100 and rest.is_heaped(value, count, 10)
    ):
        return "is far commoner than the values near it"
    return None


def _why_nine(name: Hashable, count: int, rest: _Spread) -> str | None:
    is_scale = rest.high <= 5 and bool((rest.values % 1 == 0).all())
    return "stands apart from a short scale" if is_scale and count >= 3 else None


def _why_minus_one(name: Hashable, count: int, rest: _Spread) -> str | None:
    if rest.low < 0 or rest.tails_off_to(-1, count):
        return None
    # On a scale that runs through zero, such as -1, 0, 1, 2, it is the natural next step down.
    detached = rest.low + 1 >= 2 * rest.step and rest.first_centile + 1 > (rest.median + 1) / 4
    from_zero = rest.counts.argmax() == 0 and rest.high >= 5
    if detached or from_zero or rest.is_heaped(-1, count, 3):
        return "is negative where no other value is"
    return None


def _why_zero(name: Hashable, count: int, rest: _Spread) -> str | None:
    if rest.low < 0 or len(rest.values) <= _MANY_VALUES or names_an_amount(name):
        return None
    # A real "none" has small amounts next to it; a code has a void between itself and the lowest value.
    void = rest.first_centile >= 0.4 * rest.median and rest.low >= max(0.2 * rest.median, 4 * rest.step)
    if cannot_be_zero(name):
        apart = rest.first_centile >= 0.15 * rest.median or rest.is_heaped(0, count, 3)
        return "is impossible in a living patient" if apart else None
    odd = void and count < rest.counts.sum() and not rest.tails_off_to(0, count)
    return "lies far below all the other values" if odd else None
