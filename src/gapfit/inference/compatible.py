"""Imputations that agree with the Cox model that will be fitted to them (Bartlett and others 2015).

A regression of a predictor on the outcome only approximates that model, and pulls hazard ratios towards 1. Here the
table's distribution is written as p(terms) p(outcome | terms) p(auxiliaries | terms, outcome), whose middle factor
is the Cox model itself. A sweep draws each factor's parameters, and then each gap given them.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from gapfit.data.outcome import CENSORED, Timed
from gapfit.data.schema import Layout
from gapfit.impute.chained import Target
from gapfit.impute.regressions import draw_linear, draw_logistic
from gapfit.impute.tables import DesignTable
from gapfit.inference.terms import Term, design_matrix
from gapfit.kernels.cox_fit import RiskSets
from gapfit.learn.design import Design

COMPATIBLE_SWEEPS = 10
_PROPOSALS = 7
_FEWEST_ENDINGS = 5
_CLOSE_ENOUGH = 0.1
"""In log likelihood. The step that promises this is still taken."""


class CoxSampler:
    """Draws the gaps in the terms' columns afresh, starting from a table that chained equations completed.

    `values` has the terms' columns, then the auxiliary ones, whose imputations stay as they are. `outcomes` are
    the columns by which the chained equations knew the outcome.
    """

    def __init__(
        self, terms: list[Term], values: np.ndarray, layout: Layout, outcome: Timed, outcomes: np.ndarray
    ) -> None:
        self._terms, self._outcomes = terms, outcomes
        self._own, self._others = np.split(np.arange(values.shape[1]), [terms[-1].position + 1])
        self._coding, self._auxiliary_coding = (
            Design.learn(values[:, columns], layout.take(columns)) for columns in (self._own, self._others)
        )
        gaps, everyone = np.isnan(values[:, self._own]), np.arange(len(values))
        self._gaps = [
            (Target(j, everyone, everyone[:0], int(layout.levels[j])), np.flatnonzero(gaps[:, j]))
            for j in np.flatnonzero(gaps.any(axis=0)).tolist()
        ]
        design = design_matrix(terms, values)
        self._centres, self._scales = np.nanmean(design, axis=0), np.nanstd(design, axis=0)
        # Dropping out may depend on the terms too. The end of the study does not.
        counts = (outcome.cause != CENSORED) | (outcome.time < outcome.time.max())
        endings = [(outcome.cause == cause) & counts for cause in np.unique(outcome.cause)]
        self._ended = np.column_stack([each for each in endings if each.sum() >= _FEWEST_ENDINGS])
        self._risk_sets = [RiskSets.of(outcome.time, each) for each in self._ended.T]

    def redraw(self, completed: np.ndarray, seed: int) -> np.ndarray:
        """The terms' columns after `COMPATIBLE_SWEEPS` sweeps."""
        rng, table = np.random.default_rng(seed), DesignTable(completed[:, self._own], self._coding, training=True)
        auxiliaries = self._auxiliary_coding.matrix(completed[:, self._others])[:, 1:]
        slopes = np.zeros((len(self._terms), len(self._risk_sets)))
        models: dict[int, Any] = {}
        for _ in range(COMPATIBLE_SWEEPS):
            design = (design_matrix(self._terms, table.columns.T) - self._centres) / self._scales
            slopes, expected = self._draw_hazards(design, slopes, rng)
            loadings, residuals = _draw_auxiliary_model(design, self._outcomes, auxiliaries, rng)
            likelihood = _Likelihood(self._ended, slopes, expected, loadings, residuals)
            for target, rows in self._gaps:
                j = target.index
                if target.levels:
                    models[j] = draw_logistic(table, target, models.get(j), rng, shrink=False)
                else:
                    models[j] = draw_linear(table, target, None, rng, shrink=False)
                uniforms = rng.uniform(1e-12, 1, _PROPOSALS * len(rows))
                proposed = models[j].fill(table, np.tile(rows, _PROPOSALS), uniforms)
                candidates = np.append(table.columns[j, rows], proposed).reshape(-1, len(rows))
                own = [k for k, term in enumerate(self._terms) if term.position == j]
                coded = np.stack([self._terms[k].coded(candidates) / self._scales[k] for k in own], axis=-1)
                chosen = likelihood.choose(rows, own, coded - coded[0], rng)
                table.write(j, rows, candidates[chosen, np.arange(len(rows))])
        return table.columns.T

    def _draw_hazards(
        self, design: np.ndarray, near: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each way in which follow-up ends, its log hazard ratios and each row's expected count under them."""
        slopes, expected = np.empty(near.shape), np.empty(self._ended.shape)
        # With few events a term, a Cox fit exaggerates, and the fit to the imputed table would do so again. This
        # ridge about cancels the first, and keeps a rare ending finite.
        penalty = max(len(near) / 2, 1)
        for k, risk_sets in enumerate(self._risk_sets):
            arranged = risk_sets.arrange(design)
            fit = risk_sets.fit(arranged, penalty, near[:, k], _CLOSE_ENOUGH)
            root = np.linalg.cholesky(fit.information)
            slopes[:, k] = fit.coefficients + np.linalg.solve(root.T, rng.standard_normal(len(root)))
            expected[risk_sets.order, k] = risk_sets.event - risk_sets.residuals(arranged @ slopes[:, k])[1]
        return slopes, expected


def _draw_auxiliary_model(
    design: np.ndarray, outcomes: np.ndarray, auxiliaries: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A posterior draw of their normal regression: the terms' slopes, and the residuals, on independent unit axes."""
    rows, width = auxiliaries.shape
    if not width:
        return np.empty((design.shape[1], 0)), auxiliaries
    given = np.column_stack([design, outcomes, np.ones(rows)])
    root = np.linalg.cholesky(given.T @ given + np.eye(given.shape[1]))
    slopes = np.linalg.solve(root.T, np.linalg.solve(root, given.T @ auxiliaries))
    left, normals = auxiliaries - given @ slopes, rng.standard_normal((rows - given.shape[1], width))
    # A square root of the precision, drawn from its Wishart distribution.
    axes = np.linalg.solve(np.linalg.cholesky(left.T @ left + np.eye(width)).T, np.linalg.cholesky(normals.T @ normals))
    slopes = slopes @ axes + np.linalg.solve(root.T, rng.standard_normal(slopes.shape))
    return slopes[: design.shape[1]], auxiliaries @ axes - given @ slopes


@dataclass(frozen=True)
class _Likelihood:
    """Of each row's outcome and auxiliaries under one draw of the parameters. It follows the rows as they change."""

    ended: np.ndarray
    slopes: np.ndarray
    expected: np.ndarray
    loadings: np.ndarray
    residuals: np.ndarray

    def choose(self, rows: np.ndarray, terms: list[int], moves: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Make one of each row's moves, in proportion to its likelihood. `moves` is candidates x rows x terms.

        The first is to stay. With it among them, any number of proposals leaves the right distribution as it is.
        """
        slopes, loadings = self.slopes[terms], self.loadings[terms]
        shifts = (moves @ slopes).clip(-50, 50)
        weights = (self.ended[rows] * shifts - self.expected[rows] * np.exp(shifts)).sum(axis=-1)
        weights += (moves * (self.residuals[rows] @ loadings.T - moves @ (loadings @ loadings.T) / 2)).sum(axis=-1)
        chosen = (weights + rng.gumbel(size=weights.shape)).argmax(axis=0)
        made = chosen, np.arange(len(rows))
        self.expected[rows] *= np.exp(shifts[made])
        self.residuals[rows] -= moves[made] @ loadings
        return chosen
