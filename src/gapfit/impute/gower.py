"""Neighbours by Gower's distance."""

from gapfit.impute.base import Imputer


class GowerImputer(Imputer):
    """Neighbours by Gower's distance."""
