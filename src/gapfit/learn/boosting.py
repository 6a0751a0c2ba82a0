"""XGBoost, stopped and calibrated by inner cross-validation."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from gapfit.errors import InputError
from gapfit.learn.base import Learner, Training
from gapfit.learn.calibration import Recalibration
from gapfit.registry import Amount, Count, Share
from gapfit.resample.folds import stratified_folds

_INNER_FOLDS = 3
_STRIDE = 10
_PATIENCE = 2
_MOST_ROUNDS = 600
_SLOPE_PRIOR_SD = 0.3
_LONGER = 1.15
"""The final fit has half as many rows again as the inner ones, and can go on a little longer."""


@dataclass(frozen=True)
class Stopping:
    """How long to boost, and how to correct the risks that result."""

    rounds: int
    recalibration: Recalibration


class XGBoost(Learner):
    """Gradient-boosted trees from the XGBoost library. A category splits one level from the rest.

    Unless `rounds` is given, three-fold cross-validation within the training rows chooses it, and the
    held-out predictions recalibrate the risks. Boosting for a fixed time makes small cohorts' risks far
    too extreme.
    """

    splits_by_order = True
    search_space: ClassVar = {"max_depth": [1, 2, 3, 5]}

    def __init__(
        self,
        *,
        rounds: Count | None = None,
        max_depth: Count = 3,
        learning_rate: Share = 0.08,
        subsample: Share = 0.5,
        colsample_bytree: Share = 0.5,
        min_child_weight: Amount = 2.0,
        reg_lambda: Amount = 10.0,
        max_bin: Count = 64,
    ) -> None:
        self.rounds = rounds
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.min_child_weight = min_child_weight
        self.reg_lambda = reg_lambda
        self.max_bin = max_bin

    @property
    def summary(self) -> str:
        how = ", stopped and recalibrated by inner cross-validation" * (self.rounds is None)
        return "Gradient-boosted trees (XGBoost)" + how + "."

    @property
    def takes_gaps(self) -> bool:
        return True

    def _booster(self, matrices: list[Any], event: np.ndarray, seed: int) -> Any:
        import xgboost

        settings = {name: value for name, value in self.get_params().items() if name != "rounds"}
        fixed = {
            "objective": "binary:logistic",
            "base_score": (event.sum() + 0.5) / (len(event) + 1),
            "max_cat_to_onehot": 2**16,
            "nthread": 1,
            "seed": seed % 2**31,
            # XGBoost's generator is shared by a thread's boosters, and these take turns.
            "seed_per_iteration": True,
        }
        return xgboost.Booster(settings | fixed, matrices)

    def tune(self, training: Training, seed: int) -> Stopping:
        if self.rounds is not None:
            return Stopping(self.rounds, Recalibration())
        event = training.outcome.event
        folds = stratified_folds(training.outcome.strata, training.groups, _INNER_FOLDS, seed)
        inner = []
        for fold in np.unique(folds):
            held = folds == fold
            seen, unseen = _matrix(training.take(~held)), _matrix(training.take(held))
            inner.append((self._booster([seen, unseen], event[~held], seed), seen, unseen, held))

        best_loss, best_rounds, best_margins = np.inf, 0, np.empty(0)
        for rounds in range(_STRIDE, _MOST_ROUNDS + 1, _STRIDE):
            margins = np.empty(len(event))
            for booster, seen, unseen, held in inner:
                for iteration in range(rounds - _STRIDE, rounds):
                    booster.update(seen, iteration)
                margins[held] = booster.predict(unseen, output_margin=True, validate_features=False)
            loss = np.logaddexp(0, np.where(event, -margins, margins)).mean()
            if loss < best_loss * (1 - 1e-4):
                best_loss, best_rounds, best_margins = loss, rounds, margins
            elif rounds >= best_rounds + _PATIENCE * _STRIDE:
                break
        return Stopping(round(best_rounds * _LONGER), Recalibration.learn(best_margins, event, _SLOPE_PRIOR_SD))

    def fit(self, training: Training, tuning: Stopping, seed: int) -> Self:
        matrix = _matrix(training)
        booster = self._booster([matrix], training.outcome.event, seed)
        for iteration in range(tuning.rounds):
            booster.update(matrix, iteration)
        self.booster_ = booster
        self.recalibration_ = tuning.recalibration
        return self

    def predict_risk(self, values: np.ndarray) -> np.ndarray:
        margins = self.booster_.inplace_predict(values, predict_type="margin", validate_features=False)
        return self.recalibration_.risk(margins.astype(float))

    def contributions(self, values: np.ndarray) -> np.ndarray:
        """Each cell's exact TreeSHAP share of its row's log odds."""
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
            state["booster_"] = np.frombuffer(self.booster_.save_raw("ubj"), dtype=np.uint8)
            state["witness_"] = self._witness()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "booster_" in state:
            import xgboost

            self.booster_ = xgboost.Booster({"nthread": 1}, model_file=bytearray(state["booster_"]))
            # An older XGBoost can open a newer model without complaint, and misread it.
            if not np.isclose(self._witness(), self.__dict__.pop("witness_"), atol=1e-5):
                raise InputError(
                    f"XGBoost {xgboost.__version__} does not give this model's saved risks. "
                    "Upgrade it to the version that fitted the model."
                )

    def _witness(self) -> float:
        """The risk of a patient with nothing observed."""
        return float(self.predict_risk(np.full((1, self.booster_.num_features()), np.nan))[0])


def _matrix(training: Training) -> Any:
    import xgboost

    # XGBoost decodes the list again in every round, so it is left out where it says nothing.
    kinds = np.where(training.layout.nominal, "c", "q").tolist() if training.layout.nominal.any() else None
    return xgboost.DMatrix(
        training.values, training.outcome.event, feature_types=kinds, enable_categorical=True, nthread=1
    )
