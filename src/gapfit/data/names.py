"""Column names that a file format can hold."""

import re
from collections.abc import Sequence

from gapfit.data.stored import Format

_RESERVED = {
    "SPSS": re.compile(r"(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with"),
    "Stata": re.compile(
        r"_all|_b|byte|_coef|_cons|double|float|if|in|int|long|_n|_N|_pi|_pred|_rc|_skip|strL|str\d.*|using|with"
    ),
}
_FORBIDDEN = {"SPSS": re.compile(r"[^\w.@#$]+"), "Stata": re.compile(r"\W+")}
_LONGEST = {"SPSS": 64, "Stata": 32}


def valid_names(names: Sequence[str], kind: Format) -> list[str]:
    """Each name as it is where the format allows, or else the nearest that it does and that no other column has."""
    if kind in ("text", "Excel"):
        return list(names)
    key = str.casefold if kind == "SPSS" else str
    nearest = [name if kind == "Parquet" else _nearest(name, kind) for name in names]
    valid, taken = list(nearest), set()
    # Names that need no change choose first.
    for position in sorted(range(len(names)), key=lambda position: names[position] != nearest[position]):
        number = 1
        while key(valid[position]) in taken:
            number += 1
            valid[position] = f"{cut(nearest[position], _LONGEST.get(kind, 1000) - len(str(number)) - 1)}_{number}"
        taken.add(key(valid[position]))
    return valid


def _nearest(name: str, kind: Format) -> str:
    letters = "".join(letter if letter.isascii() or letter.isalpha() else " " for letter in name)
    name = "_".join(filter(None, _FORBIDDEN[kind].split(letters)))
    if not (name[:1].isalpha() or (kind == "Stata" and name.startswith("_"))) or _RESERVED[kind].fullmatch(name):
        name = f"v{name}" if name.startswith("_") else f"v_{name}"
    return cut(name, _LONGEST[kind]).rstrip(".")


def cut(text: str, size: int) -> str:
    """As much of the text as takes `size` bytes in UTF-8."""
    return text.encode()[:size].decode(errors="ignore")
