"""A sequential hot deck."""

from gapfit.impute.base import Imputer


class HotDeckImputer(Imputer):
    """A sequential hot deck."""
