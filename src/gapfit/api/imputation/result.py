"""An imputed table, with what was done to it and how far to trust it."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from gapfit.analysis.imputation.accuracy import column_accuracy, method_ranking
from gapfit.analysis.imputation.chains import traces
from gapfit.analysis.imputation.distributions import distributions
from gapfit.api.display import Displayed, Shown
from gapfit.api.folders import Folder, report_folder, write_summary
from gapfit.api.imputation.contest import HIDDEN_SHARE, Contest
from gapfit.api.imputation.files import GivenTable, stacked
from gapfit.api.progress import log
from gapfit.data.labels import blank_codes
from gapfit.data.output import Out
from gapfit.data.schema import Encoded
from gapfit.errors import InputError
from gapfit.impute.columnwise import ColumnwiseImputer
from gapfit.impute.patients import many_rows_repeat
from gapfit.report.imputation import Facts, imputation_drawings, imputation_text, write_imputation_report
from gapfit.report.page import Drawings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

KIND = "imputation"


@dataclass(eq=False, repr=False)
class Imputation(Displayed):
    """What `complete` made."""

    _source: GivenTable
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
        original, schema = self._without_codes(self._source.frame), self._imputer.schema_
        return stacked([original, *(schema.complete(original, self._encoded, each) for each in self._matrices)])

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

    def write(self, out: Out = None) -> None:
        """Save `table` in the format of the name's extension, or print CSV. A file's observed cells stay as typed."""
        (self._source.write if self.m == 1 else self._source.write_long)(self.table, out)

    def write_mask(self, out: Out) -> None:
        """Save `imputed` as ones and zeros."""
        self._source.write_mask(self.imputed, out)

    def report(self, out: Folder = None) -> Path:
        """Write the report with its tables and figures, by default into a new folder; return the folder."""
        with report_folder(out, self._source.name, KIND, self._source.inputs) as folder:
            checks = {
                name: self._tables[name].to_dict("records") for name in ("columns", "accuracy", "ranking", "r_hat")
            }
            write_summary(folder, {"kind": KIND, **vars(self._facts), **checks})
            write_imputation_report(folder, self._facts, self._tables)
        return folder

    def logged(self) -> Self:
        for note in self.notes:
            log.info("Note: %s", note)
        return self

    def __repr__(self) -> str:
        return imputation_text(self._facts, self.columns, self.ranking)

    def _shown(self) -> Shown:
        sentences = [*imputation_text(self._facts, self.columns, None).splitlines(), *self.notes]
        tables = {"Methods": self.ranking, "Columns": self.columns.drop(columns="piled_up")}
        return Shown(sentences, {caption: table for caption, table in tables.items() if table is not None})

    def _drawings(self) -> Drawings:
        # Drawn only when asked for, since the accuracy takes further fits.
        drawn = {"distributions": self._filled.any(), "accuracy": self._contest, "traces": len(self.r_hat)}
        return {name: partial(self._draw, name) if shown else None for name, shown in drawn.items()}

    def _draw(self, name: str) -> "Figure":
        if (draw := imputation_drawings(self._tables)[name]) is None:
            raise InputError("Too few cells could be hidden to judge any column. See the table `accuracy` instead.")
        return draw()

    @cached_property
    def _tables(self) -> dict[str, pd.DataFrame]:
        shares = distributions(self._encoded.values, self._matrices, self._filled, self._imputer.schema_)
        tables = {"columns": self.columns, "accuracy": self.accuracy, "ranking": self.ranking}
        tables |= {"distributions": shares, "traces": self._traces[0], "r_hat": self.r_hat}
        return {name: pd.DataFrame() if table is None else table for name, table in tables.items()}

    @cached_property
    def _filled(self) -> np.ndarray:
        return np.isnan(self._encoded.values) & ~self._encoded.unreadable

    @cached_property
    def _traces(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        # A saved imputer's chains ran on other rows.
        fitted_here = np.logical_and(self._filled.any(axis=0), self._contest is not None)
        return traces(self._imputer, fitted_here, self._contest is not None and many_rows_repeat(self._contest.groups))

    @property
    def _facts(self) -> Facts:
        repeats = self._contest.repeats if self._contest else 0
        seed = self._imputer.random_state
        return Facts(
            self._source.name, len(self._source.frame), self.method, self.m, seed, repeats, HIDDEN_SHARE, self.notes
        )

    def _without_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        return blank_codes(frame, self._imputer.missing or {})
