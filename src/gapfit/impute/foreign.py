"""Another library's imputer, behind gapfit's interface."""

from typing import Any

import numpy as np

from gapfit.data.archive import may_hold_rows
from gapfit.errors import InputError
from gapfit.impute.base import Imputer
from gapfit.seeds import seeded_clone


class ForeignImputer(Imputer):
    """Any scikit-learn imputer. It sees categories as integer codes, and must return the columns it is given."""

    summary = "A scikit-learn imputer supplied by the analyst."

    def __init__(self, estimator: Any, *, clip: bool = True, random_state: Any = None) -> None:
        self.estimator = estimator
        self.clip = clip
        self.random_state = random_state

    @property
    def holds_rows(self) -> bool:
        return may_hold_rows(self.estimator)

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        self.estimator_ = seeded_clone(self.estimator, seed)
        filled = np.asarray(self.estimator_.fit_transform(values.copy()), dtype=float)
        if filled.shape != values.shape or np.isnan(filled).any():
            raise InputError(
                f"{type(self.estimator).__name__} did not return the same columns with their gaps filled. "
                "Pass an imputer that only fills; for flags of missingness, use '+indicator'."
            )
        return [filled]

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return np.asarray(self.estimator_.transform(values.copy()), dtype=float)
