"""From rows with gaps to the inputs of one column's regressors."""

from dataclasses import dataclass

import numpy as np

from gapfit.learn.regressors.base import Inputs
from gapfit.learn.regressors.normal import Normal
from gapfit.learn.regressors.terms import Terms
from gapfit.storable import Storable

_MOST_FEATURES = 64
_RELEVANCE_RIDGE = 0.3


@dataclass(frozen=True)
class Reader(Storable):
    """Which terms predict a column. The normal distributions that it reads with are shared by all columns."""

    features: np.ndarray
    outputs: np.ndarray
    ridges: list[float]
    """Each normal distribution gives a guess at each ridge. The first guess also fills the features' gaps."""

    def target(self, normals: list[Normal]) -> Terms:
        return normals[0].terms.take(self.outputs)

    def read(self, normals: list[Normal], values: np.ndarray) -> Inputs:
        used, count = np.concatenate([self.features, self.outputs]), len(self.outputs)
        found = []
        for normal in normals:
            part, target = normal.take(used), normal.terms.take(self.outputs)
            matrix = part.terms.matrix(values)
            for ridge in self.ridges:
                filled, variances = part.condition(matrix, count, ridge)
                found.append((filled[:, :-count], target.expected_shares(filled[:, -count:], variances), variances))
        features, _, doubt = found[0]
        guesses = np.stack([guess for _, guess, _ in found], axis=1)
        return Inputs(np.ascontiguousarray(features), ~np.isnan(matrix[:, :-count]), guesses, doubt)


def choose_readers(normal: Normal, seen: np.ndarray, ridges: list[float]) -> dict[int, tuple[Reader, np.ndarray]]:
    """For each column that varies, a reader of the terms most relevant to it, and their relevance.

    A term counts by its coefficient in a ridge regression on all terms, and by its covariance alone. The limit on
    their number keeps the cost of a column the same in a table of any width. `seen` marks the observed cells.
    """
    terms, covariance = normal.terms, normal.covariance
    precision = np.linalg.inv(covariance + _RELEVANCE_RIDGE * np.eye(len(covariance)))
    plain, partial = _squared_correlations(covariance), _squared_correlations(precision)
    ties = plain.sum(axis=0)
    pairs = np.matmul(seen.T, seen, dtype=np.float32)
    readers = {}
    for column in np.unique(terms.source):
        own, others = terms.source == column, np.flatnonzero(terms.source != column)
        block = np.ix_(own, others)
        slopes = np.linalg.solve(precision[np.ix_(own, own)], precision[block])
        relevance = np.linalg.norm(slopes, axis=0) + np.linalg.norm(covariance[block], axis=0) / 4
        # Ranking terms by what chance gave them would flatter every held-out prediction, so those all tie.
        evidence = np.maximum(plain[block], partial[block]).max(axis=0) * pairs[column, terms.source[others]]
        by_chance = evidence < 2 * np.log(1 + slopes.size)
        relevance[by_chance] = relevance[by_chance].sum() / max(by_chance.sum(), 1)
        centrality = ties[others] - plain[block].sum(axis=0)
        best = np.sort(np.lexsort((-centrality, -relevance, by_chance))[:_MOST_FEATURES])
        crowding = len(best) / float(pairs[column, column])
        # With nearly as many features as rows, least squares is wild.
        scaled = [ridge * max(1, 5 * crowding) + crowding**2 / 2 for ridge in ridges]
        readers[int(column)] = Reader(others[best], terms.outputs(column), scaled), relevance[best]
    return readers


def _squared_correlations(matrix: np.ndarray) -> np.ndarray:
    return np.square(matrix) / np.outer(np.diag(matrix), np.diag(matrix))
