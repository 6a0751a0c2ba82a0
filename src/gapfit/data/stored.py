"""A table as its file holds it, before any cell is interpreted. Each format's reader gives one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from gapfit.data.cells import as_series
from gapfit.errors import InputError

Format = Literal["text", "Excel", "Parquet", "SPSS", "Stata", "SAS"]
Place = Callable[[int], str]
"""Where the user finds a row, as in "line 5"."""


@dataclass(frozen=True)
class Variable:
    """What SPSS, Stata or SAS says about a column."""

    label: str | None = None
    value_labels: dict[Any, str] = field(default_factory=dict)
    gaps: list[tuple[Any, Any]] = field(default_factory=list)
    """The ranges of values that are declared missing. Stata's `.a` is ("a", "a")."""
    measure: str | None = None
    display: str | None = None
    single: bool = False
    """Whether its numbers are stored in single precision."""


@dataclass(frozen=True, eq=False)
class Stored:
    format: Format
    columns: dict[str, pd.Series | pa.Array]
    """A text file's are Arrow's own."""
    variables: dict[str, Variable] = field(default_factory=dict)
    place: Place = lambda row: f"data row {row + 1}"
    delimiter: str | None = None
    counter: pd.Series | None = None
    """A text file's unnamed first column, if it only counts the rows and so is none of `columns`."""

    def cells(self, name: Any) -> pd.Series:
        cells = self.columns[name]
        return as_series(cells) if isinstance(cells, pa.Array) else cells


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Around a library's reading of a file. What they raise on a damaged one has no common type."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        advice = "Copy or export it again."
        if isinstance(error, UnicodeDecodeError) and kind in ("SPSS", "Stata", "SAS"):
            advice = "Name its encoding, as in --encoding windows-1252."
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"This {kind} file cannot be read ({cause}). {advice}") from None
