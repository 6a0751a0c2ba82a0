"""Gaps that cluster in the same patients, through one latent severity."""

from functools import cache

import numpy as np

from gapfit.ampute.base import CAP, Mechanism
from gapfit.ampute.columns import varies
from gapfit.data.schema import Layout


class Correlated(Mechanism):
    """A cell is hidden with probability expit(a + z), where z is the row's first principal component.

    The component is that of the listed columns, standardised, with gaps at the mean. It rises with the
    first of them whose loading is at least half the largest. Each column's `a` is solved to meet the rate.
    """

    summary = "All columns are hidden more often in patients who score high on one shared severity factor."

    def _fit(self, values: np.ndarray, layout: Layout) -> None:
        self.scored_ = [j for j in self.columns_ if varies(values[:, j])]
        self.mean_ = np.nanmean(values[:, self.scored_], axis=0)
        self.scale_ = np.nanstd(values[:, self.scored_], axis=0)
        standardised = self._standardised(values)
        self.loadings_ = _first_component(standardised) if self.scored_ else np.empty(0)
        severity = standardised @ self.loadings_
        # Columns with the same gaps, as all have in a complete table, share one solution.
        solved = cache(lambda gaps: self._intercept(severity[~np.frombuffer(gaps, bool)]))
        self.intercepts_ = np.array([solved(np.isnan(values[:, j]).tobytes()) for j in self.columns_])

    def _standardised(self, values: np.ndarray) -> np.ndarray:
        return np.nan_to_num((values[:, self.scored_] - self.mean_) / self.scale_)

    def _intercept(self, severity: np.ndarray) -> float:
        from scipy.optimize import brentq

        centre = np.log(self.rate / (1 - self.rate))
        if not len(severity):
            return centre
        reach = np.abs(severity).max() + 1
        return brentq(lambda a: _link(a + severity).mean() - self.rate, centre - reach, centre + reach)

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return _link(self.intercepts_ + (self._standardised(values) @ self.loadings_)[:, None])


def _link(score: np.ndarray) -> np.ndarray:
    # This is expit, whose import every mechanism would have to wait for.
    return np.minimum((1 + np.tanh(score / 2)) / 2, CAP)


def _first_component(standardised: np.ndarray) -> np.ndarray:
    loadings = np.linalg.eigh(standardised.T @ standardised)[1][:, -1]
    # Not the largest loading: two opposed ones of about equal size would flip the sign between splits.
    leading = np.argmax(np.abs(loadings) >= np.abs(loadings).max() / 2)
    return loadings * np.sign(loadings[leading])
