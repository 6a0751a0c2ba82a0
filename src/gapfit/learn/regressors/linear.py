"""Linear and ridge regression of one column."""

from dataclasses import dataclass

import numpy as np

from gapfit.kernels.pairwise import row_products
from gapfit.learn.regressors.base import Fitted, Inputs, Regressor, Sample


@dataclass(frozen=True)
class FittedLinear(Fitted):
    intercept: np.ndarray
    slopes: np.ndarray
    guided: bool

    def predict(self, inputs: Inputs) -> np.ndarray:
        return inputs.start(self.guided) + self.intercept + row_products(inputs.features, self.slopes)


@dataclass(frozen=True)
class Linear(Regressor):
    """Weighted least squares. Without a `penalty`, it keeps just enough to settle collinear features."""

    penalty: float = 1e-6
    guided: bool = False

    def fit(self, sample: Sample, seed: int) -> Fitted:
        columns, trust = sample.inputs.features, sample.trust
        wanted = sample.target - sample.inputs.start(self.guided)
        centre, mean = trust @ columns / len(trust), trust @ wanted / len(trust)
        centred = columns - centre
        weighted = centred.T * trust
        slopes = np.linalg.solve(weighted @ centred + self.penalty * np.eye(len(centre)), weighted @ wanted)
        return FittedLinear(mean - centre @ slopes, slopes, self.guided)
