"""The one reader of every command: a file as people save it becomes a frame, or a clear refusal."""

import os
import unicodedata
from collections.abc import Hashable, Iterable
from pathlib import Path

import pandas as pd

from gapfit.data.cells import type_columns
from gapfit.data.grid import find_grid
from gapfit.data.labels import find_columns
from gapfit.errors import InputError


def read_table(path: str | os.PathLike[str], text: Iterable[Hashable] = ()) -> pd.DataFrame:
    """Read a CSV or TSV file with one row per patient; docs/files.md lists what it accepts and refuses.

    A column of nothing but numbers and gaps is numeric, and any other is text. Columns named in `text`,
    such as identifiers, stay as they were typed. Names in `text` that the file lacks are ignored.
    """
    try:
        grid = find_grid(_decode(Path(path)))
        verbatim = {position for position in find_columns(text, grid.names) if position is not None}
        return type_columns(grid.names, grid.cells, grid.lines, grid.delimiter, verbatim)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _decode(path: Path) -> str:
    from charset_normalizer import from_bytes

    if path.is_dir():
        raise InputError("This is a folder. Name the CSV file inside it.")
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path, and that you may read the file.") from None
    # The whole file must still decode, but only one character is judged as prose: a table full of
    # symbols looks like noise, for which valid UTF-8 would be passed over.
    decoded = from_bytes(data, steps=1, chunk_size=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(
            "This is not text in UTF-8, UTF-16 or Windows-1252. Open it in the program that made it "
            "(such as Excel, SPSS, Stata or SAS) and save it as CSV in UTF-8."
        )
    return unicodedata.normalize("NFC", str(decoded).removeprefix("\ufeff"))
