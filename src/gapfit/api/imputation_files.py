"""The table to impute, and its way back into a file."""

import os
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapfit.api.inputs import locate
from gapfit.data.cells import is_number
from gapfit.data.frames import as_list
from gapfit.data.reading import read_table
from gapfit.data.writing import csv_text, write_atomically
from gapfit.errors import InputError, listing

LONG_KEYS = [".imp", ".id"]


def stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The long format of R's mice: `.imp` numbers the tables from 0, and `.id` their rows from 1."""
    rows = len(tables[0])
    long = pd.concat(tables, ignore_index=True)
    long.insert(0, ".id", np.tile(np.arange(1, rows + 1), len(tables)))
    long.insert(0, ".imp", np.repeat(np.arange(len(tables)), rows))
    return long


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    frame: pd.DataFrame
    inputs: list[Path]
    typed: pd.DataFrame | None
    """The file's cells as text."""

    @classmethod
    def read(cls, data: Any, patient: Hashable | None) -> "Source":
        name, path, frame = locate(data)
        typed = None
        if frame is None:
            frame = read_table(str(path), text=as_list(patient))
            typed = read_table(str(path), text=frame.columns) if Path(str(path)).is_file() else None
        if taken := [key for key in LONG_KEYS if key in frame]:
            raise InputError(f"The table has the column {listing(taken)}, so it is imputed already. Give the original.")
        return cls(name, frame, [Path(path)] if path else [], typed)

    def respelled(self, table: pd.DataFrame, imputed: pd.DataFrame) -> pd.DataFrame:
        if self.typed is None:
            return table
        spelled = self.typed.astype(object)
        for name in imputed.columns[imputed.any()]:
            numbers = [cell for cell in spelled[name][~imputed[name]].dropna().unique() if is_number(cell)]
            mark = "," if any("," in cell for cell in numbers) and not any("." in cell for cell in numbers) else "."
            decimals = min((len(cell.partition(mark)[2]) for cell in numbers), default=0)
            cells = [_number(cell, decimals, mark) for cell in table[name][imputed[name]]]
            spelled.loc[imputed[name], name] = cells
        return spelled

    def respelled_long(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.astype(object).map(lambda cell: "NA" if pd.isna(cell) else _number(cell, 0, "."))

    def text(self, table: pd.DataFrame) -> str:
        return csv_text(table)

    def write(self, table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
        if any(Path(path).exists() and own.exists() and own.samefile(path) for own in self.inputs):
            raise InputError(f"{str(path)!r} is the input, which gapfit never overwrites. Name another file.")
        write_atomically(path, self.text(table).encode())


def _number(cell: Any, decimals: int, mark: str) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return np.format_float_positional(cell, min_digits=decimals, trim="k" if decimals else "-").replace(".", mark)
