"""Cox regression on columns chosen one at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, Self

import numpy as np

from gapfit.kernels.cox import solve_information
from gapfit.kernels.cox_fit import RiskSets, Ties
from gapfit.learn.base import Training
from gapfit.learn.cox import Cox, Shrinkage
from gapfit.registry import Amount
from gapfit.storable import Storable

_LEAST_GAIN = 1e-7
_NEAR_QUADRATIC = 0.02
"""A Newton step is trusted when the next one promises under this share of its own effect."""
_MARGIN = 10.0
"""All later steps are then taken to gain under this many times that promise."""


@dataclass(frozen=True)
class Step(Storable):
    """One move of the search, and the criterion after it."""

    column: int
    entered: bool
    criterion: float


class StepwiseCox(Cox):
    """Cox regression on the columns that a stepwise search chooses, as R's `step` does from the null model.

    A category's levels enter and leave together. BIC charges log(rows) a coefficient. The search is unpenalised;
    the chosen columns are then fitted with the ridge of `Cox`, unless `penalty=0`. `columns_` lists them and
    `steps_` is the search, while competing events have `competing_steps_`.
    """

    search_space: ClassVar = {"criterion": ["bic", "aic"]}

    def __init__(
        self,
        *,
        criterion: Literal["aic", "bic"] = "aic",
        direction: Literal["forward", "both"] = "forward",
        penalty: Amount | None = None,
        tame: bool = True,
        ties: Ties = "efron",
        calibrate: bool = True,
    ) -> None:
        super().__init__(penalty=penalty, tame=tame, ties=ties, calibrate=calibrate)
        self.criterion = criterion
        self.direction = direction

    @property
    def summary(self) -> str:
        how = "forward" if self.direction == "forward" else "in both directions"
        return f"{super().summary} Its predictors are chosen stepwise, {how}, by {self.criterion.upper()}."

    @property
    def _as_in_r(self) -> bool:
        return False

    def fit(self, training: Training, tuning: Shrinkage, seed: int) -> Self:
        self.steps_: list[Step] = []
        self.competing_steps_: list[Step] = []
        return super().fit(training, tuning, seed)

    @property
    def columns_(self) -> list[int]:
        """The columns of the event's model, in the order in which they entered."""
        columns: list[int] = []
        for step in self.steps_:
            columns = _toggled(columns, step.column)
        return columns

    def _slopes(self, cause: int, risk_sets: RiskSets, design: np.ndarray) -> np.ndarray:
        charge = 2.0 if self.criterion == "aic" else float(np.log(len(design)))
        search = _Search(risk_sets, design, [block - 1 for block in self.design_.blocks], charge)
        model = search.fit([], np.zeros(design.shape[1]))
        while move := search.best_move(model, self.direction == "both"):
            column, model = move
            (self.steps_, self.competing_steps_)[cause].append(Step(column, column in model.columns, model.criterion))
        if self.penalties_[cause] == 0:
            return model.slopes
        return search.fit(model.columns, np.zeros(design.shape[1]), self.penalties_[cause]).slopes


def _toggled(columns: list[int], column: int) -> list[int]:
    return [each for each in columns if each != column] if column in columns else [*columns, column]


@dataclass(frozen=True)
class _Model:
    columns: list[int]
    slopes: np.ndarray
    """One for every design column; zero for those left out."""
    criterion: float


@dataclass(frozen=True)
class _Search:
    """Fits in full only the moves that could be the best. One Newton step from the current fit rules out most."""

    risk_sets: RiskSets
    design: np.ndarray
    blocks: list[np.ndarray]
    charge: float

    def _places(self, columns: list[int]) -> np.ndarray:
        return np.concatenate([np.empty(0, dtype=np.int64), *(self.blocks[column] for column in columns)])

    def fit(self, columns: list[int], start: np.ndarray, penalty: float = 0.0) -> _Model:
        places, slopes = self._places(columns), np.zeros(len(start))
        fit = self.risk_sets.fit(self.design.take(places, axis=1), penalty, start[places])
        slopes[places] = fit.coefficients
        # Rank is judged at zero: a column that separates the events has no curvature left, yet still counts.
        return _Model(columns, slopes, -2 * fit.log_likelihood + self.charge * self._rank(places))

    @cached_property
    def _null_information(self) -> tuple[np.ndarray, np.ndarray]:
        return self.risk_sets.derivatives(self.design, np.zeros(len(self.design)))[2:]

    def _rank(self, places: np.ndarray) -> int:
        return int((~_solve(*self._null_information, np.zeros(self.design.shape[1]), places)[1]).sum())

    def best_move(self, model: _Model, may_drop: bool) -> tuple[int, _Model] | None:
        """The column whose entry or exit lowers the criterion most, and the model that results."""
        moves = [j for j, block in enumerate(self.blocks) if len(block) and (may_drop or j not in model.columns)]
        floors = self._floors(model, moves)
        best, lowest = None, model.criterion
        for place in np.argsort(floors, kind="stable"):
            if floors[place] >= lowest:
                break
            found = self.fit(_toggled(model.columns, moves[place]), model.slopes)
            if found.criterion < lowest - _LEAST_GAIN:
                best, lowest = (moves[place], found), found.criterion
        return best

    def _floors(self, model: _Model, moves: list[int]) -> np.ndarray:
        """A value below each move's criterion; minus infinity where the likelihood is too far from quadratic to say."""
        current, gradient, information, scale = self.risk_sets.derivatives(self.design, self.design @ model.slopes)
        places = [self._places(_toggled(model.columns, column)) for column in moves]
        slopes, right = np.zeros((len(moves), len(gradient))), gradient + information @ model.slopes
        for row, used in zip(slopes, places, strict=True):
            row[used] = _solve(information, scale, right, used)[0]
        residuals, likelihoods = slopes @ self.design.T, np.empty(len(moves))
        for move, scores in enumerate(residuals):
            likelihoods[move], residuals[move] = self.risk_sets.residuals(scores)

        floors = np.full(len(moves), -np.inf)
        for move, (used, remaining) in enumerate(zip(places, residuals @ self.design, strict=True)):
            promise = _solve(information, scale, remaining, used)[0] @ remaining[used] / 2
            if promise <= _NEAR_QUADRATIC * abs(likelihoods[move] - current):
                floors[move] = -2 * (likelihoods[move] + _MARGIN * promise) + self.charge * self._rank(used)
        return floors


def _solve(
    information: np.ndarray, scale: np.ndarray, right: np.ndarray, places: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    return solve_information(information.take(places, axis=0).take(places, axis=1), scale[places], right[places])
