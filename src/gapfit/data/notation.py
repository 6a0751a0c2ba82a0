"""Numbers as people write them: with which decimal mark, and when they are not numbers but codes."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import matching

_MINUS = "\N{MINUS SIGN}"
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_PADDED = r"0[0-9]+(\.[0-9]+)?"
_MOST_STRAYS = 3
_FEWEST_AROUND_A_STRAY = 4


class Notation:
    """A way to write numbers, known by its decimal mark."""

    def __init__(self, decimal: str, thousands: str) -> None:
        grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACERS}]\d{{3}})+"
        self.pattern = rf"[+{_MINUS}-]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"
        self.matches = re.compile(self.pattern, re.ASCII).fullmatch
        self.thousands = thousands
        self._decimal, self._grouping = decimal, f"[{thousands}{_SPACERS}]"

    def respell(self, values: pa.Array) -> pa.Array:
        """With a decimal point, and no thousands marked."""
        ungrouped = pc.replace_substring_regex(values, self._grouping, "")
        return pc.replace_substring(pc.replace_substring(ungrouped, self._decimal, "."), _MINUS, "-")


POINT, COMMA = Notation(".", ","), Notation(",", ".")


def is_number(cell: str) -> bool:
    """Whether a cell is a number in either notation."""
    return bool(POINT.matches(cell.strip()) or COMMA.matches(cell.strip()))


def are_codes(values: Sequence[str] | pa.Array, counts: np.ndarray) -> bool:
    """Whether a column's distinct `values` would stop being the same codes if they were read as numbers.

    That is so with more digits than a float holds, and with leading zeros, unless those are rare slips.
    """
    text = pa.array(values, pa.string())
    if matching(text, r"\d{16,}").any():
        return True
    padded = counts[matching(text, _PADDED)]
    others = counts.sum() - padded.sum()
    rare = len(padded) <= _MOST_STRAYS and padded.sum() <= max(1, others / 20)
    return len(padded) > 0 and not (rare and others >= _FEWEST_AROUND_A_STRAY)


def unpadded(value: str) -> str:
    """'007' gives '7'. Other text stays as it is."""
    return re.sub(r"^0+(?=\d)", "", value) if re.fullmatch(_PADDED, value) else value
