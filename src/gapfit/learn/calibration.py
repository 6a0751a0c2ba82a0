"""Correcting risks that are too extreme or too timid."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gapfit.data.outcome import Outcome
from gapfit.learn.log_odds import clipped_log_odds
from gapfit.learn.pseudo_outcomes import fit_states, known_share, states_given
from gapfit.storable import Storable

_FLATTEST = 0.1


@dataclass(frozen=True)
class Recalibration(Storable):
    """A straight line on the log-odds scale (Platt scaling). The default changes nothing."""

    intercept: float = 0.0
    slope: float = 1.0

    @classmethod
    def learn(cls, log_odds: np.ndarray, event: np.ndarray, prior_sd: float, known: float = 1.0) -> "Recalibration":
        """Fit on held-out predictions, with the slope drawn towards one by a normal prior.

        The slope stays positive: with no signal, held-out scores run against the outcome, because leaving an
        event out lowers the risks that are learned. `event` may hold pseudo-outcomes. Only the share `known` of
        them were then seen, and the prior counts for that much more.
        """
        if not 0 < event.sum() < len(event):
            return cls()
        centre = float(log_odds.mean())
        centred = log_odds - centre
        design, change = np.column_stack([np.ones(len(event)), centred]), np.array([centre, 0.0])
        fit_states(design, event, centred, prior_sd**-2 / max(known, 0.01), 1e-9, change)
        slope = max(1 + float(change[1]), _FLATTEST)
        if slope == _FLATTEST:
            # The intercept that suited the slope found would now put the mean risk wrong.
            change, ones = np.array([centre]), np.ones((len(event), 1))
            fit_states(ones, event, slope * centred, 0.0, 1e-9, change)
        return cls(float(change[0]) - slope * centre, slope)

    @classmethod
    def at_horizon(cls, log_odds: np.ndarray, outcome: Outcome, prior_sd: float) -> "Recalibration":
        """`learn`, for any kind of outcome."""
        return cls.learn(log_odds, states_given(outcome, log_odds), prior_sd, known_share(outcome))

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

        curve = IsotonicRegression(y_min=0, y_max=1).fit(risk, states_given(outcome, _log_odds(risk)))
        return cls(curve.X_thresholds_, curve.y_thresholds_)

    def apply(self, risk: np.ndarray) -> np.ndarray:
        return np.interp(risk, self.predicted, self.observed)


CALIBRATIONS: dict[str, type[Platt] | type[Isotonic]] = {"platt": Platt, "isotonic": Isotonic}


def _log_odds(risk: np.ndarray) -> np.ndarray:
    return clipped_log_odds(risk, 1e-4)
