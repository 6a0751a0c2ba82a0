"""Imputing a table in which a patient has several rows. `groups` numbers each row's patient from 0."""

import numpy as np
import pandas as pd

from gapfit.data.schema import Layout
from gapfit.impute.chained import ChainedImputer

_CHANCE_DISAGREEMENTS = 10
_FEW_REPEATS = 0.02


def rows_repeat(groups: np.ndarray) -> bool:
    return bool(groups.max() + 1 < len(groups))


def many_rows_repeat(groups: np.ndarray) -> bool:
    """Whether more do than a few stray copies."""
    return bool(groups.max() + 1 < (1 - _FEW_REPEATS) * len(groups))


def fixed_columns(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The columns with gaps that describe the patient rather than the visit.

    No patient has two values in them, though ten or more would if rows were unrelated.
    """
    fixed = []
    for j in np.flatnonzero(np.isnan(values).any(axis=0)) if rows_repeat(groups) else []:
        cells = pd.Series(values[:, j])
        own = cells.groupby(groups).agg(["min", "max", "count", "first"])
        unlike = 1 - np.square(own["first"].value_counts(normalize=True)).sum()
        if not (own["min"] < own["max"]).any() and unlike * (own["count"] > 1).sum() >= _CHANCE_DISAGREEMENTS:
            fixed.append(j)
    return np.array(fixed, dtype=np.intp)


def one_value_each(values: np.ndarray, groups: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The table with, in these columns, all of a patient's rows at the first value that any of them has."""
    if not len(columns):
        return values
    alike = values.copy()
    alike[:, columns] = pd.DataFrame(values[:, columns]).groupby(groups).transform("first")
    return alike


def fit_on_patients(
    imputer: ChainedImputer, values: np.ndarray, layout: Layout, groups: np.ndarray, seed: int, needed: np.ndarray
) -> None:
    """Fit on as many rows as there are patients, since their further rows must not sharpen the posterior.

    The rows are spread evenly over the patients, each as likely as any other, with enough to model every column.
    """
    rng, count, patients = np.random.default_rng(seed), len(groups), groups.max() + 1
    order = np.lexsort((rng.random(count), rng.permutation(patients)[groups]))
    taken = np.zeros(count, dtype=bool)
    taken[order[((np.arange(patients) + rng.random()) * count / patients).astype(int)]] = True
    for cells, levels in zip(values.T, layout.levels, strict=True):
        if len(np.unique(cells[taken & ~np.isnan(cells)])) < (levels or 2):
            seen = order[~np.isnan(cells[order])]
            taken[seen[np.unique(cells[seen], return_index=True)[1]]] = True
    imputer.fit_matrix(values[taken], layout, seed, needed | np.isnan(values).any(axis=0))
