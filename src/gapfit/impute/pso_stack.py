"""A stack of learners tuned by a particle swarm."""

from gapfit.impute.base import Imputer


class PSOStackImputer(Imputer):
    """A stack of learners tuned by a particle swarm."""
