"""The one chained-equations loop: it fits each column's model on training rows, and replays it on new rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from gapfit.impute.base import Imputer
from gapfit.impute.noise import Noise, noise_by_content, noise_by_number
from gapfit.impute.tables import Table
from gapfit.registry import MOST_SWEEPS
from gapfit.seeds import derive_seed
from gapfit.storable import require
from gapfit.threads import in_threads, joined

_START_VALUES = 32


class ColumnModel(Protocol):
    """One column, given the others."""

    def fill(self, table: Any, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
        """Values for `rows`. Any randomness comes from each row's entry of `uniforms`."""
        ...


@dataclass(frozen=True)
class Target:
    """A training column, as its model's fit sees it."""

    index: int
    observed: np.ndarray
    missing: np.ndarray
    levels: int


Models = list[Any]
"""A model for each column; None where it is constant, or not needed."""


class ChainedImputer(Imputer):
    """Models each column from all the others, in sweeps from the least missing to the most.

    Each draw is a chain of its own. New rows run as many sweeps through the chain's last models. A training
    row's random numbers follow from its position, so equal rows get independent draws; a new row's follow from
    its content, so it gets the same answer in any batch.
    """

    sweeps: int
    steady_risks: bool
    """Whether draws whose risks will be pooled take evenly spaced quantiles, the same for every patient."""
    trace_: np.ndarray
    """Draws x sweeps x columns x 3: the imputed training cells' mean, SD and RMS change. NaN where none."""
    _tracing = False

    def traced(self) -> Self:
        """Have the next fit record `trace_`, which shows whether its chains have settled."""
        self._tracing = True
        return self

    def check_loaded(self) -> None:
        require(getattr(self, "sweeps_", 0) <= MOST_SWEEPS)
        uniforms = getattr(self, "steady_uniforms_", np.empty(0))
        require(((uniforms > 0) & (uniforms < 1)).all())
        super().check_loaded()

    def _learn_coding(self, values: np.ndarray) -> Any:
        """What `_table` needs to code rows, learned from the observed cells."""
        raise NotImplementedError

    def _table(self, values: np.ndarray, training: bool) -> Table:
        raise NotImplementedError

    def _fit_column(self, table: Any, target: Target, previous: Any, rng: np.random.Generator) -> ColumnModel:
        """Fit on the target's observed rows. `previous` is its model from the last sweep, or None."""
        raise NotImplementedError

    def _for_new_rows(self, model: Any) -> Any:
        """What is kept of a column's model once it has filled the training rows."""
        return model

    def _learn_starts(self, values: np.ndarray) -> np.ndarray:
        """Values that a gap may start from, as choices x columns: here evenly spaced quantiles."""
        starts = np.empty((_START_VALUES, values.shape[1]))
        for j, column in enumerate(np.sort(values.T, axis=1)):
            seen = column[~np.isnan(column)]
            places = ((np.arange(_START_VALUES) + 0.5) / _START_VALUES * len(seen)).astype(int)
            # Between two neighbours, so that the model keeps no patient's own measurement.
            below, above = seen[places], seen[np.minimum(places + 1, len(seen) - 1)]
            starts[:, j] = below if self.layout_.levels[j] else below + (above - below) / 2
        return starts

    def _run(self, table: Table, models: Models, sweeps: Iterator[None]) -> tuple[Table, Models, int]:
        """Advance a training chain, and return the table, models and sweep count to keep."""
        return table, models, sum(1 for _ in sweeps)

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        gaps = np.isnan(values)
        varies = self.layout_.low < self.layout_.high
        self.seed_ = seed
        self.order_ = [int(j) for j in np.argsort(gaps.sum(axis=0), kind="stable") if varies[j]]
        self.starts_ = self._learn_starts(values)
        self.coding_ = self._learn_coding(values)
        missing = [np.flatnonzero(gap) for gap in gaps.T]
        if self._tracing:
            self.trace_ = np.full((self.n_draws, self.sweeps, len(missing), 3), np.nan)
        chains = in_threads(partial(self._fit_chain, values, missing, needed), range(self.n_draws), values.size)
        self.models_ = [models for _, models, _ in chains]
        self.sweeps_ = max(sweeps for _, _, sweeps in chains)
        steps = (self.sweeps_ + 1) * len(missing)
        shuffled = np.random.default_rng(derive_seed(seed, "steady")).random((self.n_draws, steps)).argsort(axis=0)
        self.steady_uniforms_ = (shuffled + 0.5) / self.n_draws
        draws = [values.copy() for _ in chains]
        for completed, (cells, _, _) in zip(draws, chains, strict=True):
            completed.T[gaps.T] = cells
        return draws

    def _fit_chain(
        self, values: np.ndarray, missing: list[np.ndarray], needed: np.ndarray, draw: int
    ) -> tuple[np.ndarray, Models, int]:
        """The imputed cells alone, column by column, the models and the sweep count."""
        seed = derive_seed(self.seed_, "training", draw)
        rng = np.random.default_rng(seed)
        noise = noise_by_number(np.arange(len(values)), seed)
        table = self._start(values, missing, noise, training=True)
        models: Models = [None] * len(missing)
        seen = np.ascontiguousarray(~np.isnan(values).T)

        def target(j: int) -> Target:
            # Made anew each time, since all columns' row numbers would weigh as much as the table.
            return Target(j, seen[j].nonzero()[0], missing[j], int(self.layout_.levels[j]))

        def refit(j: int) -> ColumnModel:
            model = self._fit_column(table, target(j), models[j], rng)
            models[j] = self._for_new_rows(model)
            return model

        steps = self._sweep(table, missing, noise, refit, self.sweeps)
        if self._tracing:
            steps = _recorded(steps, table, missing, self.trace_[draw])
        table, kept, sweeps = self._run(table, models, steps)

        def fit_once(j: int) -> None:
            own_rng = np.random.default_rng(derive_seed(seed, j))
            kept[j] = self._for_new_rows(self._fit_column(table, target(j), None, own_rng))

        # Complete columns feed no other imputation, so one fit after the chain serves.
        in_threads(fit_once, [j for j in self.order_ if kept[j] is None and needed[j]], values.size)
        cells = np.concatenate([column[rows] for column, rows in zip(table.columns, missing, strict=True)])
        return cells, kept, sweeps

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return self._replay(values, draw, noise_by_content(values, derive_seed(self.seed_, "new", draw)))

    def fill_patients(self, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """The first draw of rows, in which those of one patient share their random numbers."""
        noise = noise_by_number(groups, derive_seed(self.seed_, "patients"))
        return self._finish(values, self._replay(values, 0, noise))

    def _fill_steadily(self, values: np.ndarray, draw: int) -> np.ndarray:
        if self.n_draws == 1 or not self.steady_risks:
            return self.fill(values, draw)
        return self._replay(values, draw, lambda rows, step: np.full(len(rows), self.steady_uniforms_[draw, step]))

    def _replay(self, values: np.ndarray, draw: int, noise: Noise) -> np.ndarray:
        missing = [gap.nonzero()[0] for gap in np.isnan(values).T]
        table = self._start(values, missing, noise, training=False)
        for _ in self._sweep(table, missing, noise, self.models_[draw].__getitem__, self.sweeps_):
            pass
        return np.array(table.columns.T, order="C")

    def _start(self, values: np.ndarray, missing: list[np.ndarray], noise: Noise, training: bool) -> Table:
        started = values.copy(order="F")
        for j, rows in enumerate(missing):
            if len(rows):
                started[rows, j] = self.starts_[(noise(rows, j) * len(self.starts_)).astype(np.intp), j]
        return self._table(started, training)

    def _sweep(
        self, table: Table, missing: list[np.ndarray], noise: Noise, model_of: Callable[[int], ColumnModel], sweeps: int
    ) -> Iterator[None]:
        """Refill each incomplete column in turn, pausing after every sweep."""
        incomplete = [(j, missing[j]) for j in self.order_ if len(missing[j])]
        for sweep in range(1, sweeps + 1):
            for j, rows in incomplete:
                table.write(j, rows, _filled(model_of(j), table, rows, noise(rows, sweep * len(missing) + j)))
            yield


def _filled(model: ColumnModel, table: Table, rows: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    if len(rows) == 1:
        # One patient takes hundreds of these steps, each of microseconds.
        return model.fill(table, rows, uniforms)
    return joined(lambda block: model.fill(table, rows[block], uniforms[block]), len(rows))


def _recorded(sweeps: Iterator[None], table: Table, missing: list[np.ndarray], trace: np.ndarray) -> Iterator[None]:
    before = [column[rows] for column, rows in zip(table.columns, missing, strict=True)]
    for sweep, _ in enumerate(sweeps):
        for j, rows in enumerate(missing):
            if len(rows):
                cells = table.columns[j, rows]
                trace[sweep, j] = (
                    cells.mean(),
                    cells.std(),
                    np.sqrt(np.square(cells - before[j]).mean()),
                )
                before[j] = cells
        yield
