"""Correcting risks that are too extreme or too timid."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from gapfit.data.outcome import Binary, Outcome
from gapfit.kernels.linear import fit_logistic
from gapfit.metrics.censoring import censoring_weights, cox_weights
from gapfit.storable import Storable

_FLATTEST = 0.1
_CENSORING_RIDGE = 5.0
_HEAVIEST = 5.0
"""In Kaplan-Meier weights: no one patient may stand for a crowd."""


def fitting_weights(outcome: Outcome, covariates: np.ndarray) -> np.ndarray | None:
    """The weights under which `outcome.cases` can be regressed on `covariates`; None if every row counts once.

    Censoring may depend on the covariates: where it is heavier, early events would otherwise weigh too much.
    """
    if isinstance(outcome, Binary) or (outcome.cases | outcome.controls).all():
        return None
    return np.minimum(cox_weights(outcome, covariates, _CENSORING_RIDGE), _HEAVIEST * censoring_weights(outcome))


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
        if slope == _FLATTEST:
            # The intercept that suited the slope found would now put the mean risk wrong.
            change, ones = np.array([centre]), np.ones((len(event), 1))
            fit_logistic(ones, event, slope * centred, 0.0, 1e-9, np.zeros(1), change, weights)
        return cls(float(change[0]) - slope * centre, slope)

    @classmethod
    def at_horizon(cls, log_odds: np.ndarray, outcome: Outcome, prior_sd: float) -> "Recalibration":
        """`learn`, for any kind of outcome."""
        weights = fitting_weights(outcome, log_odds[:, None])
        if weights is not None and weights.any():
            # Unequal weights carry less information than their sum, and the prior must count for more.
            weights = weights * (weights.sum() / (weights @ weights))
        return cls.learn(log_odds, outcome.cases, prior_sd, weights)

    def risk(self, log_odds: np.ndarray) -> np.ndarray:
        return expit(self.intercept + self.slope * log_odds)


@dataclass(frozen=True)
class Platt(Storable):
    """Platt scaling of risks."""

    line: Recalibration

    @classmethod
    def learn(cls, risk: np.ndarray, outcome: Outcome) -> "Platt":
        return cls(Recalibration.at_horizon(_log_odds(risk), outcome, prior_sd=2.0))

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

        weights = fitting_weights(outcome, _log_odds(risk)[:, None])
        curve = IsotonicRegression().fit(risk, outcome.cases.astype(float), weights)
        return cls(curve.X_thresholds_, curve.y_thresholds_)

    def apply(self, risk: np.ndarray) -> np.ndarray:
        return np.interp(risk, self.predicted, self.observed)


CALIBRATIONS: dict[str, type[Platt] | type[Isotonic]] = {"platt": Platt, "isotonic": Isotonic}


def _log_odds(risk: np.ndarray) -> np.ndarray:
    return logit(np.clip(risk, 1e-4, 1 - 1e-4))
