"""The most accurate best guesses: a blend of learners for each column."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from gapfit.impute.stacking import StackedImputer
from gapfit.learn.regressors.base import Regressor
from gapfit.learn.regressors.forest import Forest
from gapfit.learn.regressors.normal import Guess
from gapfit.learn.regressors.ridge import KernelRidge
from gapfit.learn.regressors.samples import Samples
from gapfit.registry import Count


class AutoImputer(StackedImputer):
    """Blend linear guesses, kernel ridge regression and forests, with weights from each column's held-out rows.

    Each column's learners see at most `max_rows` rows. Its values are best guesses, so they vary less than real ones.
    """

    summary = "Fills each gap with a blend of regressions and forests, weighted for that column on held-out rows."
    logarithms: ClassVar = [True, False]
    ridges: ClassVar = [0.0, 0.3]

    def __init__(
        self,
        *,
        trees: Count = 100,
        folds: Annotated[int, Field(ge=2)] = 5,
        max_rows: Annotated[int, Field(ge=100)] = 30_000,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.trees = trees
        self.folds = folds
        self.max_rows = max_rows
        self.clip = clip
        self.random_state = random_state

    def _choose_regressors(self, samples: Samples, seed: int) -> list[Regressor]:
        guesses = [Guess(index) for index in range(len(self.logarithms) * len(self.ridges))]
        return [*guesses, KernelRidge(sharpness=.5,power=2), Forest(self.trees, 1), Forest(self.trees, 10,.5), Forest(self.trees, 8, guided=True)]
