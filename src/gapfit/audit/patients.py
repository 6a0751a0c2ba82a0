"""Which rows are one patient's: by the ID, by an ID that nobody declared, and by being copies."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from gapfit.audit.duplicates import duplicate_sets
from gapfit.audit.names import names_something_shared, names_the_patient
from gapfit.audit.options import CohortOptions
from gapfit.audit.result import Finding
from gapfit.data.labels import label_key

_MOST_VISITS = 10
_TOGETHER = "Each patient's rows stay on one side of every split."


def find_patients(
    table: pd.DataFrame, options: CohortOptions, identifiers: list[Hashable], values: np.ndarray
) -> tuple[np.ndarray, list[Finding]]:
    """Each row's patient, numbered from 0 in order of appearance, and what joined them.

    `identifiers` are the columns set aside as such, and `values` the coded predictors.
    """
    links, findings = [], []
    for name in _patient_keys(table, options, identifiers):
        keys = _keys(table[name])
        rows, patients = _shared(keys)
        if rows:
            links.append(keys)
            undo = "name the real one with --id" if options.id is None else "--drop it"
            taken = "" if name == options.id else f" It was taken as a patient's ID; if it is none, {undo}."
            message = f"Column {name!r} repeats: {rows:,} rows belong to {_patients(patients)}.{taken}"
            findings.append(Finding("repeated_id", name, f"{message} {_TOGETHER}"))
    if values.size:
        copies = duplicate_sets(values)
        rows, patients = _shared(copies)
        if rows:
            links.append(copies)
            message = (
                f"{rows:,} rows agree with another on every predictor, beyond plausible chance, "
                f"and were taken as copies of {_patients(patients)}. {_TOGETHER}"
            )
            findings.append(Finding("duplicates", None, message))
    return _joined(len(table), links), findings


def _patient_keys(table: pd.DataFrame, options: CohortOptions, identifiers: list[Hashable]) -> list[Hashable]:
    if options.id is not None:
        return [options.id, *filter(names_the_patient, identifiers)]
    # Dropping `patient_id` says that it is no predictor, not that its visits are different people.
    named = [name for name in table if names_the_patient(name) and name != options.outcome]
    if sure := [name for name in named if 2 < table[name].nunique() < table[name].count()]:
        return sure
    likely = [
        name
        for name in identifiers
        if not names_something_shared(name)
        and _MOST_VISITS < table[name].nunique() < table[name].count() <= _MOST_VISITS * table[name].nunique()
    ]
    # Joining on several doubtful columns could chain the whole cohort into one patient.
    return likely[:1]


def _keys(cells: pd.Series) -> np.ndarray:
    """A number for each ID, however it is spelled, and -1 where there is none."""
    codes, distinct = pd.factorize(cells)
    if cells.dtype.kind != "O":
        return codes
    # Long whole numbers would collide as floats, so they are compared as text.
    spellings = np.array([label_key(str(value)) for value in distinct], dtype=object)
    return np.append(pd.factorize(spellings)[0], -1)[codes]


def _shared(keys: np.ndarray) -> tuple[int, int]:
    sizes = np.bincount(keys[keys >= 0])
    return int(sizes[sizes > 1].sum()), int((sizes > 1).sum())


def _patients(count: int) -> str:
    return "1 patient" if count == 1 else f"{count:,} patients"


def _joined(count: int, links: list[np.ndarray]) -> np.ndarray:
    if not links:
        return np.arange(count, dtype=np.int64)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows, firsts = [], []
    for keys in links:
        linked = np.flatnonzero(keys >= 0)
        _, first, inverse = np.unique(keys[linked], return_index=True, return_inverse=True)
        rows.append(linked)
        firsts.append(linked[first[inverse]])
    edges = np.concatenate(rows), np.concatenate(firsts)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(count, count))
    return pd.factorize(connected_components(graph, directed=False)[1])[0].astype(np.int64)
