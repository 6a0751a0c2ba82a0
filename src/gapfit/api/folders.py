"""The folder that a result is saved in, and its summary.json."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gapfit.data.writing import write_atomically
from gapfit.study.folder import FORMAT_VERSION, free_folder, locked, obstacle, refuse_overwriting

Folder = str | os.PathLike[str] | None
"""None asks for a new one in the working folder, named after the cohort."""


@contextmanager
def report_folder(out: Folder, cohort: str, kind: str, inputs: list[Path], spare: str | None = None) -> Iterator[Path]:
    """Hold the folder for a report that is no study. It may replace one of its own `kind`, but never its `inputs`.

    Unless `out` names it, a folder that has the file `spare` is passed over.
    """
    if out is None:
        out = free_folder(f"{cohort}-{kind}", lambda at: obstacle(at, None, kind) or (spare and (at / spare).exists()))
    folder = Path(out)
    refuse_overwriting(folder, inputs)
    with locked(folder, lambda: obstacle(folder, None, kind)):
        yield folder


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    """Write summary.json as strict JSON, in which an undefined number is null."""
    loose = json.dumps({"format_version": FORMAT_VERSION, **summary})
    strict = json.loads(loose, parse_constant=lambda _: None)
    write_atomically(folder / "summary.json", json.dumps(strict, indent=2, ensure_ascii=False).encode())
