"""Unpenalised logistic and cause-specific Cox fits of one complete table."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gapfit.data.outcome import Binary, Outcome, Timed
from gapfit.errors import listing
from gapfit.inference.estimable import NotEstimable
from gapfit.inference.residuals import Residuals
from gapfit.inference.terms import Term
from gapfit.kernels.cox_fit import RiskSets

_MOST_STEPS = 30
_SETTLED = 1e-7


@dataclass(frozen=True)
class Fit:
    """Log ratios and their covariance, without any intercept."""

    estimate: np.ndarray
    covariance: np.ndarray
    drift: "Fit | None" = None
    """In the same form, the scores of log hazard ratios that change with time."""


class Regression:
    """One model of one outcome, to be fitted to any number of complete design matrices.

    Where rows share a patient, the covariance is the sandwich over patients. That often runs low, so a term's
    variance is at least the model's own times the design effect: k copies of a table are then no surer than one.
    """

    def __init__(self, terms: list[Term], outcome: Outcome, groups: np.ndarray) -> None:
        self.terms, self.outcome = terms, outcome
        self.groups = np.unique(groups, return_inverse=True)[1]
        self.patients = int(self.groups.max()) + 1
        self.repeats = self.patients < len(groups)
        if isinstance(outcome, Timed):
            self.risk_sets = RiskSets.of(outcome.time, outcome.cases)
            self.df = float(len(np.unique(groups[outcome.cases])) - len(terms))
        else:
            self.df = float(self.patients - len(terms) - 1)

    @property
    def single_df(self) -> float:
        """For one fit that is not pooled: the usual normal interval, unless patients' rows repeat."""
        return self.df if self.repeats else math.inf

    def fit(self, design: np.ndarray, near: Fit | None = None, with_drift: bool = False) -> Fit:
        """`near` is a fit to start from. Only a Cox model has a drift."""
        scales = design.std(axis=0)
        standard = (design - design.mean(axis=0)) / scales
        start = np.zeros(len(scales)) if near is None else near.estimate * scales
        fit = self._logistic if isinstance(self.outcome, Binary) else self._cox
        estimate, by_model, influence = fit(standard, start)
        covariance, drift = by_model, None
        if influence is not None:
            totals = np.column_stack([np.bincount(self.groups, column) for column in influence.T])
            sandwich = totals.T @ totals * self.patients / (self.patients - 1)
            least = covariance.diagonal() * np.maximum(sandwich.diagonal() / (influence**2).sum(axis=0), 1)
            covariance = sandwich + np.diag(np.maximum(least - sandwich.diagonal(), 0))
        if with_drift and isinstance(self.outcome, Timed):
            score, spread = Residuals(self.risk_sets, self.risk_sets.arrange(standard), estimate).drift(by_model)
            widening = np.sqrt(covariance.diagonal() / by_model.diagonal())
            drift = Fit(score, spread * np.outer(widening, widening))
        return Fit(estimate / scales, covariance / np.outer(scales, scales), drift)

    def _logistic(self, standard: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """The slopes, their covariance and, if rows repeat, each row's influence on them."""
        design, event = np.column_stack([np.ones(len(standard)), standard]), self.outcome.cases
        estimate = np.append(math.log(event.mean() / (1 - event.mean())), start)
        step, best = np.zeros(len(estimate)), math.inf
        for _ in range(_MOST_STEPS):
            scores = design @ estimate
            while (loss := np.logaddexp(0, np.where(event, -scores, scores)).sum()) > best + 1e-9 * (1 + best):
                step /= 2
                estimate -= step
                scores = design @ estimate
            risk, best = expit(scores), loss
            # The ridge is too small to move a finite estimate, and keeps a separated one solvable.
            information = (design.T * (risk * (1 - risk))) @ design + 1e-12 * np.eye(len(estimate))
            step = np.linalg.solve(information, (event - risk) @ design)
            estimate += step
            if np.abs(step).max() < _SETTLED:
                covariance = np.linalg.inv(information)
                influence = (event - risk)[:, None] * (design @ covariance[:, 1:]) if self.repeats else None
                return estimate[1:], covariance[1:, 1:], influence
        raise self._separated(np.abs(step[1:]) >= 0.05 * np.abs(step[1:]).max())

    def _cox(self, standard: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        design = self.risk_sets.arrange(standard)
        fit = self.risk_sets.fit(design, start=start)
        if fit.aliased.any():
            raise NotEstimable(
                f"Term {self._names(fit.aliased)} is constant, or collinear with others, among the patients at risk.",
                "Leave it out with --drop or --terms.",
            )
        if fit.unbounded.any():
            raise self._separated(fit.unbounded)
        covariance, influence = fit.covariance, None
        if self.repeats:
            influence = np.empty_like(design)
            influence[self.risk_sets.order] = Residuals(self.risk_sets, design, fit.coefficients).scores() @ covariance
        return fit.coefficients, covariance, influence

    def _names(self, marked: np.ndarray) -> str:
        return listing(self.terms[j].name for j in np.flatnonzero(marked))

    def _separated(self, marked: np.ndarray) -> NotEstimable:
        return NotEstimable(
            f"There is separation by {self._names(marked)}: for some patients the outcome follows without exception, "
            "so a ratio is zero or infinite.",
            "Merge rare levels, or leave a column out with --drop or --terms.",
            np.flatnonzero(marked).tolist(),
        )
