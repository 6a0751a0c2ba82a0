"""The most accurate of several imputers, by repeated masking."""

from gapfit.impute.base import Imputer


class BestImputer(Imputer):
    """The most accurate of several imputers, by repeated masking."""
