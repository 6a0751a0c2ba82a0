"""An imputed table, with what was done to it and how far to trust it."""

import os
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from gapfit.analysis.imputation.accuracy import column_accuracy, method_ranking
from gapfit.analysis.imputation.chains import traces
from gapfit.analysis.imputation.distributions import distributions
from gapfit.api.imputation_files import Source, stacked
from gapfit.api.progress import log
from gapfit.api.results import write_summary
from gapfit.data.frames import as_list
from gapfit.data.labels import blank_codes
from gapfit.data.schema import Encoded, Schema
from gapfit.errors import InputError
from gapfit.impute.columnwise import ColumnwiseImputer
from gapfit.impute.masking import Masking, mask_and_score
from gapfit.report.imputation import Facts, imputation_text, write_imputation_report
from gapfit.seeds import derive_seed
from gapfit.study.folder import free_folder, locked, obstacle, refuse_overwriting

KIND = "imputation"

_HIDDEN_SHARE = 0.2
_DRAWS_TO_AVERAGE, _SHORT_CHAIN = 10, 5


@dataclass(eq=False)
class Contest:
    """Imputers, to be judged on hidden cells of the columns that they fill."""

    candidates: dict[str, ColumnwiseImputer]
    groups: np.ndarray
    repeats: int
    seed: int
    every_column: bool
    masking: Masking | None = None
    judged: np.ndarray = field(init=False)

    def hold(self, schema: Schema, values: np.ndarray) -> Masking:
        if self.masking is None:
            imputers = {name: _contestant(each, schema) for name, each in self.candidates.items()}
            left = as_list(self.candidates[self.winner].leave)
            fillable = np.array([name not in left for name in schema.names])
            gappy = fillable & np.isnan(values).any(axis=0)
            self.judged = gappy if gappy.any() and not self.every_column else fillable
            self.masking = mask_and_score(
                imputers,
                values,
                schema.layout,
                derive_seed(self.seed, "masking"),
                repeats=self.repeats,
                rate=_HIDDEN_SHARE,
                groups=self.groups,
                columns=self.judged,
            )
        return self.masking

    @property
    def winner(self) -> str:
        return next(iter(self.candidates)) if self.masking is None else self.masking.ranking()[0]["imputer"]


def _contestant(candidate: ColumnwiseImputer, schema: Schema) -> ColumnwiseImputer:
    """A copy for the maskings. A few draws' noise would hide what is known, so many short chains stand for them."""
    imputer = candidate.by_position(schema.names)
    if imputer.m > 1:
        imputer.set_params(m=_DRAWS_TO_AVERAGE)
        for chain in [imputer.method, *imputer.methods.values()]:
            chain.set_params(sweeps=min(chain.sweeps, _SHORT_CHAIN))
    return imputer


@dataclass(eq=False, repr=False)
class Imputation:
    """What `complete` made."""

    _source: Source
    _imputer: ColumnwiseImputer
    _encoded: Encoded
    _matrices: list[np.ndarray]
    _reusable: bool
    method: str
    methods: dict[Hashable, str]
    """The columns that had a method of their own."""
    passed: dict[Hashable, str]
    """Why each column that took no part was passed through."""
    _contest: Contest | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def m(self) -> int:
        return len(self._matrices)

    @cached_property
    def draws(self) -> list[pd.DataFrame]:
        """The `m` completed tables, each as given but for its gaps."""
        return [self._imputer.schema_.complete(self._source.frame, self._encoded, each) for each in self._matrices]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The completed table or, if there are several, the long format: the original as `.imp` 0, and then each."""
        if self.m == 1:
            return self.draws[0]
        return stacked([self._without_codes(each) for each in [self._source.frame, *self.draws]])

    @cached_property
    def imputed(self) -> pd.DataFrame:
        """True for each cell that was filled."""
        frame = self._source.frame
        mask = np.zeros(frame.shape, dtype=bool)
        mask[:, self._encoded.positions] = self._filled
        return pd.DataFrame(mask, frame.index, frame.columns)

    @property
    def imputer(self) -> ColumnwiseImputer:
        """The fitted imputer, with `transform` and `save`."""
        if not self._reusable:
            raise InputError("Only this table's gaps were modelled. For new rows, run it again with reusable=True.")
        return self._imputer

    @cached_property
    def columns(self) -> pd.DataFrame:
        """A row for each column: how many cells were `filled` and by what `method`, and the gaps that are `left`.

        `piled_up` is how much commoner the two bounds are among a number's imputed values than among the observed.
        """
        frame, precision, values = self._source.frame, self._imputer.precision_, self._encoded.values
        table = pd.DataFrame({"column": frame.columns, "filled": self.imputed.sum().to_numpy()})
        table["left"] = (self._without_codes(frame).isna() & ~self.imputed).sum().to_numpy()
        table["method"] = [None if name in self.passed else self.methods.get(name, self.method) for name in frame]
        table["passed_through"], piled = [self.passed.get(name) for name in frame], np.full(len(table), np.nan)
        for j in np.flatnonzero(self._filled.any(axis=0) & (self._imputer.layout_.levels == 0)):
            ends, seen = (precision.low[j], precision.high[j]), values[~np.isnan(values[:, j]), j]
            imputed = np.isin([each[self._filled[:, j], j] for each in self._matrices], ends).mean()
            piled[self._encoded.positions[j]] = imputed - np.isin(seen, ends).sum() / max(len(seen), 1)
        return table.assign(piled_up=piled)

    @cached_property
    def accuracy(self) -> pd.DataFrame | None:
        """Each filled column's error on hidden cells. It fits again for each masking; None with a saved imputer."""
        if self._contest is None:
            return None
        masking = self._contest.hold(self._imputer.schema_, self._encoded.values)
        return column_accuracy(masking.accuracy[self.method], self._imputer.schema_, self._contest.judged)

    @property
    def ranking(self) -> pd.DataFrame | None:
        """The methods from the most accurate, if there were several."""
        contest = self._contest
        return method_ranking(contest.masking) if contest and contest.masking and len(contest.candidates) > 1 else None

    @property
    def r_hat(self) -> pd.DataFrame:
        """For each column that chains filled, how far they are from having settled."""
        return self._traces[1]

    def csv(self) -> str:
        """`table` as text, with a file's observed cells as they were typed."""
        return self._source.text(self._spelled())

    def write(self, path: str | os.PathLike[str]) -> None:
        """Save `table`, with a file's observed cells as they were typed. The input is never overwritten."""
        self._source.write(self._spelled(), path)

    def write_mask(self, path: str | os.PathLike[str]) -> None:
        """Save `imputed` as ones and zeros."""
        self._source.write(self.imputed.astype(int), path)

    def report(self, out: str | os.PathLike[str] | None = None) -> Path:
        """Write the report with its tables and figures, by default into a new folder; return the folder."""
        folder = free_folder(f"{self._source.name}-imputation", None, KIND) if out is None else Path(out)
        refuse_overwriting(folder, self._source.inputs)
        with locked(folder, lambda: obstacle(folder, None, KIND)):
            by_sweep, r_hat = self._traces
            checks = {"columns": self.columns, "accuracy": self.accuracy, "ranking": self.ranking, "r_hat": r_hat}
            tables = {name: pd.DataFrame() if table is None else table for name, table in checks.items()}
            summary: dict[str, Any] = {name: table.to_dict("records") for name, table in tables.items()}
            shares = distributions(self._encoded.values, self._matrices, self._filled, self._imputer.schema_)
            write_summary(folder, {"kind": KIND, **vars(self._facts), **summary})
            write_imputation_report(folder, self._facts, tables | {"traces": by_sweep, "distributions": shares})
        return folder

    def logged(self) -> Self:
        for note in self.notes:
            log.info("Note: %s", note)
        return self

    def __repr__(self) -> str:
        return imputation_text(self._facts, self.columns, self.ranking)

    @cached_property
    def _filled(self) -> np.ndarray:
        return np.isnan(self._encoded.values) & ~self._encoded.unreadable

    @cached_property
    def _traces(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        # A saved imputer's chains ran on other rows.
        return traces(self._imputer, self._filled.any(axis=0) & (self._contest is not None))

    @property
    def _facts(self) -> Facts:
        repeats = self._contest.repeats if self._contest else 0
        seed = self._imputer.random_state
        return Facts(
            self._source.name, len(self._source.frame), self.method, self.m, seed, repeats, _HIDDEN_SHARE, self.notes
        )

    def _without_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        return blank_codes(frame, {name: as_list(codes) for name, codes in (self._imputer.missing or {}).items()})

    def _spelled(self) -> pd.DataFrame:
        if self.m == 1:
            return self._source.respelled(self.table, self.imputed)
        return self._source.respelled_long(self.table)
