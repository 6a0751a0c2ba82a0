"""Files that are whole or absent, and CSV that a spreadsheet opens without running anything."""

import os
import re
import secrets
from pathlib import Path

import pandas as pd

from gapfit.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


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
    safe = frame.copy(deep=False)
    for position, (_, cells) in enumerate(frame.items()):
        if cells.dtype.kind not in "biufM":
            # Not Series.map, which would turn whole numbers with gaps into floats.
            safe.isetitem(position, pd.Series([_inert(cell) for cell in cells], cells.index, dtype=object))
    return safe.to_csv(index=False, header=[_inert(str(name)) for name in frame], lineterminator="\n")


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Save `csv_text(frame)` in UTF-8."""
    write_atomically(path, csv_text(frame).encode())


def unescaped(text: str) -> str:
    """The text as it was before `csv_text` guarded it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    # The csv module may leave a bare carriage return unquoted, which would start a new row.
    text = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text
