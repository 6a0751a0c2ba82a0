"""An imputer for a user's own table, with a method, bounds and codes for each column."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from gapfit.data.frames import as_list
from gapfit.data.labels import blank_codes, find_columns, is_among, resolve_column
from gapfit.data.schema import Encoded
from gapfit.errors import InputError
from gapfit.impute.base import Imputer, gaps_filled
from gapfit.impute.chained import ChainedImputer
from gapfit.impute.foreign import ForeignImputer
from gapfit.impute.mice import MICEImputer
from gapfit.impute.mice_forest import MICEForestImputer
from gapfit.impute.patients import fit_on_patients, fixed_columns, many_rows_repeat, one_value_each
from gapfit.impute.precision import Precision
from gapfit.registry import Draws
from gapfit.seeds import derive_seed, resolve_seed
from gapfit.threads import in_threads


def one_table(method: Any) -> Imputer:
    """A fresh imputer that gives one unclipped table, from a name, an imputer or one of scikit-learn's."""
    # The registry imports this module.
    from gapfit.impute import make_imputer

    made = make_imputer(method) if isinstance(method, str) else clone(method)
    made = made if isinstance(made, Imputer) else ForeignImputer(made)
    wanted = {"clip": False, "m": 1}
    return made.set_params(**{name: wanted[name] for name in wanted.keys() & made.get_params().keys()})


class ColumnwiseImputer(Imputer):
    """Fill gaps by `method`, or by a column's own in `methods`, to the precision of its observed values.

    The methods take turns, each reading all columns. Those that draw at random hand their values on to the next,
    so that columns missing together stay related; a best guess is never handed on. All this is done `m` times.
    Where patients are known, a column that never varies within one stays so in the training table.

    bounds
        (low, high) for a number's imputed values, in place of its observed range. None keeps that end.
    missing
        A column's codes for a gap. They are filled.
    doubted
        Values that stay as they are, but inform no imputation.
    leave
        Columns that inform the others, but keep their own gaps.
    """

    summary = "Fills each column by the method chosen for it."
    _tracing = False

    def __init__(
        self,
        *,
        method: Any = "auto",
        methods: Any = None,
        m: Draws = 1,
        bounds: Any = None,
        missing: Any = None,
        doubted: Any = None,
        leave: Any = None,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.method = method
        self.methods = methods
        self.m = m
        self.bounds = bounds
        self.missing = missing
        self.doubted = doubted
        self.leave = leave
        self.clip = clip
        self.random_state = random_state

    @property
    def holds_rows(self) -> bool:
        return any(step.holds_rows for steps in getattr(self, "steps_", []) for step in steps)

    def traced(self) -> Self:
        """Have the next fit's chained methods record their traces."""
        self._tracing = True
        return self

    def by_position(self, names: Sequence[Hashable]) -> "ColumnwiseImputer":
        """An unfitted copy for a bare matrix of the columns `names`."""
        methods, bounds = (_by_position(settings, names) for settings in (self.methods, self.bounds))
        return clone(self).set_params(methods=methods, bounds=bounds, leave=None)

    def fit_usable(self, frame: pd.DataFrame, groups: np.ndarray, reusable: bool) -> list[np.ndarray]:
        """Fit, and return the draws as matrices. Unless it is `reusable`, only this table's gaps are modelled."""
        values = self._learn_schema(frame).values
        needed = np.full(values.shape[1], reusable)
        return self.fit_matrix(values, self.schema_.layout, resolve_seed(self.random_state), needed, groups=groups)

    def read(self, frame: pd.DataFrame) -> Encoded:
        """A table as a matrix, in which `unreadable` marks each NaN that is not to be filled."""
        encoded = self.schema_.encode(self._readable(frame))
        self._flag(frame, encoded)
        return self._sparing(frame, encoded)

    def _readable(self, frame: pd.DataFrame) -> pd.DataFrame:
        return blank_codes(blank_codes(frame, self.missing or {}), self.doubted or {})

    def _sparing(self, frame: pd.DataFrame, encoded: Encoded) -> Encoded:
        spared, names, doubted = encoded.unreadable.copy(), self.schema_.names, self.doubted or {}
        for j, codes in zip(find_columns(doubted, names), doubted.values(), strict=True):
            if j is not None:
                spared[:, j] |= is_among(frame.iloc[:, encoded.positions[j]], as_list(codes))
        spared[:, [j for j in find_columns(as_list(self.leave), names) if j is not None]] = True
        return replace(encoded, unreadable=spared)

    def _completed(self, X: Any, frame: pd.DataFrame, encoded: Encoded, filled: np.ndarray) -> Any:
        return super()._completed(X, frame, self._sparing(frame, encoded), filled)

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        names = self.schema_.names if hasattr(self, "schema_") else list(range(values.shape[1]))
        self.precision_ = Precision.learn(values, self.layout_, self.clip, _by_position(self.bounds, names), names)
        for name in as_list(self.leave):
            resolve_column(name, names, "a column to leave alone")
        turns = self._turns(names)
        self.turns_ = [columns for _, columns in turns]
        self.steps_: list[list[Imputer]] = [[one_table(method) for method, _ in turns] for _ in range(self.m)]

        groups = np.unique(self._groups, return_inverse=True)[1]

        def fit_step(step: Imputer, given: np.ndarray, *stream: int) -> np.ndarray:
            own_seed = derive_seed(seed, *stream)
            if self._tracing and isinstance(step, ChainedImputer):
                step.traced()
            if self.m > 1 and many_rows_repeat(groups) and isinstance(step, ChainedImputer):
                fit_on_patients(step, given, self.layout_, groups, own_seed, needed)
                return step.fill_patients(given, np.arange(len(given)))
            return step.fit_matrix(given, self.layout_, own_seed, needed, groups=groups)[0]

        fixed = fixed_columns(values, groups)
        known = one_value_each(values, groups, fixed)

        def make(draw: int) -> np.ndarray:
            return one_value_each(self._take_turns(known, draw, fit_step), groups, fixed)

        return in_threads(make, range(self.m), values.size)

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return self._take_turns(values, draw, lambda step, given, *_: step.fill_matrix(given, 1)[0])

    def _turns(self, names: Sequence[Hashable]) -> list[tuple[Any, np.ndarray]]:
        """Each distinct method with the positions of its columns, the general one first."""
        own = _by_position(self.methods, names)
        chosen = [own.get(j, self.method) for j in range(len(names))]
        turns = [(method, [each == method for each in chosen]) for method in dict.fromkeys([self.method, *chosen])]
        return [(method, np.flatnonzero(mine)) for method, mine in turns if any(mine)]

    def _take_turns(self, values: np.ndarray, draw: int, run: Callable[..., np.ndarray]) -> np.ndarray:
        filled = given = values
        for turn, (step, own) in enumerate(zip(self.steps_[draw], self.turns_, strict=True)):
            mine = np.isin(np.arange(values.shape[1]), own)
            finished = self._finish(values, run(step, given, draw, turn))
            filled = finished if mine.all() else np.where(mine, finished, filled)
            if isinstance(step, MICEImputer | MICEForestImputer) and not mine.all():
                given = np.where(mine, filled, given)
        return filled

    def _finish(self, values: np.ndarray, filled: np.ndarray) -> np.ndarray:
        return gaps_filled(values, filled, self.precision_.apply)


def _by_position(settings: Mapping[Any, Any] | None, names: Sequence[Hashable]) -> dict[int, Any]:
    placed = {}
    for name, setting in (settings or {}).items():
        position = list(names).index(resolve_column(name, names, "a column with its own method or bounds"))
        if position in placed:
            raise InputError(f"Column {name!r} is given a method or bounds twice. Give it one.")
        placed[position] = setting
    return placed
