"""A Bayesian linear model of scores with an intercept for each repeat, solved by quadrature.

Every repeat holds the same cells, so given the two SDs the coefficients are normal in closed form, and
their posterior is a mixture of normals over a grid of those SDs. Nothing is sampled.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from gapfit.stats.scores import rounding

_PRIOR_SDS = 2.5
_RESIDUAL_POINTS, _REPEAT_POINTS = 61, 601
_BISECTIONS = 40


@dataclass(frozen=True)
class Posterior:
    """The coefficients' marginal posteriors, and the posterior medians of the two variances."""

    weights: np.ndarray
    centres: np.ndarray
    """Coefficients x components of the mixture, as is `spreads`."""
    spreads: np.ndarray
    residual_variance: float
    repeat_variance: float

    @property
    def mean(self) -> np.ndarray:
        return self.centres @ self.weights

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(((self.centres - self.mean[:, None]) ** 2 + self.spreads**2) @ self.weights)

    def below(self, limits: np.ndarray | float) -> np.ndarray:
        """The probability that each coefficient is below its limit."""
        return ndtr((np.reshape(limits, (-1, 1)) - self.centres) / self.spreads) @ self.weights

    def quantile(self, share: float) -> np.ndarray:
        low, high = (self.centres - 9 * self.spreads).min(axis=1), (self.centres + 9 * self.spreads).max(axis=1)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            under = self.below(middle) < share
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return (low + high) / 2

    def density(self, values: np.ndarray) -> np.ndarray:
        """At coefficients x points."""
        distances = (values[..., None] - self.centres[:, None]) / self.spreads[:, None]
        return (np.exp(-(distances**2) / 2) / self.spreads[:, None]) @ self.weights / np.sqrt(2 * np.pi)


def fit_hierarchical(scores: np.ndarray, predictors: np.ndarray) -> Posterior | None:
    """Fit score ~ predictors + (1 | repeat) to finite repeats x cells scores and cells x coefficients predictors.

    A coefficient's prior is N(0, 2.5 sd(score) / sd(predictor)), and each SD's is exponential with mean sd(score).
    Repeats are taken as independent, which splits of one cohort are not: see `paired.corrected_t`.
    None if there is one repeat, or the model fits exactly, which leaves no noise to estimate.
    """
    repeats, cells = scores.shape
    if repeats < 2 or np.ptp(scores) <= rounding(scores):
        return None
    unit = scores.std(ddof=1)
    levels = scores.mean(axis=1) / unit
    within = scores / unit - levels[:, None]
    # On these scales each coefficient's prior is standard normal.
    scale = _PRIOR_SDS / np.tile(predictors, (repeats, 1)).std(axis=0, ddof=1)
    centred = (predictors - predictors.mean(axis=0)) * scale
    fitted = centred @ np.linalg.lstsq(centred, within.mean(axis=0), rcond=None)[0]
    if np.abs(within - fitted).max() * unit <= rounding(scores):
        return None
    residual, df = np.square(within - fitted).sum(), repeats * (cells - 1)
    sizes, axes = np.linalg.eigh(repeats * centred.T @ centred)
    sizes, moments = sizes.clip(1e-9), axes.T @ centred.T @ within.sum(axis=0)

    free = max(df - predictors.shape[1], 1)
    sigma = np.sqrt(residual / free) * np.exp(np.linspace(-6, 9, _RESIDUAL_POINTS) / np.sqrt(2 * free))
    totals = sizes[:, None] + sigma**2
    log_within = -(df - len(sizes)) * np.log(sigma) - residual / sigma**2 / 2
    log_within -= (np.log(totals) + (moments**2 / sizes)[:, None] / totals).sum(axis=0) / 2
    tau = np.geomspace(1e-4, 30, _REPEAT_POINTS)[:, None]
    between = tau**2 + sigma**2 / cells
    log_between = -(repeats - 1) * np.log(between) / 2 - repeats * levels.var() / between / 2
    log_between -= np.log(between / repeats + _PRIOR_SDS**2) / 2
    # Both grids are even in the logarithm, whose Jacobian is the SD itself.
    log_joint = log_within + log_between + np.log(sigma) - sigma + np.log(tau) - tau
    joint = np.exp(log_joint - log_joint.max())
    joint /= joint.sum()

    back = unit * scale[:, None]
    return Posterior(
        joint.sum(axis=0),
        back * (axes @ (moments[:, None] / totals)),
        back * np.sqrt(axes**2 @ (sigma**2 / totals)),
        (unit * _median(sigma, joint.sum(axis=0))) ** 2,
        (unit * _median(tau[:, 0], joint.sum(axis=1))) ** 2,
    )


def _median(grid: np.ndarray, weights: np.ndarray) -> float:
    return float(np.interp(0.5, weights.cumsum() - weights / 2, grid))
