"""The ways in which a column can spell dates."""

from collections.abc import Hashable

import numpy as np

from gapfit.data.column_meanings import names_a_measurement, names_an_amount

# English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = """
january february march april may june july august september october november december
januar jänner februar märz mrz mai juni juli oktober dezember
janvier février mars avril juin juillet août septembre octobre novembre décembre
enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
januari februari maart mrt mei augustus
""".split()  # noqa: SIM905
# Whole names and their abbreviations only, or "2 married" and "genotype 16" would be dates.
_MONTH = rf"(?:{'|'.join(sorted({name[:size] for name in _MONTHS for size in (3, 4, None)}))})\.?"
_BRIEF = "|".join(name[:3] for name in _MONTHS[:12])
_DAY, _YEAR, _RECENT = r"\d\d?(?:st|nd|rd|th|er|\.)?", r"'?(?:\d{4}|\d\d)", r"(?:19|20)\d\d"
_AND = r"(?:,? (?:de |of )?|[-/.]|)"
_FORMS = [
    r"\d{4}[-/. ] ?\d\d?[-/. ] ?\d\d?\.?",
    r"\d\d?[-/]\d\d?[-/]\d{2,4}",
    r"\d\d?[. ] ?\d\d?[. ] ?\d{4}|[0-3]\d\.[01]\d\.\d\d",
    rf"{_DAY}{_AND}{_MONTH}{_AND}{_YEAR}|{_MONTH}{_AND}{_DAY}(?:,? |[-/.]){_YEAR}",
    rf"{_MONTH}{_AND}{_RECENT}|{_RECENT}{_AND}{_MONTH}(?:{_AND}{_DAY})?",
    rf"\d\d?-(?:{_BRIEF})|(?:{_BRIEF})-\d\d",
    rf"{_RECENT}(?:[-/][01]\d|[-/ ]?[qwm]\d\d?|[01]\d[0-3]\dt\d+z?)|(?:[01]?\d[-/]|q[1-4][-/ ]){_RECENT}",
    r"\d{4} ?[年년] ?\d\d? ?[月월] ?(?:\d\d? ?[日일])?",
    # A time of day. Its hour has two digits, unlike the titre 1:40.
    r"[0-2]\d:[0-5]\d(?::[0-5]\d)?",
]
DATE = rf"(?:[a-zéá]{{2,10}}\.?,? )?(?:{'|'.join(_FORMS)})(?:(?:[t:_]|,? +(?:at )?)\d\d?[:.h]\d\d.*)?"
"""A date as text, in any case, perhaps between a weekday and a time of day."""

_SERIAL_DAYS = (32_874, 51_136)
"""1990 and 2040, as a spreadsheet counts days."""


def numeric_date_form(name: Hashable, distinct: np.ndarray) -> str | None:
    """The way in which a column's many distinct numbers spell dates, if they all do."""
    numbers = np.asarray(distinct, dtype=float)
    low, high = numbers.min(), numbers.max()
    if _SERIAL_DAYS[0] <= low and high <= _SERIAL_DAYS[1] and not (names_a_measurement(name) or names_an_amount(name)):
        return "a spreadsheet's day numbers"
    if low >= 1900_01_01 and high < 2100_01_01:
        month, day = numbers // 100 % 100, numbers % 100
        return "YYYYMMDD" if ((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all() else None
    return None
