"""Each column's training sample, made to look like the rows in which that column will be filled."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from gapfit.data.schema import Layout
from gapfit.kernels.random import hash_rows
from gapfit.learn.regressors.base import Inputs, Sample
from gapfit.learn.regressors.normal import fit_normals
from gapfit.learn.regressors.reader import Reader, choose_readers
from gapfit.seeds import derive_seed

_COINCIDENCE = 1e-3
_STANDARD_ERRORS = 3.0
_MOST_HIDDEN = 0.8
_CELLS_A_ROW = 64


class Samples:
    """A training table, its folds, and the normal distributions that were fitted without each fold."""

    def __init__(
        self,
        values: np.ndarray,
        layout: Layout,
        groups: np.ndarray,
        folds: int,
        max_rows: int,
        logarithms: list[bool],
        ridges: list[float],
        seed: int,
    ) -> None:
        self._values, self._gaps, self._max_rows, self._seed = values, np.isnan(values), max_rows, seed
        rng = np.random.default_rng(derive_seed(seed, "folds"))
        patients = same_patient(values, groups)
        self._groups = rng.permutation(patients.max() + 1)[patients]
        self._folds = self._groups % folds
        self._order = np.argsort(self._groups, kind="stable")
        # A column that is seldom observed needs rows from beyond the limit.
        seen = ~self._gaps[self._order]
        scarce = (seen & (seen.cumsum(axis=0, dtype=np.int32) <= max_rows // 10)).any(axis=1)
        rows = self._order[scarce | (np.arange(len(seen)) < max_rows)]
        self.rows = len(values)
        self.workload = _CELLS_A_ROW * len(rows)
        """About as many cells as one column's learners work on."""
        fits = [fit_normals(values[rows], layout, self._folds[rows], each) for each in logarithms]
        *self._without_fold, self.normals = map(list, zip(*fits, strict=True))
        self._readers = choose_readers(self.normals[0], ~self._gaps[rows], ridges)
        self.columns = list(self._readers)

    def reader(self, column: int) -> Reader:
        return self._readers[column][0]

    def of(self, column: int) -> Sample:
        """Up to `max_rows` rows that have the column. Their inputs come from fits that did not see their fold."""
        reader, relevance = self._readers[column]
        rows = self._order[~self._gaps[self._order, column]][: self._max_rows]
        rows = rows[np.argsort(self._folds[rows], kind="stable")]
        values, folds = self._values[rows], self._folds[rows]
        target = reader.target(self.normals).shares(values)
        rng = np.random.default_rng(derive_seed(self._seed, "gaps", column))
        values[borrowed_gaps(self._gaps[rows], self._gaps[self._gaps[:, column]], rng)] = np.nan
        parts = [reader.read(self._without_fold[fold], values[folds == fold]) for fold in np.unique(folds)]
        inputs = Inputs(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))
        return Sample(inputs, target, self._groups[rows], folds, relevance)


def same_patient(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Number the rows from 0, alike where they share a group or are copies of each other.

    Equal rows are not copies where chance would make them, as in a table of a few categories. Holding those out
    together would show a learner every level of a column but the right one.
    """
    rows = len(values)
    words = np.where(np.isnan(values), -1, (values + 0.0).view(np.int64))
    _, keys, copies = np.unique(hash_rows(np.ascontiguousarray(words), 0), return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(copies[keys] > 1)
    log_chance = np.zeros(len(repeated))
    for column in values.T if len(repeated) else []:
        ascending, cells = np.sort(column), column[repeated]
        equal = np.searchsorted(ascending, cells, "right") - np.searchsorted(ascending, cells)
        log_chance += np.where(np.isnan(cells), 0, np.log(equal / rows))
    by_chance = repeated[log_chance > np.log(_COINCIDENCE / rows)]
    keys[by_chance] = rows + by_chance
    patients = np.unique(groups, return_inverse=True)[1]
    links = coo_array((np.ones(rows), (patients, rows + keys)), shape=(3 * rows, 3 * rows))
    return np.unique(connected_components(links, directed=False)[1][patients], return_inverse=True)[1]


def borrowed_gaps(donors: np.ndarray, recipients: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Cells to hide in the rows that have a column, so that they have the gaps of the rows that lack it.

    Tests of one panel go missing together. Learners would lean on the rest of the panel, which the rows to be filled
    never have. Each donor borrows a recipient's gaps, in the columns that recipients lack clearly more often.
    """
    if not len(recipients):
        return np.zeros(donors.shape, dtype=bool)
    have, want = donors.mean(axis=0), recipients.mean(axis=0)
    pooled = (donors.sum(axis=0) + recipients.sum(axis=0)) / (len(donors) + len(recipients))
    clear = want - have > _STANDARD_ERRORS * np.sqrt(pooled * (1 - pooled) * (1 / len(donors) + 1 / len(recipients)))
    chance = np.divide(want - have, want * (1 - have), out=np.zeros(len(want)), where=clear)
    borrowed = recipients[rng.integers(len(recipients), size=len(donors))]
    return borrowed & (rng.random((len(donors), 1)) < np.minimum(chance, _MOST_HIDDEN))
