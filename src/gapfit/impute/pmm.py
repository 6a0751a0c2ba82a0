"""Multiple imputation by predictive mean matching."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.impute.chained import ColumnModel, Target
from gapfit.impute.mice import MICEImputer
from gapfit.impute.regressions import draw_linear, draw_logistic
from gapfit.impute.tables import DesignTable
from gapfit.kernels.donors import match_means
from gapfit.learn.design import scores
from gapfit.registry import Count
from gapfit.storable import Storable


@dataclass(frozen=True)
class MeanMatching(Storable):
    """One column's observed values in order of predicted mean, unlinked from the other columns."""

    coefficients: np.ndarray
    penalty: float
    donor_means: np.ndarray
    donor_values: np.ndarray
    donors: int

    def fill(self, table: DesignTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        means = scores(table.matrix, rows, self.coefficients)
        return self.donor_values[match_means(self.donor_means, means, self.donors, uniforms)]


class PMMImputer(MICEImputer):
    """Chained equations that copy the value of one of the `donors` patients with the nearest predicted mean.

    Donors are scored with the estimated coefficients and recipients with drawn ones. Flags and unordered
    categories are drawn from logistic models, as by default in R's mice.
    """

    summary = "Multiple imputation that borrows real values from patients with a similar predicted mean."
    complexity = 2

    def __init__(
        self,
        *,
        m: Count = 5,
        sweeps: Count = 5,
        donors: Count = 5,
        shrink: bool = True,
        steady_risks: bool = True,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            m=m, sweeps=sweeps, shrink=shrink, steady_risks=steady_risks, clip=clip, random_state=random_state
        )
        self.donors = donors

    def _fit_column(self, table: DesignTable, target: Target, previous: Any, rng: np.random.Generator) -> ColumnModel:
        if self.layout_.nominal[target.index] or target.levels == 2:
            return draw_logistic(table, target, previous, rng, self.shrink)
        regression = draw_linear(table, target, previous and previous.penalty, rng, self.shrink)
        drawn, estimated = regression.coefficients
        means = scores(table.matrix, target.observed, estimated)
        values = table.columns[target.index].take(target.observed)
        order = means.argsort()
        donors = min(int(self.donors), len(order))
        return MeanMatching(drawn, regression.penalty, means[order], values[order], donors)
