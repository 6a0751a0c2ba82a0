"""Sums over every pair of a row and a column, in an order that the other rows cannot change."""

import numpy as np

from gapfit.kernels.compile import kernel
from gapfit.kernels.shapes import agree


@kernel
def row_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, with each row's result independent of the other rows to the last bit."""
    agree(left.shape[1] == len(right))
    products = np.zeros((len(left), right.shape[1]))
    for row in range(len(left)):
        for inner in range(len(right)):
            entry = left[row, inner]
            for column in range(right.shape[1]):
                products[row, column] += entry * right[inner, column]
    return products


@kernel
def root_distances(queries: np.ndarray, trust: np.ndarray, donors: np.ndarray, donor_trust: np.ndarray) -> np.ndarray:
    """Queries x donors: the mean square root of the absolute differences, each weighted by its lower trust.

    `queries` is rows x features and `donors` features x rows. All is float32, and trust is above 0.
    """
    agree(queries.shape == trust.shape and donors.shape == donor_trust.shape and queries.shape[1] == len(donors))
    distances = np.zeros((len(queries), donors.shape[1]), np.float32)
    totals = np.empty(donors.shape[1], np.float32)
    for row in range(len(queries)):
        for donor in range(len(totals)):
            totals[donor] = 0
        for feature in range(len(donors)):
            value, own = queries[row, feature], trust[row, feature]
            for donor in range(len(totals)):
                weight = own if own < donor_trust[feature, donor] else donor_trust[feature, donor]
                distances[row, donor] += weight * np.sqrt(abs(value - donors[feature, donor]))
                totals[donor] += weight
        for donor in range(len(totals)):
            distances[row, donor] /= totals[donor]
    return distances
