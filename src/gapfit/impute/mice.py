"""Multiple imputation by Bayesian regressions."""

from typing import Any

import numpy as np

from gapfit.impute.chained import ChainedImputer, ColumnModel, Target
from gapfit.impute.regressions import draw_linear, draw_logistic
from gapfit.impute.tables import DesignTable
from gapfit.learn.design import Design
from gapfit.registry import Count, Draws, Sweeps


class MICEImputer(ChainedImputer):
    """Chained equations: linear models for numbers, logistic for flags and multinomial for categories.

    Each of the `m` draws takes its coefficients from their posterior, and adds the model's own noise
    (van Buuren and Groothuis-Oudshoorn 2011). With `shrink` the data choose the strength of a ridge prior, which
    suits prediction. Without it the prior stays faint, so that weak associations survive to be estimated.
    A wide table then needs `rows_a_term`, which limits each model to one term for so many observed rows.
    """

    summary = "Multiple imputation by chained Bayesian regressions."
    complexity = 1
    shrink = True
    rows_a_term: int | None = None

    def __init__(
        self,
        *,
        m: Draws = 5,
        sweeps: Sweeps = 5,
        shrink: bool = True,
        rows_a_term: Count | None = None,
        steady_risks: bool = True,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.m = m
        self.sweeps = sweeps
        self.shrink = shrink
        self.rows_a_term = rows_a_term
        self.steady_risks = steady_risks
        self.clip = clip
        self.random_state = random_state

    def _learn_coding(self, values: np.ndarray) -> Design:
        return Design.learn(values, self.layout_)

    def _table(self, values: np.ndarray, training: bool) -> DesignTable:
        return DesignTable(values, self.coding_, training)

    def _fit_column(self, table: DesignTable, target: Target, previous: Any, rng: np.random.Generator) -> ColumnModel:
        if target.levels:
            return draw_logistic(table, target, previous, rng, self.shrink, self.rows_a_term)
        return draw_linear(table, target, previous and previous.penalty, rng, self.shrink, self.rows_a_term)
