"""Cox regression on arrays: Newton's method around the compiled likelihood."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gapfit.kernels.cox import partial_likelihood, solve_information

Ties = Literal["efron", "breslow"]

_MOST_STEPS = 80
_LONGEST_MOVE = 10.0
_STILL_GROWING = 1e-3


@dataclass(frozen=True)
class CoxFit:
    """The maximum of the partial likelihood, less any ridge."""

    coefficients: np.ndarray
    log_likelihood: float
    """Without the ridge."""
    information: np.ndarray
    """With the ridge."""
    aliased: np.ndarray
    """Columns that repeat earlier ones or never vary. Their coefficients stay where they started."""
    unbounded: np.ndarray
    """Columns whose coefficients were still growing when the likelihood had ceased to: they separate the events."""

    @property
    def covariance(self) -> np.ndarray:
        """The inverse of the information; NaN for aliased columns."""
        kept, covariance = np.ix_(~self.aliased, ~self.aliased), np.full_like(self.information, np.nan)
        # Unit diagonals keep columns of very different scales apart.
        units = np.sqrt(np.abs(np.diag(self.information[kept])) + np.finfo(float).tiny ** 0.5)
        products = np.outer(units, units)
        covariance[kept] = np.linalg.pinv(self.information[kept] / products, 0.0, hermitian=True) / products
        return covariance


@dataclass(frozen=True)
class RiskSets:
    """Follow-up, sorted once for any number of fits. Methods take and give rows in the order `order`."""

    order: np.ndarray
    event: np.ndarray
    ends: np.ndarray
    times: np.ndarray
    """The distinct event times, ascending."""
    efron: bool

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, ties: Ties = "efron") -> "RiskSets":
        """`event` is boolean. A row censored at an event's time is still at risk then."""
        order = time.argsort()[::-1].copy()
        falling, event = time[order], event[order]
        failed = falling[event][::-1]
        times = failed[failed != np.append(failed[1:], np.nan)]
        return cls(order, event, (-falling).searchsorted(-times[::-1], "right"), times, ties == "efron")

    def arrange(self, design: np.ndarray) -> np.ndarray:
        """A design matrix sorted and centred, as `fit` and `derivatives` need it."""
        arranged = np.ascontiguousarray(design[self.order], dtype=float)
        arranged -= np.einsum("ij->j", arranged) / len(arranged)
        return arranged

    def residuals(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """The log likelihood of these log hazard ratios, and each row's events less those expected."""
        likelihood, expected, _, _ = self._pass(np.empty((len(scores), 0)), scores)
        return likelihood, self.event - expected

    def log_jumps(self, scores: np.ndarray) -> np.ndarray:
        """The log of the hazard at each of `times`, for a score of zero."""
        return self._pass(np.empty((len(scores), 0)), scores)[2][::-1]

    def derivatives(self, design: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        """The log likelihood, its gradient, the information, and the scale at which its diagonal is rounded."""
        likelihood, expected, _, means = self._pass(design, scores)
        weighted = design * np.sqrt(expected)[:, None]
        moments = weighted.T @ weighted
        return likelihood, (self.event - expected) @ design, moments - means.T @ means, moments.diagonal().copy()

    def _pass(self, design: np.ndarray, scores: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
        return partial_likelihood(design, np.ascontiguousarray(scores, dtype=float), self.event, self.ends, self.efron)

    def fit(
        self, design: np.ndarray, penalty: float = 0.0, start: np.ndarray | None = None, tolerance: float = 1e-7
    ) -> CoxFit:
        """Take Newton steps, halving any that loses, until one has promised under `tolerance`."""
        size = design.shape[1]
        coefficients = np.zeros(size) if start is None else np.array(start, dtype=float)
        step, ridge, best, promised = np.zeros(size), penalty * np.eye(size), -np.inf, np.inf
        spread = np.sqrt(np.einsum("ij,ij->j", design, design) / len(design))
        for attempt in range(_MOST_STEPS):
            scores = design @ coefficients
            likelihood, gradient, information, scale = self.derivatives(design, scores)
            objective = likelihood - penalty / 2 * float(coefficients @ coefficients)
            if objective < best - 1e-12 * abs(best):
                step /= 2
                coefficients = coefficients - step
                continue
            best, gradient, information = objective, gradient - penalty * coefficients, information + ridge
            step, left_out = solve_information(information, scale, gradient)
            if attempt == 0:
                aliased = left_out
            reached = coefficients, likelihood, information
            remaining, stuck = step.copy(), left_out & ~aliased
            if promised < tolerance:
                break
            promised = float(step @ gradient) / 2
            # Far from the maximum the curvature can vanish, and a full step would leave for infinity.
            if (move := np.ptp(design @ step)) > _LONGEST_MOVE:
                step /= max(1.0, move / max(_LONGEST_MOVE, np.ptp(scores)))
            coefficients = coefficients + step
        return CoxFit(*reached, aliased, stuck | (np.abs(remaining) * spread > _STILL_GROWING))


def fit_cox(
    design: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    *,
    ties: Ties = "efron",
    penalty: float = 0.0,
    start: np.ndarray | None = None,
) -> CoxFit:
    """Cox regression on complete columns with no intercept. `penalty` is the precision of a normal prior."""
    risk_sets = RiskSets.of(time, event, ties)
    return risk_sets.fit(risk_sets.arrange(design), penalty, start)


def baseline_hazard(
    scores: np.ndarray, time: np.ndarray, event: np.ndarray, *, ties: Ties = "efron"
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct event times, ascending, and the cumulative hazard at each for a score of zero.

    Centre the scores, or that hazard may be too small to hold.
    """
    risk_sets = RiskSets.of(time, event, ties)
    return risk_sets.times, np.cumsum(np.exp(risk_sets.log_jumps(scores[risk_sets.order])))
