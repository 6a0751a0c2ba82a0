"""The ways in which people write that a value is unknown, from the certain to the doubtful."""

import re

from gapfit.data.labels import label_key

MISSING = frozenset(
    {"", ".", "?", "NA", "na", "<NA>", "N/A", "n/a", "N/a", "NaN", "nan", "NAN", "NULL", "Null", "null"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
)
"""Read as gaps. Spelled out by case, because "Na" and "Nan" are words. The sets below are spelled by `label_key`."""

_NOT = ("known", "done", "recorded", "available", "applicable", "measured", "asked", "answered", "assessed")
_NO_ANSWER = {
    *("missing", "na", "n/a", "unknown", "unk", "dk", "inapplicable", "refused", "refusal", "declined"),
    *("don't know", "don\N{RIGHT SINGLE QUOTATION MARK}t know", "dont know", "do not know"),
    *("no answer", "no response", "no data", "not reported", "not stated", *(f"not {word}" for word in _NOT)),
}
_LABEL = rf"\W*({'|'.join(map(re.escape, sorted(_NO_ANSWER)))}|refus\w*)\b"

GAP_MARKS = {label_key(mark) for mark in MISSING if mark} | {"??", "missing", "-99", "-999", "-9999"}
"""The audit questions these in any column."""
GAP_WORDS = _NO_ANSWER | {"-", "--", "none", "nd"}
"""These can be real levels of a category, but not of a number."""
_REAL_OUTCOMES = {"-", "--", "none", "no response", "declined"}
UNKNOWN_OUTCOME = (GAP_MARKS | GAP_WORDS | {"-9", "99", "999", "9999"}) - _REAL_OUTCOMES


def means_no_answer(label: str, *, alone: bool = False) -> bool:
    """Whether a value label says that nothing was measured, as "refused" does. If `alone`, it says no more."""
    return bool(re.match(_LABEL + r"\W*$" * alone, label_key(label)))
