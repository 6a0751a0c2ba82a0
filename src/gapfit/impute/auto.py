"""The most accurate best guesses: a blend of learners for each column."""

from typing import Annotated, Any, ClassVar

from annotated_types import Interval

from gapfit.impute.stacking import StackedImputer
from gapfit.learn.regressors.base import Regressor
from gapfit.learn.regressors.forest import Forest
from gapfit.learn.regressors.neighbours import MOST_DONORS, NeighboursIfNeeded
from gapfit.learn.regressors.normal import Guess
from gapfit.learn.regressors.radial import KernelRidge
from gapfit.learn.regressors.samples import Samples
from gapfit.registry import TreeCount

_GUESSES = ["log-linear", "log-linear ridge", "linear", "ridge"]
"""A name for each of `logarithms` at each of `ridges`."""


class AutoImputer(StackedImputer):
    """Blend linear guesses, kernel ridge regression and forests, with weights from each column's held-out rows.

    Nearest neighbours join a column's blend only where they clearly improve it, as when patients have several rows.
    The imputer then keeps training rows; with `neighbours=False` it never does. Each column's learners see at most
    `max_rows` rows. Best guesses vary less than real values do.
    """

    summary = "Fills each gap with a blend of regressions and forests, weighted for that column on held-out rows."
    logarithms: ClassVar = [True, False]
    ridges: ClassVar = [0.0, 0.3]

    def __init__(
        self,
        *,
        trees: TreeCount = 100,
        neighbours: bool = True,
        folds: Annotated[int, Interval(ge=2)] = 5,
        max_rows: Annotated[int, Interval(ge=100)] = 30_000,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.trees = trees
        self.neighbours = neighbours
        self.folds = folds
        self.max_rows = max_rows
        self.clip = clip
        self.random_state = random_state

    def _choose_regressors(self, samples: Samples, seed: int) -> dict[str, Regressor]:
        regressors: dict[str, Regressor] = {name: Guess(index) for index, name in enumerate(_GUESSES)}
        regressors["kernel ridge"] = KernelRidge()
        regressors["forest"] = Forest(self.trees, min_leaf=1, column_share=0.3)
        regressors["guided forest"] = Forest(self.trees, min_leaf=6, guided=True)
        # Among a sample of a larger table's rows, a row would seldom find its like.
        if self.neighbours and samples.rows <= MOST_DONORS:
            regressors["neighbours"] = NeighboursIfNeeded()
        return regressors
