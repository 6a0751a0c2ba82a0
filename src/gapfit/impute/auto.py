"""A blend of learners for each column."""

from gapfit.impute.base import Imputer


class AutoImputer(Imputer):
    """A blend of learners for each column."""
