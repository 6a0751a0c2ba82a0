"""How accurately imputers fill one table, judged on observed cells that are hidden for the purpose."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy.sparse.csgraph import connected_components

from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.impute.base import Imputer
from gapfit.impute.narrowing import impute_alone
from gapfit.impute.neighbours import commonest
from gapfit.impute.simple import MeanImputer
from gapfit.metrics.imputation import CellErrors
from gapfit.seeds import derive_seed
from gapfit.stats.scores import mean_of_defined
from gapfit.threads import in_threads

Criterion = Literal["score", "rmse"]

FEWEST_COMPLETE_ROWS = 30
_TOGETHER, _FEWEST_TOGETHER, _STANDARD_ERRORS = 0.5, 5, 4


@dataclass(frozen=True)
class Accuracy:
    """One imputer's errors. A figure is NaN where nothing was hidden, or the mean or mode made no error."""

    errors: list[CellErrors]
    """One for each repeat, as is `baseline`, the errors of the mean or mode."""
    baseline: list[CellErrors]
    variances: np.ndarray
    """Of each number's observed values; NaN for a category or a constant."""

    @property
    def cells(self) -> np.ndarray:
        """How many cells of each column were hidden, over all repeats."""
        return _total(self.errors).cells

    @property
    def column_scores(self) -> np.ndarray:
        """Each column's 1 - error / the error of the mean or mode, over all repeats: 1 is exact, and 0 no better."""
        return _total(self.errors).scores(_total(self.baseline))

    @property
    def score(self) -> float:
        """The mean over columns and repeats."""
        return float(mean_of_defined(self.repeat_scores))

    @property
    def repeat_column_scores(self) -> np.ndarray:
        """Repeats x columns."""
        return np.array([own.scores(baseline) for own, baseline in zip(self.errors, self.baseline, strict=True)])

    @property
    def repeat_scores(self) -> np.ndarray:
        return mean_of_defined(self.repeat_column_scores.T)

    @property
    def repeat_rmse(self) -> np.ndarray:
        """For each repeat, the root mean squared error over the hidden numbers, each in its column's SDs."""
        numbers = ~np.isnan(self.variances)
        squares = np.array([np.sum((own.loss / self.variances)[numbers]) for own in self.errors])
        cells = np.array([own.cells[numbers].sum() for own in self.errors])
        return np.sqrt(squares / np.where(cells > 0, cells, np.nan))

    @property
    def rmse(self) -> float:
        return float(mean_of_defined(self.repeat_rmse))


@dataclass(frozen=True)
class Masking:
    """Each imputer's accuracy on the same hidden cells."""

    accuracy: dict[str, Accuracy]
    rows: int
    complete_rows: bool
    """Whether the complete rows alone were used."""

    def ranking(self, by: Criterion = "score") -> list[dict[str, Any]]:
        """A row for each imputer, the best first. Ties, and `by` where it is undefined, fall to the other figure."""
        rows: list[dict[str, Any]] = [
            {"imputer": name, "score": own.score, "rmse": own.rmse} for name, own in self.accuracy.items()
        ]
        losses = np.nan_to_num([[-row["score"] for row in rows], [row["rmse"] for row in rows]], nan=np.inf)
        return [rows[place] for place in np.lexsort(losses if by == "rmse" else losses[::-1])]

    def repeats(self) -> list[dict[str, Any]]:
        """A row for each imputer and repeat."""
        return [
            {"imputer": name, "repeat": repeat, "score": float(score), "rmse": float(rmse)}
            for name, own in self.accuracy.items()
            for repeat, (score, rmse) in enumerate(zip(own.repeat_scores, own.repeat_rmse, strict=True))
        ]


def mask_and_score(
    imputers: Mapping[str, Imputer],
    values: np.ndarray,
    layout: Layout,
    seed: int,
    *,
    repeats: int = 5,
    rate: float = 0.2,
    complete_rows: bool = False,
    groups: np.ndarray | None = None,
    columns: np.ndarray | None = None,
) -> Masking:
    """Hide `rate` of the observed cells at random, fit a copy of each imputer on the rest, and score it; repeatedly.

    Every column has a value. The draws of a multiple imputer are averaged, or vote, and all guesses are made
    possible values. A patient in `groups` loses a column in all their rows, so that none gives another away.
    With `complete_rows` only those are used, provided that there are 30 and no fewer than the columns.
    `columns` marks those in which cells are hidden, if not all.

    Columns that go missing together are hidden together, since their real gaps get no help from each other.
    Cells hidden by chance say nothing about gaps that depend on the missing value itself.
    """
    if repeats < 1 or not 0 < rate < 1:
        raise InputError(f"Cannot mask {repeats} times at the rate {rate}. Give one or more, and a share such as 0.2.")
    groups = np.arange(len(values)) if groups is None else groups
    complete = ~np.isnan(values).any(axis=1)
    complete_rows = complete_rows and bool(complete.sum() >= max(FEWEST_COMPLETE_ROWS, values.shape[1]))
    if complete_rows:
        values, groups = values[complete], groups[complete]
    patient = np.unique(groups, return_inverse=True)[1]

    def contest(repeat: int) -> list[CellErrors]:
        hidden = _hide(values, patient, rate, derive_seed(seed, "mask", repeat))
        if columns is not None:
            hidden &= columns
        given, own_seed = np.where(hidden, np.nan, values), derive_seed(seed, "imputer", repeat)
        guesses = (
            _best_guess(impute_alone(imputer, given, layout, own_seed, groups=patient), layout)
            for imputer in [MeanImputer(), *imputers.values()]
        )
        return [CellErrors.of(values, hidden, [guess], layout) for guess in guesses]

    errors = [list(own) for own in zip(*in_threads(contest, range(repeats), values.size), strict=True)]
    numbers = (layout.levels == 0) & (np.nanmin(values, axis=0) < np.nanmax(values, axis=0))
    variances = np.where(numbers, np.nanvar(values, axis=0), np.nan)
    accuracy = {name: Accuracy(own, errors[0], variances) for name, own in zip(imputers, errors[1:], strict=True)}
    return Masking(accuracy, len(values), complete_rows)


def _hide(values: np.ndarray, patient: np.ndarray, rate: float, seed: int) -> np.ndarray:
    """Which cells to hide. Each column keeps at least one patient's."""
    observed = ~np.isnan(values)
    rng, patients = np.random.default_rng(seed), patient.max() + 1
    draws = rng.random((patients, values.shape[1]))
    chosen = draws < rate
    for panel in _panels(~observed):
        # A patient borrows a real row's gaps. Rows that lack a seldom missing column count for more.
        gaps = ~observed[:, panel]
        weights = (gaps / gaps.sum(axis=0)).mean(axis=1)
        borrowed = gaps[rng.choice(len(gaps), patients, p=weights)]
        chosen[:, panel] = borrowed & (rng.random((patients, 1)) < rate / (weights @ gaps).max())
    draws = draws[patient]
    return observed & chosen[patient] & (draws < np.max(draws * observed, axis=0))


def _panels(gaps: np.ndarray) -> list[np.ndarray]:
    """Sets of columns in which one's gap makes another's far likelier, as with the tests of one panel."""
    rows, counts = len(gaps), gaps.sum(axis=0)
    both = gaps.T.astype(float) @ gaps
    # How much commoner the second column's gaps are where the first is missing than where it is not.
    lift = both / np.maximum(counts, 1)[:, None] - (counts - both) / np.maximum(rows - counts, 1)[:, None]
    linked = (lift >= _TOGETHER) & (both >= _FEWEST_TOGETHER) & (lift * lift.T * rows > _STANDARD_ERRORS**2)
    labels = connected_components(linked, directed=False)[1]
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def _best_guess(draws: list[np.ndarray], layout: Layout) -> np.ndarray:
    stacked = np.array(draws)
    guess = stacked.mean(axis=0)
    for j in np.flatnonzero(layout.levels):
        guess[:, j] = commonest(stacked[:, :, j].T)
    return layout.possible(guess)


def _total(errors: list[CellErrors]) -> CellErrors:
    return CellErrors(*(np.sum(parts, axis=0) for parts in zip(*(vars(own).values() for own in errors), strict=True)))
