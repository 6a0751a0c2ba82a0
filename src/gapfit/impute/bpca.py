"""Bayesian principal components."""

from gapfit.impute.base import Imputer


class BPCAImputer(Imputer):
    """Bayesian principal components."""
