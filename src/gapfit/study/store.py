"""Finished tasks, as files in a folder or as bytes in memory, and what the analyses read from them."""

import io
import json
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapfit.data.outcome import Binary, Outcome, Timed
from gapfit.data.writing import write_atomically
from gapfit.errors import InputError
from gapfit.metrics import METRICS
from gapfit.study.manifest import Manifest
from gapfit.study.probes import ERRORS
from gapfit.study.recorder import TaskResult

LABELS = [
    "cohort",
    "outcome",
    "arm",
    "repeat",
    "fold",
    "mechanism",
    "rate",
    "features",
    "strategy",
    "learner",
    "settings",
    "status",
]
"""The columns of the records that come before the metrics."""


class Store:
    """One NumPy archive for each finished task: in `folder`, or without one in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder
        self._memory: dict[str, bytes] = {}

    def put(self, result: TaskResult) -> None:
        buffer, outcome = io.BytesIO(), {} if result.outcome is None else vars(result.outcome)
        tables = json.dumps({"records": result.records, "probes": result.probes}).encode()
        np.savez_compressed(
            buffer,
            rows=result.rows,
            groups=result.groups,
            risks=np.array(result.risks),
            tables=np.frombuffer(tables, dtype=np.uint8),
            **{key: value for key, value in outcome.items() if value is not None},
        )
        if self.folder:
            write_atomically(self.folder / f"{result.name}.npz", buffer.getvalue())
        else:
            self._memory[result.name] = buffer.getvalue()

    def get(self, name: str) -> TaskResult | None:
        """The task's result; None if it never finished, or its file is damaged and so must be made again."""
        try:
            data = (self.folder / f"{name}.npz").read_bytes() if self.folder else self._memory[name]
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                tables = json.loads(arrays["tables"].tobytes())
                return TaskResult(
                    name, arrays["rows"], arrays["groups"], _read_outcome(arrays), list(arrays["risks"]), **tables
                )
        except (FileNotFoundError, KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
            return None


def _read_outcome(arrays: Any) -> Outcome | None:
    if "time" in arrays:
        horizon = float(arrays["horizon"])
        return Timed(arrays["time"], arrays["cause"], horizon, arrays.get("weights"), arrays.get("bands"))
    return Binary(arrays["event"]) if "event" in arrays else None


@dataclass(frozen=True)
class Predictions:
    """One record's test rows. `risk` is NaN where the record gave none."""

    rows: np.ndarray
    groups: np.ndarray
    outcome: Outcome
    risk: np.ndarray


class Stored:
    """All that a finished study stored. Predictions stay in the store until they are asked for."""

    def __init__(self, manifest: Manifest, store: Store) -> None:
        self.manifest, self.study, self.store = manifest, manifest.study, store
        self._homes: list[tuple[str, int]] = []
        columns: dict[str, dict[str, list[Any]]] = defaultdict(dict)
        lengths: dict[str, int] = defaultdict(int)
        texts: dict[str, str] = {}
        for name in manifest.tasks:
            result = self.task(name)
            self._homes += [(name, place) for place in range(len(result.records))]
            for table, rows in {"records": result.records, **result.probes}.items():
                for key in dict.fromkeys(chain(columns[table], *rows)):
                    values = (row.get(key, np.nan) for row in rows)
                    column = columns[table].get(key) or columns[table].setdefault(key, [np.nan] * lengths[table])
                    column += [texts.setdefault(value, value) if isinstance(value, str) else value for value in values]
                lengths[table] += len(rows)
        tables = {name: pd.DataFrame(table) for name, table in columns.items()}
        records = tables.pop("records")
        self.records: pd.DataFrame = records[[name for name in [*LABELS, *METRICS, *ERRORS] if name in records]]
        """A row per evaluation, as in records.csv."""
        self.probes: dict[str, pd.DataFrame] = tables
        """By name, the tables of `study.probes` that any cell made, and `failures`; rows carry their cell's labels."""

    def task(self, name: str) -> TaskResult:
        result = self.store.get(name)
        if result is None:
            raise InputError(
                f"The stored predictions of {name} are missing or damaged. Run the study's command again to "
                "make them; finished work is kept."
            )
        return result

    def predictions(self, records: pd.DataFrame) -> Iterator[tuple[int, Predictions]]:
        """The index and predictions of each of some rows of `self.records`, reading each file once."""
        result = None
        for index in sorted(records.index):
            name, place = self._homes[index]
            if result is None or result.name != name:
                result = self.task(name)
            assert result.outcome is not None
            yield index, Predictions(result.rows, result.groups, result.outcome, result.risks[place])
