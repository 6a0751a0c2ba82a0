"""What a Cox fit leaves unexplained, with Efron's ties (Therneau and Grambsch 2000)."""

import numpy as np

from gapfit.kernels.cox_fit import RiskSets


class Residuals:
    """Of one fit. Rows, and so events, stand in the order of `risk_sets`: the latest first."""

    def __init__(self, risk_sets: RiskSets, design: np.ndarray, coefficients: np.ndarray) -> None:
        scores, event, ends = design @ coefficients, risk_sets.event, risk_sets.ends
        self._design, self._event, self._ends = design, event, ends
        self._hazard = np.exp(scores - scores.max())[:, None]
        self._joins = np.searchsorted(ends, np.arange(len(design)), "right")
        self._at = at = self._joins[event]
        self._firsts, self._tied = np.searchsorted(at, np.arange(len(ends))), np.bincount(at)
        self._gone = ((np.arange(len(at)) - self._firsts[at]) / self._tied[at])[:, None]
        weighted = self._hazard * np.column_stack([np.ones(len(design)), design])
        sums = weighted.cumsum(axis=0)[ends - 1][at] - self._gone * self._by_time(weighted[event])[at]
        # For each event, the total hazard of its risk set, and the mean row.
        self._totals, self._means = sums[:, :1], sums[:, 1:] / sums[:, :1]

    def scores(self) -> np.ndarray:
        """Each row's share of the score."""
        residuals = self._faced(self._means) - self._design * self._faced(np.ones_like(self._totals))
        usual = self._by_time(self._means) / self._tied[:, None]
        residuals[self._event] += self._design[self._event] - usual[self._at]
        return residuals

    def drift(self, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score of coefficients that change with time, and its covariance, given the fit's own `covariance`.

        Time is on the Kaplan-Meier scale, which no late event can dominate (Grambsch and Therneau 1994).
        """
        surviving = np.cumprod(np.append(1.0, 1 - (self._tied / self._ends)[:0:-1]))[::-1][self._at, None]
        time = surviving.mean() - surviving
        shared = self._information(time)
        score = (time * (self._design[self._event] - self._means)).sum(axis=0)
        return score, self._information(time**2) - shared @ covariance @ shared

    def _information(self, weights: np.ndarray) -> np.ndarray:
        """The risk sets' covariance matrices, summed with a weight for each event."""
        return self._design.T @ (self._faced(weights) * self._design) - self._means.T @ (weights * self._means)

    def _faced(self, amounts: np.ndarray) -> np.ndarray:
        """Each row's share, by its hazard, of the events' `amounts` while it was at risk."""
        jumps = amounts / self._totals
        faced = np.vstack([self._by_time(jumps), np.zeros(jumps.shape[1])])[::-1].cumsum(axis=0)[::-1][self._joins]
        faced[self._event] -= self._by_time(self._gone * jumps)[self._at]
        return self._hazard * faced

    def _by_time(self, by_event: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_event, self._firsts)
