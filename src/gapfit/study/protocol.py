"""What happens to a cell's rows before any learner sees them: split, screen, rank, ampute and encode."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gapfit.ampute import make_mechanism
from gapfit.data.outcome import Binary, Outcome, Timed
from gapfit.data.schema import Layout, Schema
from gapfit.impute import MeanImputer
from gapfit.learn import Training
from gapfit.learn.design import Design
from gapfit.metrics import cox_weights
from gapfit.model.inputs import learn_predictors
from gapfit.model.selection import importance
from gapfit.resample.folds import bootstrap_rows
from gapfit.seeds import derive_seed, resolve_seed
from gapfit.study.cohorts import CohortData
from gapfit.study.memo import OF_CELL, OF_SPLIT
from gapfit.study.sites import split_by_site
from gapfit.study.splits import draw_folds
from gapfit.study.tasks import Task

_CENSORING_RIDGE = 10.0
"""A prior SD of about 0.3 on each standardised coefficient: a few censorings must not give a few rows huge weights."""


@dataclass(frozen=True)
class Matrix:
    """Some columns of all rows, coded as the training rows taught."""

    schema: Schema
    values: np.ndarray
    truth: np.ndarray
    """The values before any was hidden."""
    hidden: np.ndarray


class Protocol:
    """One cell's rows. Whatever is learned here is learned from its training rows."""

    def __init__(self, task: Task, data: CohortData) -> None:
        self.study, self.cell, self.data = task.study, task.cell, data
        OF_SPLIT.enter((task.run, data.family, self.cell.repeat, self.cell.fold, self.cell.kind, self.cell.resample))
        OF_CELL.enter((task.run, task.scope))
        self.train, self.test = OF_SPLIT.once("rows", self._split)
        self.frame = data.predictors if self.cell.with_leaks else data.predictors.drop(columns=data.leaks)
        self.seed = resolve_seed(self.cell.random_state(self.study.seed))

    def _split(self) -> tuple[np.ndarray, np.ndarray]:
        cell, data = self.cell, self.data
        if cell.kind == "site":
            assert data.sites is not None
            return split_by_site(data.sites, data.groups, cell.fold)
        held = draw_folds(self.study, data, cell.repeat, cell.attempt) == cell.fold
        train = np.flatnonzero(~held)
        if cell.resample:
            # Not stratified: the event rate is one of the things that another sample would change.
            seed = derive_seed(self.study.seed, "refit", cell.fold, cell.resample)
            train = train[bootstrap_rows(np.zeros(len(train), dtype=np.int64), data.groups[train], seed)]
        return train, np.flatnonzero(held)

    def training(self, values: np.ndarray, layout: Layout) -> Training:
        """The training rows of a matrix of all rows."""
        outcome = self.data.outcome or Binary(np.zeros(len(values), dtype=bool))
        return Training(values, layout, outcome, self.data.groups).take(self.train)

    def screened(self) -> list[Hashable]:
        """The columns within the limits on gaps, which count only those that the cohort came with."""
        if self.study.screen.missing_limit == 1 and self.study.screen.category_missing_limit is None:
            return self.frame.columns.tolist()
        return self._as_given[0].names

    def importances(self) -> pd.Series:
        """Of the screened columns, from the highest, before any gap is made."""

        def measure() -> pd.Series:
            schema, values = self._as_given
            found = importance(self.training(values, schema.layout), self.study.select.by, self.seed)
            return by_importance(schema.names, found)

        return self._of_split("importances", measure)

    @cached_property
    def _as_given(self) -> tuple[Schema, np.ndarray]:
        def encode() -> tuple[Schema, np.ndarray]:
            schema = learn_predictors(self.frame.iloc[self.train])
            values = schema.encode(self.frame).values
            kept = self.study.selection().screen(values[self.train], schema.layout)
            return schema.take(kept), values.take(kept, axis=1)

        return self._of_split("as given", encode)

    def test_outcome(self) -> Outcome | None:
        """The test rows' outcome, with any censoring weights that depend on the predictors."""
        outcome = None if self.data.scored is None else self.data.scored.take(self.test)
        if not isinstance(outcome, Timed) or self.study.censoring != "cox":
            return outcome
        return self._of_split("weights", lambda: replace(outcome, weights=self._cox_weights(outcome)))

    def _cox_weights(self, outcome: Timed) -> np.ndarray:
        """From the mean-filled predictors as they came, so that every strategy and condition is scored alike."""
        (schema, values), mean = self._as_given, MeanImputer()
        filled = mean.fit_matrix(values[self.train], schema.layout, seed=0)[0]
        covariates = Design.learn(filled, schema.layout).matrix(mean.fill_matrix(values[self.test])[0])[:, 1:]
        return cox_weights(outcome, covariates, _CENSORING_RIDGE, events_first=True)

    @cached_property
    def amputation(self) -> tuple[np.ndarray, np.ndarray]:
        """The values of the columns that lose some, and which are hidden."""
        cell, data = self.cell, self.data
        named = self.frame[list(dict.fromkeys([*data.ampute, *([] if data.driver is None else [data.driver])]))]
        schema = Schema.learn(named.iloc[self.train], skip=())
        values = schema.encode(named).values
        mechanism = make_mechanism(cell.mechanism, rate=cell.rate, **self.study.mechanism.get(cell.mechanism, {}))
        driver = None if data.driver is None else schema.names.index(data.driver)
        mechanism.fit(values[self.train], schema.layout, list(range(len(data.ampute))), driver)
        # Not the rate: a higher one then hides the same cells and more, which pairs the rates too.
        seed = derive_seed(self.study.seed, "mask", cell.repeat, cell.fold, cell.mechanism)
        hidden = mechanism.mask(values, seed)[:, : len(data.ampute)]
        hidden[self.test] &= self.study.ampute_test
        return values[:, : len(data.ampute)], hidden

    def key(self, names: list[Hashable]) -> Hashable:
        """Equal for two outcomes of a family whose matrices of these columns are equal."""
        return tuple(names), tuple(self.data.ampute), self.data.driver, repr(self.data.missing)

    def matrix(self, names: list[Hashable]) -> Matrix:
        return OF_CELL.once(("matrix", self.key(names)), lambda: self._encode(self.frame[names]))

    def _encode(self, given: pd.DataFrame) -> Matrix:
        # Cells are hidden in the frame itself, so that not even a column's range is learned from a hidden value.
        frame, masks = given.copy(deep=False), {}
        if self.cell.rate:
            masks = dict(zip(self.data.ampute, self.amputation[1].T, strict=True))
        for name in masks.keys() & set(frame):
            frame[name] = frame[name].mask(masks[name])
        schema = learn_predictors(frame.iloc[self.train])
        values = schema.encode(frame).values
        truth = schema.encode(given).values if masks else values
        hidden = np.column_stack([masks.get(name, np.zeros(len(frame), dtype=bool)) for name in schema.names])
        layout, coded = schema.layout, np.array([values, truth])
        if self.study.screen.rare_levels:
            layout, coded = _pool_rare_levels(layout, coded, values[self.train], self.study.screen.rare_levels)
        if self.study.scale:
            layout, coded = _scaled(layout, coded)
        return Matrix(replace(schema, layout=layout), coded[0], coded[1], hidden)

    def _of_split(self, name: str, make: Callable[[], Any]) -> Any:
        return OF_SPLIT.once((name, self.cell.cohort, self.cell.with_leaks), make)


def by_importance(names: list[Hashable], values: np.ndarray) -> pd.Series:
    return pd.Series(values, pd.Index(names, dtype=object)).sort_values(ascending=False, kind="stable")


def _pool_rare_levels(layout: Layout, coded: np.ndarray, train: np.ndarray, share: float) -> tuple[Layout, np.ndarray]:
    """Unordered levels are numbered from the commonest, so the rare ones are the last."""
    high = layout.high.copy()
    for j in np.flatnonzero(layout.nominal):
        counts = np.bincount(train[~np.isnan(train[:, j]), j].astype(int))
        high[j] = min(high[j], np.count_nonzero(counts >= share * counts.sum()))
    levels = np.where(layout.nominal, high + 1, layout.levels).astype(np.int64)
    return replace(layout, levels=levels, high=high), np.where(layout.nominal, np.minimum(coded, high), coded)


def _scaled(layout: Layout, coded: np.ndarray) -> tuple[Layout, np.ndarray]:
    span, nominal = layout.high - layout.low, layout.nominal
    unit = np.where(nominal | (span == 0), 1, span)
    scaled = Layout(layout.levels * nominal, nominal, nominal, np.zeros(len(span)), span / unit)
    return scaled, (coded - layout.low) / unit
