"""Multiple imputation by predictive mean matching."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gapfit.impute.chained import ColumnModel, Target
from gapfit.impute.mice import MICEImputer
from gapfit.impute.regressions import draw_linear, draw_logistic
from gapfit.impute.tables import DesignTable
from gapfit.kernels.donors import match_means
from gapfit.learn.design import scores
from gapfit.registry import Count, Draws, Sweeps
from gapfit.storable import Storable, require
from gapfit.threads import joined

MOST_KEPT_DONORS = 20_000


@dataclass(frozen=True)
class Matching(Storable):
    """One column's observed values in order of predicted mean, unlinked from the other columns."""

    donor_means: np.ndarray
    donor_values: np.ndarray
    donors: int

    def check_loaded(self) -> None:
        means, values = self.donor_means, self.donor_values
        require(means.shape == values.shape and (means[:-1] <= means[1:]).all() and np.isfinite(values).all())

    def matched(self, means: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """For each predicted mean, the value of one of the nearest donors."""
        return self.donor_values[match_means(self.donor_means, means, self.donors, uniforms)]


@dataclass(frozen=True)
class MeanMatching(Matching):
    """Matching on a linear regression, whose coefficients are a posterior draw."""

    coefficients: np.ndarray
    penalty: float

    def fill(self, table: DesignTable, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        return self.matched(scores(table.matrix, rows, self.coefficients), uniforms)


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
        m: Draws = 5,
        sweeps: Sweeps = 5,
        donors: Count = 5,
        shrink: bool = True,
        rows_a_term: Count | None = None,
        steady_risks: bool = True,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            m=m,
            sweeps=sweeps,
            shrink=shrink,
            rows_a_term=rows_a_term,
            steady_risks=steady_risks,
            clip=clip,
            random_state=random_state,
        )
        self.donors = donors

    def _for_new_rows(self, model: Any) -> Any:
        """Donors evenly spaced by predicted mean: all of a large table's would outweigh the table, m times over."""
        if not isinstance(model, MeanMatching) or len(model.donor_means) <= MOST_KEPT_DONORS:
            return model
        kept = np.linspace(0, len(model.donor_means) - 1, MOST_KEPT_DONORS).astype(np.intp)
        donors = min(model.donors, MOST_KEPT_DONORS)
        return replace(model, donor_means=model.donor_means[kept], donor_values=model.donor_values[kept], donors=donors)

    def _fit_column(self, table: DesignTable, target: Target, previous: Any, rng: np.random.Generator) -> ColumnModel:
        if self.layout_.nominal[target.index] or target.levels == 2:
            return draw_logistic(table, target, previous, rng, self.shrink, self.rows_a_term)
        regression = draw_linear(table, target, previous and previous.penalty, rng, self.shrink, self.rows_a_term)
        drawn, estimated = regression.coefficients
        means = joined(lambda block: scores(table.matrix, target.observed[block], estimated), len(target.observed))
        values = table.columns[target.index].take(target.observed)
        order = means.argsort()
        donors = min(int(self.donors), len(order))
        return MeanMatching(means[order], values[order], donors, drawn, regression.penalty)
