"""Lists on the command line: how they are read, and how gapfit prints them so that a shell gives them back."""

import csv
import io
import shlex
from collections.abc import Iterable


def split_list(texts: Iterable[str] | None) -> list[str]:
    """The items of comma-separated options. An item with a comma in it stands in double quotes, as in CSV."""
    rows = (csv.reader(io.StringIO(text, newline=""), skipinitialspace=True) for text in texts or [])
    return [item.strip() for lines in rows for line in lines for item in line if item.strip()]


def option_text(name: str, items: Iterable[object]) -> str:
    """`--name a,b`, quoted for `split_list` and for a POSIX shell."""
    joined = io.StringIO()
    csv.writer(joined).writerow(items)
    return f"--{name} {shlex.quote(joined.getvalue().removesuffix(csv.excel.lineterminator))}"
