"""The table to impute, and its way back into a file."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapfit.api.inputs import locate
from gapfit.data import reading
from gapfit.data.frames import as_list
from gapfit.data.output import Out, write_table
from gapfit.errors import InputError, listing

_LONG_KEYS = [".imp", ".id"]


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The long format of R's mice: `.imp` numbers the tables from 0, and `.id` their rows from 1."""
    rows = len(tables[0])
    long = pd.concat(tables, ignore_index=True)
    long.insert(0, ".id", np.tile(np.arange(1, rows + 1), len(tables)))
    long.insert(0, ".imp", np.repeat(np.arange(len(tables)), rows))
    return long


@dataclass(frozen=True, eq=False)
class GivenTable:
    """A frame, and the file that it came from, if any."""

    name: str
    frame: pd.DataFrame
    inputs: list[Path]
    file: reading.Source | None

    @classmethod
    def read(cls, data: Any, patient: Hashable | None, sheet: str | int | None, encoding: str | None) -> "GivenTable":
        name, path, frame = locate(data)
        if frame is not None:
            return cls(name, frame, [], None)
        file = reading.open_table(str(path), as_list(patient), sheet=sheet, encoding=encoding)
        return cls(name, file.frame, [Path(str(path))], file)

    def check_stackable(self) -> None:
        if taken := [key for key in _LONG_KEYS if key in self.frame]:
            raise InputError(
                f"The table has the column {listing(taken)}, a name that the long format needs. "
                "Rename it or, if the table is imputed already, give the original."
            )

    def write(self, table: pd.DataFrame, out: Out) -> None:
        write_table(table, self._spared(out), self.file, local=True)

    def write_long(self, long: pd.DataFrame, out: Out) -> None:
        rows = self.frame.index.take(long[".id"] - 1)
        # R would take an empty cell of text for a category.
        write_table(long.set_axis(rows), self._spared(out), self.file, gap="NA")

    def write_mask(self, imputed: pd.DataFrame, out: Out) -> None:
        write_table(imputed.astype(int), self._spared(out))

    def _spared(self, out: Out) -> Out:
        if out is not None and Path(out).exists() and any(own.exists() and own.samefile(out) for own in self.inputs):
            raise InputError(f"{str(out)!r} is the input, which gapfit never overwrites. Name another file.")
        return out
