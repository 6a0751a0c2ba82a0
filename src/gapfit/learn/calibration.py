"""Correcting risks that are too extreme or too timid."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from gapfit.data.outcome import Binary, Outcome
from gapfit.kernels.linear import fit_logistic
from gapfit.metrics.censoring import censoring_weights
from gapfit.storable import Storable

_FLATTEST = 0.1


def fitting_weights(outcome: Outcome) -> np.ndarray | None:
    """The weights under which `outcome.cases` can be fitted as a binary outcome; None if it is one."""
    return None if isinstance(outcome, Binary) else censoring_weights(outcome)


@dataclass(frozen=True)
class Recalibration(Storable):
    """A straight line on the log-odds scale (Platt scaling). The default changes nothing."""

    intercept: float = 0.0
    slope: float = 1.0

    @classmethod
    def learn(
        cls, log_odds: np.ndarray, event: np.ndarray, prior_sd: float, weights: np.ndarray | None = None
    ) -> "Recalibration":
        """Fit on held-out predictions, with the slope drawn towards one by a normal prior.

        The slope stays positive: with no signal, held-out scores run against the outcome, because leaving an
        event out lowers the risks that are learned.
        """
        known = event if weights is None else event[weights > 0]
        if known.all() or not known.any():
            return cls()
        centre = float(log_odds.mean())
        centred = log_odds - centre
        design, change = np.column_stack([np.ones(len(event)), centred]), np.array([centre, 0.0])
        fit_logistic(design, event, centred, prior_sd**-2, 1e-9, np.zeros(2), change, weights)
        slope = max(1 + float(change[1]), _FLATTEST)
        return cls(float(change[0]) - slope * centre, slope)

    def risk(self, log_odds: np.ndarray) -> np.ndarray:
        return expit(self.intercept + self.slope * log_odds)


@dataclass(frozen=True)
class Platt(Storable):
    """Platt scaling of risks."""

    line: Recalibration

    @classmethod
    def learn(cls, risk: np.ndarray, outcome: Outcome) -> "Platt":
        return cls(Recalibration.learn(_log_odds(risk), outcome.cases, 2.0, fitting_weights(outcome)))

    def apply(self, risk: np.ndarray) -> np.ndarray:
        return self.line.risk(_log_odds(risk))


@dataclass(frozen=True)
class Isotonic(Storable):
    """The rising curve nearest the outcomes. Its ends can be exactly 0 and 1, so it needs many patients."""

    predicted: np.ndarray
    observed: np.ndarray

    @classmethod
    def learn(cls, risk: np.ndarray, outcome: Outcome) -> "Isotonic":
        from sklearn.isotonic import IsotonicRegression

        curve = IsotonicRegression().fit(risk, outcome.cases.astype(float), fitting_weights(outcome))
        return cls(curve.X_thresholds_, curve.y_thresholds_)

    def apply(self, risk: np.ndarray) -> np.ndarray:
        return np.interp(risk, self.predicted, self.observed)


CALIBRATIONS: dict[str, type[Platt] | type[Isotonic]] = {"platt": Platt, "isotonic": Isotonic}


def _log_odds(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, 1e-4, 1 - 1e-4))
