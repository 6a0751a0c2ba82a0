"""XGBoost, stopped and calibrated by inner cross-validation."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from annotated_types import Interval, MinLen

from gapfit.data.outcome import COMPETING, Binary, Timed
from gapfit.errors import InputError
from gapfit.learn.base import Learner, Training
from gapfit.learn.booster_files import check_booster
from gapfit.learn.boosters import Target, Trial, best_rounds
from gapfit.learn.calibration import Recalibration
from gapfit.learn.incidence import Incidence, competes_by_horizon
from gapfit.registry import Amount, Count, Share
from gapfit.resample.folds import stratified_folds

_SLOPE_PRIOR_SD = 0.3
_LONGER = 0.3
"""The final fit has more rows than the inner ones, and goes on longer by this share of their excess."""
_FEWEST_COMPETING = 10
"""With fewer competing events than this, all patients share one hazard of them."""
_TREE_SETTINGS = ("learning_rate", "subsample", "colsample_bytree", "min_child_weight", "reg_lambda", "max_bin")
_BOOSTERS = ("booster_", "competing_booster_")

Depths = Count | Annotated[list[Count], MinLen(1)]


@dataclass(frozen=True)
class Stopping:
    """How deep and how long to boost, and how to correct the risks that result."""

    depth: int
    rounds: int
    competing_rounds: int
    recalibration: Recalibration


class XGBoost(Learner):
    """Gradient-boosted trees from the XGBoost library. A category splits one level from the rest.

    Unless `rounds` is given, cross-validation within the training rows chooses it, and with `calibrate` the
    held-out predictions recalibrate the risks. Boosting for a fixed time makes small cohorts' risks far
    too extreme. The same folds choose among a list of `max_depth`, which is by default 3 for a binary outcome
    and [2, 4] for a time to event. That has the Cox objective and Breslow's baseline, with Efron's correction for
    ties, once for each cause.
    """

    outcomes: ClassVar = (Binary, Timed)
    splits_by_order = True
    search_space: ClassVar = {"max_depth": [1, 2, 3, 5]}

    folds, patience, max_rounds, calibrate = 3, 20, 600, True
    incidence_: Incidence | None = None
    competing_booster_: Any = None

    def __init__(
        self,
        *,
        rounds: Count | None = None,
        max_depth: Depths | None = None,
        learning_rate: Share = 0.08,
        subsample: Share = 0.5,
        colsample_bytree: Share = 0.5,
        min_child_weight: Amount = 2.0,
        reg_lambda: Amount = 10.0,
        max_bin: Count = 64,
        folds: Annotated[int, Interval(ge=2)] = 3,
        patience: Count = 20,
        max_rounds: Count = 600,
        calibrate: bool = True,
    ) -> None:
        self.rounds = rounds
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.min_child_weight = min_child_weight
        self.reg_lambda = reg_lambda
        self.max_bin = max_bin
        self.folds = folds
        self.patience = patience
        self.max_rounds = max_rounds
        self.calibrate = calibrate

    @property
    def summary(self) -> str:
        how = f", stopped{' and recalibrated' * self.calibrate} by inner cross-validation" * (self.rounds is None)
        return "Gradient-boosted trees (XGBoost)" + how + "."

    @property
    def takes_gaps(self) -> bool:
        return True

    def _settings(self, depth: int) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _TREE_SETTINGS} | {"max_depth": depth}

    def tune(self, training: Training, seed: int) -> Stopping:
        outcome = training.outcome
        depths = np.atleast_1d(self.max_depth or (3 if isinstance(outcome, Binary) else [2, 4])).tolist()
        if self.rounds is not None:
            if isinstance(self.max_depth, list) and len(depths) > 1:
                raise InputError(
                    f"XGBoost was given max_depth={depths} and rounds={self.rounds}, but depth is chosen along with "
                    "the rounds. Give one depth, or leave out rounds."
                )
            return Stopping(depths[0], self.rounds, self.rounds, Recalibration())
        folds = np.unique(stratified_folds(outcome.strata, training.groups, self.folds, seed), return_inverse=True)[1]

        def trial(target: Target, depth: int) -> Trial:
            return best_rounds(target, self._settings(depth), folds, self.patience, self.max_rounds, seed)

        depth, own = min(((each, trial(Target.of(training), each)) for each in depths), key=lambda pair: pair[1].loss)
        competing = _competing(training)
        shared_hazard = Trial(0.0, 0, np.zeros_like(own.margins), list(map(np.zeros_like, own.seen_margins)))
        other = trial(competing, depth) if competing else shared_hazard
        recalibration = Recalibration()
        if self.calibrate:
            log_odds = _held_out_log_odds(own, other, training, folds)
            recalibration = Recalibration.at_horizon(log_odds, outcome, _SLOPE_PRIOR_SD)
        longer = 1 + _LONGER / (self.folds - 1)
        return Stopping(depth, round(own.rounds * longer), round(other.rounds * longer), recalibration)

    def fit(self, training: Training, tuning: Stopping, seed: int) -> Self:
        settings, competing = self._settings(tuning.depth), _competing(training)
        self.depth_ = tuning.depth
        self.booster_ = Target.of(training).boost(settings, tuning.rounds, seed)
        self.competing_booster_ = self.incidence_ = None
        if competing and tuning.competing_rounds:
            self.competing_booster_ = competing.boost(settings, tuning.competing_rounds, seed)
        if isinstance(training.outcome, Timed):
            self.incidence_ = Incidence.learn(self._margins(training.values), training.outcome, "efron")
        self.recalibration_ = tuning.recalibration
        return self

    def _margins(self, values: np.ndarray) -> list[np.ndarray]:
        return [
            np.zeros(len(values))
            if booster is None
            else booster.inplace_predict(values, predict_type="margin", validate_features=False).astype(float)
            for booster in (self.booster_, self.competing_booster_)
        ]

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        margins = self._margins(values)
        return self.recalibration_.risk(self.incidence_.log_odds(margins) if self.incidence_ else margins[0])

    def contributions(self, values: np.ndarray) -> np.ndarray:
        """Each cell's exact TreeSHAP share of its row's log odds, or of the event's log hazard ratio."""
        import xgboost

        matrix = xgboost.DMatrix(values, feature_types=self.booster_.feature_types, enable_categorical=True, nthread=1)
        return self.recalibration_.slope * self.booster_.predict(matrix, pred_contribs=True)[:, :-1]

    def gains(self) -> np.ndarray:
        """Each column's total gain over the splits that use it."""
        found = self.booster_.get_score(importance_type="total_gain")
        return np.array([found.get(f"f{j}", 0.0) for j in range(self.booster_.num_features())])

    def __getstate__(self) -> dict[str, Any]:
        # XGBoost promises that later versions read its model format, but not its memory snapshots.
        state = dict(super().__getstate__())
        if "booster_" in state:
            for name in _BOOSTERS:
                if state.get(name) is not None:
                    state[name] = np.frombuffer(state[name].save_raw("ubj"), dtype=np.uint8)
            state["witness_"] = self._witness()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "booster_" in state:
            import xgboost

            for name in _BOOSTERS:
                if state.get(name) is not None:
                    check_booster(state[name])
                    setattr(self, name, xgboost.Booster({"nthread": 1}, model_file=bytearray(state[name])))
            # An older XGBoost can open a newer model without complaint, and misread it.
            if not np.isclose(self._witness(), self.__dict__.pop("witness_"), atol=1e-5):
                raise InputError(
                    f"XGBoost {xgboost.__version__} does not give this model's saved risks. "
                    "Upgrade it to the version that fitted the model."
                )

    def _witness(self) -> float:
        """The risk of a patient with nothing observed."""
        return float(self.predict_risk(np.full((1, self.booster_.num_features()), np.nan))[0])


def _competing(training: Training) -> Target | None:
    """The competing events, if they bear on the risk and are enough to learn from."""
    if isinstance(training.outcome, Binary) or not competes_by_horizon(training.outcome):
        return None
    target = Target.of(training, COMPETING)
    return target if target.event.sum() >= _FEWEST_COMPETING else None


def _held_out_log_odds(own: Trial, other: Trial, training: Training, folds: np.ndarray) -> np.ndarray:
    """Each row's log odds of the event, from the boosters and baselines that did not see it."""
    if isinstance(training.outcome, Binary):
        return own.margins
    log_odds = np.empty(len(folds))
    for fold, seen in enumerate(zip(own.seen_margins, other.seen_margins, strict=True)):
        held = folds == fold
        incidence = Incidence.learn(list(seen), training.outcome.take(~held), "efron")
        log_odds[held] = incidence.log_odds([own.margins[held], other.margins[held]])
    return log_odds
