"""What gapfit raises and warns, and the phrases that its messages share."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """The user's data or options cannot be used. The message gives the thing, the fact and the next step."""


class DataWarning(UserWarning):
    """The work went on, but something in the data deserves a look."""


def listing(values: Iterable[object], most: int = 10) -> str:
    """Quote up to `most` values, and count the rest."""
    quoted = [repr(value) if isinstance(value, str) else str(value) for value in values]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def counted(count: int, noun: str = "") -> str:
    """As in "1,204", or with a noun "1 row" and "2 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}" if noun else f"{count:,}"


def suggestion(name: object, choices: Iterable[object]) -> str:
    """A sentence that offers the choice nearest to a mistyped name, or else lists the choices."""
    known = {str(choice).casefold(): choice for choice in choices}
    if close := difflib.get_close_matches(str(name).casefold(), known, n=1):
        return f"Did you mean {known[close[0]]!r}?"
    return f"Choose from {listing(known.values(), most=20)}."
