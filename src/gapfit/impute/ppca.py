"""Probabilistic principal components."""

from gapfit.impute.base import Imputer


class PPCAImputer(Imputer):
    """Probabilistic principal components."""
