"""A column of text that may be numbers: in which notation, and when the file leaves that in doubt."""

import re
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import letters_of, matching, tidy, trimmed
from gapfit.data.gap_marks import MISSING
from gapfit.data.notation import COMMA, POINT, Notation, are_codes
from gapfit.data.stored import Place
from gapfit.errors import InputError

MISSING_CELLS = pa.array(sorted(MISSING))

_HUNDREDS_OR_MORE = r"-?(\d{3}|\d{2,3},\d{3})"
"""Signs that a comma groups thousands. 3,250 alone could be a birth weight in grams or in kilograms."""
_TICKED_PAIR = re.compile(r"([1-9]|1\d),([2-9]|1\d)")
_FEW_VALUES = 10


class TextColumn:
    """A column's distinct values, and the notations that each could be in.

    `beside` has the cells of the same column that a sheet stores as numbers.
    """

    def __init__(self, name: str, cells: pa.Array, place: Place, beside: pd.Series | None) -> None:
        self.name, self.place = name, place
        self.beside = np.empty(0) if beside is None else beside.dropna().to_numpy(float)
        encoded = cells.dictionary_encode()
        self.positions = encoded.indices.to_numpy()
        self.values = trimmed(encoded.dictionary)
        letters, _ = letters_of(self.values)
        if ((letters < ord(" ")) | (letters > ord("~")) | (letters == ord("'"))).any():
            odd = ~matching(self.values, "[ -&(-~][ -~]*|")
            tidied = pa.array(map(tidy, self.values.filter(odd).to_pylist()), pa.string())
            self.values = pc.replace_with_mask(self.values, pa.array(odd), tidied)
        self.missing = pc.is_in(self.values, MISSING_CELLS).to_numpy(zero_copy_only=False)
        self.fits = {notation: np.zeros(len(self.values), dtype=bool) for notation in (POINT, COMMA)}
        self.mostly_numbers = False
        if (letters - ord("0") < 10).any():
            fits = {notation: matching(self.values, notation.pattern) for notation in (POINT, COMMA)}
            numbers = fits[POINT] | fits[COMMA]
            if numbers.any() and not are_codes(self.values, self.counts * ~self.missing):
                self.fits = fits
                self.mostly_numbers = self.counts[numbers].sum() >= self.counts[~self.missing].sum() / 2

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.positions)

    @cached_property
    def own_notation(self) -> Notation | None:
        """The notation that the column's own values call for, if they do."""
        if not (self._only(POINT).any() or self._only(COMMA).any()):
            return None
        return POINT if self.counts[self._only(POINT)].sum() >= self.counts[self._only(COMMA)].sum() else COMMA

    def read(self, in_file: set[Notation], delimiter: str | None) -> np.ndarray | pa.Array:
        """Floats if every cell is a number or a gap, or else text. The file's columns show the notations `in_file`."""
        notation, values = self._notation(in_file, delimiter), self.values
        fits = np.zeros_like(self.missing) if notation is None else self.fits[notation]
        if notation and fits.any():
            values = pc.if_else(fits, notation.respell(values), values)
            if self.mostly_numbers:
                numbers = pc.if_else(fits, values, None).cast(pa.float64()).to_numpy(zero_copy_only=False)
                self._check_thousands(notation, numbers)
                if notation is COMMA:
                    self._check_pairs(numbers)
        values = pc.if_else(self.missing, None, values)
        if not (fits | self.missing).all():
            return values.take(self.positions)
        return values.cast(pa.float64()).to_numpy(zero_copy_only=False)[self.positions]

    def _only(self, notation: Notation) -> np.ndarray:
        """The values that are numbers in this notation alone."""
        return self.fits[notation] & ~(self.fits[POINT] & self.fits[COMMA])

    def _ambiguous(self, marks: str) -> np.ndarray:
        """The values with one of these marks that are a different number in each notation, such as 1,234."""
        both = self.fits[POINT] & self.fits[COMMA]
        return both & matching(self.values, f".*[{marks}].*") if both.any() else both

    def _notation(self, in_file: Collection[Notation], delimiter: str | None) -> Notation | None:
        """None leaves every value as text."""
        if self.own_notation is COMMA and POINT in in_file and self._only(COMMA).sum() <= _FEW_VALUES:
            # Among decimal points, a few values such as "1,3" may list ticked answers: leave them text.
            return POINT
        if self.own_notation is COMMA and matching(self.values, r"\d\d?(,\d\d?){2,}").any():
            # Beside "1,2,4" they surely do.
            return POINT
        if self.own_notation or not (ambiguous := self._ambiguous(".,")).any():
            return self.own_notation or POINT
        first = self.values[int(ambiguous.argmax())].as_py()
        has_points = delimiter == "," and ("." in first or matching(self.values, _HUNDREDS_OR_MORE).any())
        possible = {*in_file, POINT} if has_points else in_file
        if len(possible) == 1:
            return next(iter(possible))
        if self.mostly_numbers:
            raise InputError(
                f"{self._could_be_either(ambiguous)}, and the rest of the file does not settle it. Save the column "
                f"without thousands separators or, if these are decimals, write one with a further digit ({first}0)."
            )
        return None

    def _check_thousands(self, notation: Notation, numbers: np.ndarray) -> None:
        """A few values such as 2.125 among decimal commas are thousands only if the others come near them."""
        grouped = self._ambiguous(notation.thousands)
        if not grouped.any() or (self._only(notation) & matching(self.values, f".*[{notation.thousands}].*")).any():
            return
        rest = self.fits[notation] & ~grouped
        if self.counts[grouped].sum() > self.counts[rest].sum() + len(self.beside):
            return
        largest = np.abs(numbers[rest]).max(initial=0)
        # A column that marks its thousands marks them all.
        if largest >= 1000 or np.abs(numbers[grouped]).min() > 2 * np.abs(self.beside).max(initial=largest):
            raise InputError(
                f"{self._could_be_either(grouped)}, and its other values do not bear out thousands. Save the column "
                "without thousands separators, and with the same decimal mark as the rest of the file."
            )

    def _check_pairs(self, numbers: np.ndarray) -> None:
        """Decimals fall as well as rise about the comma, as in 2,1. Lists of ticked answers only rise."""
        commas, seconds = self._only(COMMA), set()
        for value in self.values.filter(commas):
            if not (pair := _TICKED_PAIR.fullmatch(value.as_py())) or int(pair[1]) >= int(pair[2]):
                return
            seconds.add(int(pair[2]))
        singles = np.append(numbers[self.fits[COMMA] & ~commas], self.beside)
        if seconds <= {5} or (singles % 1).any():
            return
        is_long = self.counts[~self.missing].sum() + len(self.beside) >= _FEW_VALUES
        if is_long or (len(set(singles)) > 1 and max(seconds) <= singles.max() + 1):
            value, place = self._first(commas)
            raise InputError(
                f"Column {self.name!r} has {value!r} on {place}, which could be the number {value.replace(',', '.')} "
                f"or a list of two answers. Write such lists as {value.replace(',', '+')} or, if these are decimals, "
                f"write one with a further digit ({value}0)."
            )

    def _could_be_either(self, ambiguous: np.ndarray) -> str:
        value, place = self._first(ambiguous)
        point, comma = (notation.respell(pa.array([value]))[0] for notation in (POINT, COMMA))
        return f"Column {self.name!r} has {value!r} on {place}, which could be {point} or {comma}"

    def _first(self, among: np.ndarray) -> tuple[str, str]:
        """The first of these values, and where the user finds it."""
        first = int(among.argmax())
        return self.values[first].as_py(), self.place(int(np.argmax(self.positions == first)))
