"""What every imputer shares: scikit-learn's interface at the edge, and matrices within."""

import warnings
from collections.abc import Callable
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gapfit.data.archive import write_archive
from gapfit.data.frames import as_frame, as_given, record_columns
from gapfit.data.labels import find_columns
from gapfit.data.limits import check_draws
from gapfit.data.schema import Encoded, Layout, Schema
from gapfit.errors import DataWarning, InputError, listing
from gapfit.registry import MOST_DRAWS, check_settings
from gapfit.seeds import resolve_seed
from gapfit.storable import Storable, require
from gapfit.threads import in_blocks, in_threads, one_blas_thread


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator, Storable):
    """Fitted once on training rows, then replayed on new rows one patient at a time.

    A subclass implements `learn` and `fill` on float matrices.
    """

    summary: ClassVar[str] = "An imputer supplied by the analyst."
    """One line for a reader of the report."""
    complexity: ClassVar[int] = 2
    """0 for a constant per column, 1 for regressions, 2 for anything harder to write down."""
    has_single_form: ClassVar[bool] = False
    """Whether `m=1` is a method of its own, which `+single` then means, rather than the first of the draws."""
    uses_ranking: ClassVar[bool] = False
    """Whether it makes use of `ranking_`."""
    _clips_itself: ClassVar[bool] = False
    """Whether its draws come with the observed cells intact and, under `clip`, with possible values in the gaps."""

    clip: bool = True
    random_state: Any = None
    columns_: list[Any]

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        """Learn from training rows, and return their completed draws. `layout_` and `_groups` are set."""
        raise NotImplementedError

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        """One completed copy of new rows, each depending on that row alone."""
        raise NotImplementedError

    def _fill_steadily(self, values: np.ndarray, draw: int) -> np.ndarray:
        """As `fill`, where only the average over all draws matters, and it should not jump with the inputs."""
        return self.fill(values, draw)

    @property
    def n_draws(self) -> int:
        """How many completed tables it gives."""
        return getattr(self, "m", 1)

    @property
    def holds_rows(self) -> bool:
        """Whether the fitted imputer keeps training patients' rows. One from outside gapfit may, until it denies it."""
        return not type(self).__module__.startswith("gapfit.")

    def fit_matrix(
        self,
        values: np.ndarray,
        layout: Layout,
        seed: int,
        needed: np.ndarray | None = None,
        ranking: np.ndarray | None = None,
        groups: np.ndarray | None = None,
    ) -> list[np.ndarray]:
        """Fit on a matrix with a value in every column, and return its completed draws.

        `needed` marks the columns in which new rows will have gaps, if the caller knows. Models for other
        complete columns are then skipped, which changes no result. `ranking` lists the columns from the most
        important, and `groups` numbers each row's patient, whom no inner split may divide.
        """
        check_settings(self)
        check_draws(self.n_draws, values.size)
        self.layout_ = layout
        if self.uses_ranking:
            self.ranking_ = ranking
        needed = np.ones(values.shape[1], dtype=bool) if needed is None else needed
        self._groups = np.arange(len(values)) if groups is None else groups
        try:
            with one_blas_thread():
                draws = self.learn(values, seed, needed)
            # Each is let go as soon as its finished copy is made.
            return [self._finish(values, draws.pop(0)) for _ in range(len(draws))]
        finally:
            del self._groups

    def fill_matrix(self, values: np.ndarray, draws: int | None = None, steady: bool = False) -> list[np.ndarray]:
        """The completed draws of new rows: all of them, or the first `draws`. `steady` is for pooled risks."""
        count, fill = draws or self.n_draws, self._fill_steadily if steady else self.fill
        check_draws(count, values.size)
        if not np.isnan(values).any():
            return [values.copy() for _ in range(count)]
        return in_threads(lambda draw: self._finish(values, fill(values, draw)), range(count), values.size)

    def _finish(self, values: np.ndarray, filled: np.ndarray) -> np.ndarray:
        if self.clip and not self._clips_itself:
            return gaps_filled(values, filled, self.layout_.possible)
        return np.ascontiguousarray(filled)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from training rows. `y` is ignored: an imputer never sees the outcome."""
        self._fit_table(X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit, and return the training table's first draw."""
        frame, encoded, draws = self._fit_table(X)
        return self._completed(X, frame, encoded, draws[0])

    def fit_draws(self, X: Any) -> list[Any]:
        """Fit, and return the training table's independent draws."""
        frame, encoded, draws = self._fit_table(X)
        return [self._completed(X, frame, encoded, draw) for draw in draws]

    def transform(self, X: Any) -> Any:
        """The first draw of new rows, as the type given, with only the gaps changed."""
        completed = self._fill_table(X, 1)[0]
        output = getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
        if output != "default" and isinstance(completed, pd.DataFrame):
            # set_output relabels the columns by position, so they must stand in training order.
            return completed.iloc[:, find_columns(self.columns_, list(completed.columns))]
        return completed

    def draws(self, X: Any) -> list[Any]:
        """Every draw of new rows."""
        return self._fill_table(X, None)

    def save(self, path: str | PathLike[str], *, store_rows: bool = False) -> None:
        """Write a file for `gapfit.load`. A method that keeps patients' rows needs `store_rows=True`."""
        check_is_fitted(self)
        write_archive(self, path, store_rows)

    def check_loaded(self) -> None:
        require(1 <= self.n_draws <= MOST_DRAWS)
        # An imputer within a model has no schema, and is tried as a part of the whole.
        if hasattr(self, "schema_"):
            rows = self.schema_.layout.trial_rows()
            require(all(draw.shape == rows.shape and np.isfinite(draw).all() for draw in self.fill_matrix(rows)))

    def _readable(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The table as it may inform imputations."""
        return frame

    def _fit_table(self, X: Any) -> tuple[pd.DataFrame, Encoded, list[np.ndarray]]:
        frame = as_frame(X)
        encoded = self._learn_schema(frame)
        self._flag(frame, encoded)
        return frame, encoded, self.fit_matrix(encoded.values, self.schema_.layout, resolve_seed(self.random_state))

    def _learn_schema(self, frame: pd.DataFrame) -> Encoded:
        record_columns(self, frame)
        frame = self._readable(frame)
        schema = Schema.learn(frame)
        if empty := [column.name for column in schema.unused if column.kind == "empty"]:
            raise InputError(
                f"Column {listing(empty)} has no value in the training rows, so there is nothing to impute "
                "it from. Drop it."
            )
        if not schema.columns:
            raise InputError("Every column holds identifiers or free text. Give numbers or categories to impute.")
        encoded = schema.encode(frame)
        constant = np.flatnonzero(schema.layout.low == schema.layout.high)
        once = [schema.names[j] for j in constant if np.count_nonzero(~np.isnan(encoded.values[:, j])) == 1]
        if once and len(frame) > 1:
            _warn(f"Column {listing(once)} has only one value in the training rows; its gaps all get that value.")
        self.schema_ = schema
        return encoded

    def _fill_table(self, X: Any, draws: int | None) -> list[Any]:
        check_is_fitted(self)
        frame = as_frame(X, self.columns_, type(self).__name__)
        encoded = self.schema_.encode(self._readable(frame))
        self._flag(frame, encoded)
        return [self._completed(X, frame, encoded, draw) for draw in self.fill_matrix(encoded.values, draws)]

    def _flag(self, frame: pd.DataFrame, encoded: Encoded) -> None:
        if unknown := self.schema_.unknown_categories(frame, encoded):
            _warn(f"Categories that training never saw are kept, but inform no imputation: {unknown}.")
        blank = np.flatnonzero(np.isnan(encoded.values[:, 0]))
        blank = blank[np.isnan(encoded.values[blank]).all(axis=1)]
        if len(blank) and encoded.values.shape[1] > 1:
            _warn(
                f"Nothing is observed in the row at position {listing(blank.tolist())}; "
                "it is filled from the training distribution alone."
            )
        text = [column.name for column in self.schema_.unused if column.name in frame.columns]
        if unfilled := [name for name in text if frame[name].hasnans]:
            _warn(f"Column {listing(unfilled)} holds identifiers or free text, so its gaps stay empty.")

    def _completed(self, X: Any, frame: pd.DataFrame, encoded: Encoded, filled: np.ndarray) -> Any:
        completed = self.schema_.complete(frame, encoded, filled)
        return as_given(completed, X)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def gaps_filled(values: np.ndarray, filled: np.ndarray, adjust: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """A copy of `values` with `adjust(filled)` in its gaps, made in blocks to spare a large table's memory."""
    completed = np.empty(values.shape)

    def complete(rows: slice) -> None:
        completed[rows] = np.where(np.isnan(values[rows]), adjust(filled[rows]), values[rows])

    in_blocks(complete, len(values))
    return completed


def _warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=4)
