"""A table under imputation, in the coded form that its column models read."""

import numpy as np

from gapfit.kernels.trees import write_bins
from gapfit.learn.design import Design
from gapfit.learn.trees import Binning


class Table:
    """Complete rows whose imputed cells keep changing. `columns[j]` is column j.

    It takes over `values` if those are stored column by column.
    """

    def __init__(self, values: np.ndarray) -> None:
        self.columns = np.ascontiguousarray(values.T)

    def write(self, j: int, rows: np.ndarray, values: np.ndarray) -> None:
        self.columns[j][rows] = values


class DesignTable(Table):
    """For regressions. In training it keeps one Gram matrix, which every column's regression reads."""

    def __init__(self, values: np.ndarray, design: Design, training: bool) -> None:
        super().__init__(values)
        self.design = design
        self.matrix = design.matrix(values)
        self.gram = self.matrix.T @ self.matrix if training else np.empty((0, 0))

    def write(self, j: int, rows: np.ndarray, values: np.ndarray) -> None:
        super().write(j, rows, values)
        self.design.write(self.matrix, j, rows, values, self.gram)


class BinnedTable(Table):
    """For forests."""

    def __init__(self, values: np.ndarray, binning: Binning) -> None:
        super().__init__(values)
        self.binning = binning
        self.bins = binning.bins(values)

    def write(self, j: int, rows: np.ndarray, values: np.ndarray) -> None:
        super().write(j, rows, values)
        write_bins(values, self.binning.edges[j], rows, self.bins[j])
