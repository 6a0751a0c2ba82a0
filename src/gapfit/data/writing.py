"""Files that are whole or absent, and CSV that a spreadsheet opens without running anything."""

import os
import secrets
import shutil
import string
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from gapfit.data.cells import in_one_piece, letters_of
from gapfit.errors import InputError

PLAIN_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
COMMA_NUMBER = r"[+-]?[\d.]*,\d+"
_BLOCK_ROWS = 50_000
_HARMLESS = f"{string.ascii_letters}{string.digits}._".encode()


def write_atomically(path: str | os.PathLike[str], data: bytes) -> None:
    """Put `data` at `path`, making its folder if need be. A failure leaves any earlier file as it was."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            # A pipe or a device must be written to, never replaced; a folder raises here.
            path.write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        # Not tempfile, whose files only their owner can read.
        draft = target.with_name(f".gapfit-{secrets.token_hex(8)}.tmp")
        try:
            if target.exists():
                # A file that was closed to others stays so.
                draft.touch()
                shutil.copymode(target, draft)
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Close it if it is open, or choose another place."
        ) from error


def csv_text(frame: pd.DataFrame) -> str:
    """The frame as CSV without its index. Text that would start a formula gets a leading apostrophe."""
    columns = [pa.array(cells.astype(str).where(cells.notna(), ""), pa.string()) for _, cells in frame.items()]
    return "".join(delimited_text([str(name) for name in frame], columns, ","))


def delimited_text(
    names: Sequence[str], columns: Sequence[pa.Array], delimiter: str, unguarded: Sequence[str] = ()
) -> Iterator[str]:
    """The header, and then blocks of rows, for columns of text. Cells among `unguarded` get no apostrophe."""
    yield delimiter.join(_inert(pa.array(names, pa.string()), delimiter).to_pylist()) + "\n"
    for start in range(0, len(columns[0]) if columns else 0, _BLOCK_ROWS):
        block = (_inert(in_one_piece(each[start : start + _BLOCK_ROWS]), delimiter, unguarded) for each in columns)
        lines = pc.binary_join_element_wise(*block, delimiter)
        # A blank line would be no row at all.
        lines = pc.if_else(pc.equal(lines, ""), '""', lines)
        yield pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_py() + "\n"


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save `csv_text(frame)` in UTF-8."""
    write_atomically(path, csv_text(frame).encode())


def _is_harmless(text: pa.Array) -> bool:
    """Whether all cells are words or numbers. Most columns show that by their bytes alone, which is far quicker."""
    if not letters_of(text)[0].tobytes().translate(None, _HARMLESS):
        return True
    return bool(pc.all(pc.match_substring_regex(text, rf"^(\w[\w .-]*|{PLAIN_NUMBER}|)$")).as_py())


def _inert(text: pa.Array, delimiter: str, unguarded: Sequence[str] = ()) -> pa.Array:
    """Cells guarded against being formulas, and quoted if they hold anything that some locale splits them at."""
    if _is_harmless(text):
        return text
    text = pc.replace_substring_regex(text, r"\r\n?", "\n")
    formula = pc.match_substring_regex(text, r"^[\s\pZ]*[=+\-@]")
    number = pc.match_substring_regex(text, f"^({PLAIN_NUMBER}|{COMMA_NUMBER})$")
    # Signs alone, as a dipstick is read, can be no formula.
    signs = pc.match_substring_regex(text, r"^[+\-/ ]+$")
    guarded = pc.and_not(formula, pc.or_(pc.or_(number, signs), pc.is_in(text, pa.array(unguarded, pa.string()))))
    text = pc.if_else(guarded, pc.binary_join_element_wise("'", text, ""), text)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    splits = pc.match_substring_regex(text, r'[",;|\t\n]')
    return pc.if_else(pc.and_not(splits, number) if delimiter == ";" else splits, quoted, text)
