"""XGBoost regression of one column."""

from dataclasses import dataclass

import numpy as np

from gapfit.errors import InputError
from gapfit.learn.booster_files import check_booster
from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample

_MOST_LEVELS = 10
"""A tree's time grows with its outputs, and rarer levels have too few rows to gain from it."""


@dataclass(frozen=True)
class FittedBoosting(Fitted):
    model: np.ndarray
    """The booster in XGBoost's own file format."""
    witness: np.ndarray
    """Its prediction where every input is 0. An older XGBoost can open a newer model, and misread it."""
    guided: bool
    rare: np.ndarray | None = None
    """What is predicted for the levels that the trees leave out, if any."""

    def check_loaded(self) -> None:
        check_booster(self.model)

    def predict(self, inputs: Inputs) -> np.ndarray:
        import xgboost

        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model))
        columns = np.pad(inputs.columns(self.guided), ((1, 0), (0, 0)))
        predicted = booster.inplace_predict(columns, validate_features=False).reshape(len(columns), -1)
        if not np.allclose(predicted[0], self.witness, atol=1e-5):
            raise InputError(
                f"XGBoost {xgboost.__version__} does not give this imputer's saved values. "
                "Upgrade it to the version that fitted the imputer."
            )
        if self.rare is not None:
            predicted = np.hstack([predicted, np.tile(self.rare, (len(predicted), 1))])
        return inputs.start(self.guided) + predicted[1:]


@dataclass(frozen=True)
class Boosting(Regressor):
    """Gradient-boosted trees on squared error. One tree serves a category's ten commonest levels."""

    rounds: int = 60
    learning_rate: float = 0.1
    max_depth: int = 3
    min_leaf: int = 3
    row_share: float = 0.8
    column_share: float = 0.5
    guided: bool = False

    def fit(self, sample: Sample, seed: int) -> Fitted:
        import xgboost

        columns = sample.inputs.columns(self.guided)
        common, rare = np.hsplit(sample.target - sample.inputs.start(self.guided), [_MOST_LEVELS])
        matrix = xgboost.DMatrix(columns, common, nthread=1)
        settings = {
            "learning_rate": self.learning_rate,
            "max_depth": self.max_depth,
            "min_child_weight": self.min_leaf,
            "subsample": self.row_share,
            "colsample_bytree": self.column_share,
            "multi_strategy": "multi_output_tree" if sample.target.shape[1] > 1 else "one_output_per_tree",
            "max_bin": 64,
            "nthread": 1,
            "seed": seed % 2**31,
        }
        booster = xgboost.Booster(settings, [matrix])
        for iteration in range(self.rounds):
            booster.update(matrix, iteration)
        witness = booster.inplace_predict(np.zeros((1, columns.shape[1])), validate_features=False)
        model = np.frombuffer(booster.save_raw("ubj"), dtype=np.uint8)
        return FittedBoosting(model, witness.ravel(), self.guided, rare.mean(axis=0) if rare.size else None)
