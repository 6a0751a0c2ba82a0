"""Ridge Cox regression, with a model for each cause."""

from copy import copy
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from gapfit.data.outcome import Timed
from gapfit.errors import InputError
from gapfit.kernels.cox_fit import RiskSets, Ties
from gapfit.learn.base import Training
from gapfit.learn.calibration import Recalibration
from gapfit.learn.incidence import CAUSES, Incidence, competes_by_horizon
from gapfit.learn.pseudo_outcomes import known_share, pseudo_outcomes
from gapfit.learn.regression import Equation, Regression, design_effect, favoured_penalty
from gapfit.registry import Amount
from gapfit.resample.folds import stratified_folds

_FOLDS = 5
_SLOPE_PRIOR_SD = 0.2


@dataclass(frozen=True)
class Shrinkage:
    """The penalty for each cause, and any correction of the risks that result."""

    penalties: list[float]
    recalibration: Recalibration | None = None


class Cox(Regression):
    """Proportional hazards on standardised numbers and dummies, with skewed columns logged and tails bounded.

    Unless `penalty` is given, the ridge is chosen as `Logistic` chooses it, and with `calibrate` held-out
    predictions recalibrate the risks: hazards are seldom quite proportional, and the error shows at the horizon.
    Competing events get a model of their own, and the risk is the cumulative incidence. With `penalty=0` that is
    computed as R's riskRegression computes it; see `Incidence`.
    """

    outcomes: ClassVar = (Timed,)

    def __init__(
        self, *, penalty: Amount | None = None, tame: bool = True, ties: Ties = "efron", calibrate: bool = True
    ) -> None:
        self.penalty = penalty
        self.tame = tame
        self.ties = ties
        self.calibrate = calibrate

    @property
    def summary(self) -> str:
        kind = "Unpenalised" if self.penalty == 0 else "Ridge"
        scale = ", with skewed measurements on a log scale" * self.tame
        how = ", recalibrated at the horizon by inner cross-validation" * (self.calibrate and self.penalty is None)
        return f"{kind} Cox regression{scale}{how}."

    def _risk_sets(self, outcome: Timed) -> list[RiskSets]:
        causes = CAUSES if competes_by_horizon(outcome) else CAUSES[:1]
        return [RiskSets.of(outcome.time, outcome.cause == cause, self.ties) for cause in causes]

    def tune(self, training: Training, seed: int) -> Shrinkage:
        outcome = timed(training)
        if self.penalty is not None:
            return Shrinkage([float(self.penalty)] * len(CAUSES))
        matrix = self._learn_design(training)[2][:, 1:]
        found = [_penalty(risk_sets, matrix, training.groups) for risk_sets in self._risk_sets(outcome)]
        ridge = Shrinkage([found[0], found[-1]])
        if not self.calibrate:
            return ridge
        folds, log_odds = stratified_folds(outcome.strata, training.groups, _FOLDS, seed), np.empty(len(outcome))
        for fold in np.unique(folds):
            inner = copy(self).fit(training.take(folds != fold), ridge, seed)
            log_odds[folds == fold] = inner.incidence_.log_odds(inner.log_hazard_ratios(training.values[folds == fold]))
        return Shrinkage(ridge.penalties, Recalibration.at_horizon(log_odds, outcome, _SLOPE_PRIOR_SD))

    def fit(self, training: Training, tuning: Shrinkage, seed: int) -> Self:
        self.taming_, self.design_, matrix = self._learn_design(training)
        self.penalties_, self.recalibration_ = tuning.penalties, tuning.recalibration
        coefficients = np.zeros((len(CAUSES), matrix.shape[1]))
        for cause, risk_sets in enumerate(self._risk_sets(timed(training))):
            coefficients[cause, 1:] = self._slopes(cause, risk_sets, risk_sets.arrange(matrix[:, 1:]))
        self.coefficients_, self.competing_coefficients_ = coefficients
        scores = [matrix @ each for each in coefficients]
        self.incidence_ = Incidence.learn(scores, timed(training), self.ties, product_limit=self._as_in_r)
        return self

    @property
    def _as_in_r(self) -> bool:
        return self.penalty == 0

    def _slopes(self, cause: int, risk_sets: RiskSets, design: np.ndarray) -> np.ndarray:
        return risk_sets.fit(design, self.penalties_[cause]).coefficients

    def log_hazard_ratios(self, values: np.ndarray) -> list[np.ndarray]:
        """Each row's, against the average patient: for the event, and for its competitors."""
        return self._scores(values, self.coefficients_, self.competing_coefficients_)

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        scores, line = self.log_hazard_ratios(values), self.recalibration_
        return line.risk(self.incidence_.log_odds(scores)) if line else self.incidence_.risk(scores)

    def competing_equation(self) -> Equation:
        """The log hazard ratio of the competing events.

        `incidence_` turns both equations' scores into a risk, which any `recalibration_` then corrects.
        """
        return self._equation(self.competing_coefficients_)


def timed(training: Training) -> Timed:
    if not isinstance(training.outcome, Timed):
        raise InputError("Cox regression needs each patient's follow-up time. For a yes/no outcome, use logistic.")
    return training.outcome


def states_at_horizon(training: Training) -> np.ndarray:
    """A number for each row whose mean, among patients like it, is their risk. `Cox` stands in for the censored."""
    outcome = training.outcome
    if not isinstance(outcome, Timed) or known_share(outcome) == 1:
        return outcome.cases.astype(float)
    cox = Cox(calibrate=False)
    return pseudo_outcomes(outcome, cox.fit(training, cox.tune(training, 0), 0).log_hazard_ratios(training.values))


def _penalty(risk_sets: RiskSets, matrix: np.ndarray, groups: np.ndarray) -> float:
    design, slopes = risk_sets.arrange(matrix), np.zeros(matrix.shape[1])

    def refit(penalty: float) -> tuple[np.ndarray, float, float]:
        fit = risk_sets.fit(design, penalty, slopes, tolerance=1.0)
        slopes[:] = fit.coefficients
        freedom = len(slopes) - penalty * np.trace(np.linalg.inv(fit.information))
        return slopes, freedom, design_effect(design, risk_sets.residuals(design @ slopes)[1], groups[risk_sets.order])

    return favoured_penalty(refit)
