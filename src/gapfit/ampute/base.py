"""What every mechanism shares: a rate, the columns it masks, and the draw of the mask."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, Self

import numpy as np

from gapfit.ampute.columns import can_drive
from gapfit.data.labels import label_key
from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.registry import check_settings

CAP = 0.95
"""The highest chance of being hidden where that depends on a value, so that no range vanishes whole."""


@dataclass
class Mechanism:
    """Hides a share `rate` of the observed cells in the listed columns, in expectation over training rows.

    A subclass implements `probabilities`, and `_fit` if it has anything to learn.
    """

    summary: ClassVar[str]
    """One line for a reader of the report."""
    driven: ClassVar[bool] = False
    """Whether it uses a driver. The others ignore one."""
    usual_driver: ClassVar[str | None] = None
    """The name of the column that drives it if no other is named, in any case of letters."""
    ceiling: ClassVar[float] = CAP
    """The rate must stay below this."""

    rate: float = 0.3

    def __post_init__(self) -> None:
        if not (isinstance(self.rate, Real) and 0 < self.rate < self.ceiling):
            raise InputError(
                f"The mechanism {type(self).__name__.lower()!r} cannot reach the rate {self.rate!r}. "
                f"Give a share above 0 and below {self.ceiling:g}, such as 0.3 for 30%."
            )
        check_settings(self)

    def fit(
        self,
        values: np.ndarray,
        layout: Layout,
        columns: Sequence[int],
        driver: int | None = None,
        names: Sequence[Hashable] = (),
    ) -> Self:
        """Learn from training rows, with NaN for gaps, how to mask the `columns` at these positions.

        `names` are those of all the columns, among which it looks for its `usual_driver`.
        Afterwards `columns_` lists those that can be hidden, and `driver_` is the driver in use, or None.
        """
        self.columns_ = [int(column) for column in dict.fromkeys(columns)]
        if driver is None:
            usual = (j for j in self.usual_drivers(names) if can_drive(values[:, j]) and not layout.nominal[j])
            driver = next(usual, None)
        self.driver_ = driver if self.driven else None
        if np.isnan(values[:, self.columns_]).all():
            raise InputError("The columns to mask hold no value in the training rows. Name other columns.")
        self._fit(values, layout)
        return self

    def usual_drivers(self, names: Sequence[Hashable]) -> list[int]:
        """Where `usual_driver` stands among `names`."""
        return [j for j, name in enumerate(names) if label_key(name) == self.usual_driver]

    def _fit(self, values: np.ndarray, layout: Layout) -> None:
        """Learn the parameters. `columns_` and `driver_` are set, and may be revised."""

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        """Each row's chance of losing each of `columns_`, which depends on that row alone."""
        raise NotImplementedError

    def mask(self, values: np.ndarray, seed: int) -> np.ndarray:
        """Which cells to hide, in the shape of `values`. Cells that are already missing are never among them.

        Under one seed, the cells hidden at a lower rate are among those hidden at a higher one.
        """
        hidden = np.zeros(values.shape, dtype=bool)
        draws = self._draws(np.random.default_rng(seed), len(values))
        hidden[:, self.columns_] = draws < self.probabilities(values)
        return hidden & ~np.isnan(values)

    def _draws(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        """A uniform number for each row and each of `columns_`."""
        return rng.random((len(self.columns_), rows)).T
