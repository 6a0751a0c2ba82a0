"""A comparison's drafts for a paper, as plain files."""

import hashlib
from pathlib import Path

import pandas as pd

from gapfit.analysis.manuscript.assembly import Manuscript
from gapfit.data.writing import csv_text, write_atomically
from gapfit.report.cohort import size_tables
from gapfit.study.edited import keep_edited

_DIGESTS = ".written"


def manuscript_tables(manuscript: Manuscript | None) -> dict[str, pd.DataFrame]:
    """Those that tables/ and the workbook hold too. Table 1 is among the cohort's."""
    if manuscript is None:
        return {}
    equation = manuscript.equation.tables() if manuscript.equation else {}
    named = {f"equation_{name}": table for name, table in equation.items()}
    return {**size_tables(manuscript.size), "tripod_ai": manuscript.tripod, **named}


def write_manuscript(folder: Path, manuscript: Manuscript) -> None:
    """Write manuscript/. Authors fill these files in, so one that was edited is set aside and never replaced.

    Unless the model is known, an equation from the run that fitted it stays.
    """
    texts: dict[str, str | None] = {
        "methods.txt": manuscript.methods + "\n",
        "results.txt": manuscript.results + "\n",
        "table_1.csv": csv_text(manuscript.table_1) if len(manuscript.table_1) else None,
        "tripod_ai.csv": csv_text(manuscript.tripod),
    }
    if manuscript.knows_model:
        texts["equation.txt"] = f"{manuscript.equation}\n" if manuscript.equation else None
        for table in folder.glob("tables/equation_*.csv"):
            table.unlink()
    record = folder / "manuscript" / _DIGESTS
    ours = set(record.read_text().split()) if record.exists() else set()
    # Noted first, so that an interruption leaves no file of ours to pass for an edited one.
    ours |= {_digest(text.encode()) for text in texts.values() if text}
    write_atomically(record, "\n".join(sorted(ours)).encode())
    for name, text in texts.items():
        path = record.with_name(name)
        if path.exists() and _digest(path.read_bytes()) not in ours:
            keep_edited(path)
        if text is None:
            path.unlink(missing_ok=True)
        else:
            write_atomically(path, text.encode())


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
