"""XGBoost's matrix and booster, made to remember their columns' names and kinds.

`Booster.update` asks both for these in every round, and decoding the answers is up to a third of a small fit.
Import this where it is used: XGBoost is slow to load.
"""

from typing import Any

import xgboost


def _remembered(inherited: Any) -> Any:
    """The same property, read from the library only after it has been changed."""
    key = f"known_{inherited.fget.__name__}"

    def read(self: Any) -> Any:
        if key not in vars(self):
            vars(self)[key] = inherited.fget(self)
        return vars(self)[key]

    def write(self: Any, value: Any) -> None:
        if value != read(self):
            inherited.fset(self, value)
            del vars(self)[key]

    return property(read, write)


class Matrix(xgboost.DMatrix):
    feature_names = _remembered(xgboost.DMatrix.feature_names)
    feature_types = _remembered(xgboost.DMatrix.feature_types)


class Booster(xgboost.Booster):
    """For training only: loading a model into one would leave what it remembers stale."""

    feature_names = _remembered(xgboost.Booster.feature_names)
    feature_types = _remembered(xgboost.Booster.feature_types)
