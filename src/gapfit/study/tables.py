"""Finding a cohort's table, and its checksum."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gapfit.data import bundled
from gapfit.data.frames import as_list
from gapfit.data.reading import STDIN, read_table
from gapfit.errors import InputError, suggestion
from gapfit.study.spec import BUNDLED, Cohort


def _wisconsin() -> pd.DataFrame:
    from sklearn.datasets import load_breast_cancer

    return load_breast_cancer(as_frame=True).data


_TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    f"{BUNDLED}heart": partial(read_table, bundled.HEART),
    f"{BUNDLED}pbc": partial(read_table, bundled.PBC),
    f"{BUNDLED}wisconsin": _wisconsin,
}


def read_cohort(cohort: Cohort, frame: pd.DataFrame | None) -> tuple[Cohort, pd.DataFrame]:
    """The cohort's table, from `frame` or else its file, and its entry with the table's checksum."""
    if frame is not None:
        return cohort.model_copy(update={"data": None, "sha256": _checksum(frame)}), frame
    if cohort.data is None:
        source = f" It is {cohort.source}." if cohort.source else ""
        raise InputError(f"Cohort {cohort.name!r} has no data.{source} Give its file with --data.")
    if cohort.file is None:
        if cohort.data not in _TABLES:
            raise InputError(f"There is no table {cohort.data!r}. {suggestion(cohort.data, _TABLES)}")
        frame = _TABLES[cohort.data]()
        return cohort.model_copy(update={"sha256": _checksum(frame)}), frame
    frame = read_table(cohort.data, as_list(cohort.id), sheet=cohort.sheet, encoding=cohort.encoding)
    path = Path(cohort.data).resolve()
    if cohort.data == STDIN or not path.is_file():
        return read_cohort(cohort, frame)
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    return cohort.model_copy(update={"data": str(path), "sha256": checksum}), frame


def _checksum(frame: pd.DataFrame) -> str:
    # As text, since a cell may hold something that cannot be hashed, such as a list.
    hashable = frame.apply(lambda cells: cells.astype(str) if cells.dtype == object else cells)
    rows = pd.util.hash_pandas_object(hashable, index=False).to_numpy() if frame.size else np.empty(0)
    return hashlib.sha256(repr(list(frame.columns)).encode() + rows.tobytes()).hexdigest()
