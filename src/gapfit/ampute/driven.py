"""What the mechanisms share whose gaps depend on another column, the driver, which stays observed."""

import numpy as np

from gapfit.ampute.base import CAP, Mechanism
from gapfit.ampute.columns import default_driver
from gapfit.data.schema import Layout
from gapfit.errors import InputError


class Driven(Mechanism):
    """A row's chances lie between `low_` and `high_`, by how far its driver belongs to a tail."""

    driven = True

    low_: np.ndarray
    high_: np.ndarray

    def _membership(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 1 for each row, as one column."""
        raise NotImplementedError

    def _possible_drivers(self, layout: Layout) -> list[int]:
        return self.columns_

    def _spare_driver(self, values: np.ndarray, layout: Layout) -> float:
        """Settle the driver and take it out of `columns_`. Returns the rate at which the rest make up for it."""
        listed, name = self.columns_, type(self).__name__.lower()
        if self.driver_ is None:
            self.driver_ = default_driver(values, self._possible_drivers(layout))
        self.columns_ = [column for column in listed if column != self.driver_]
        maskable = np.sum(~np.isnan(values[:, self.columns_])) / np.sum(~np.isnan(values[:, listed]))
        if not maskable:
            raise InputError(
                f"The mechanism {name!r} never masks its driver, and no other listed column has a value to hide. "
                "Name another column as the driver, or list more columns."
            )
        raised = self.rate / maskable
        if raised >= CAP:
            raise InputError(
                f"The mechanism {name!r} cannot reach the rate {self.rate:g}: its driver is never masked, so "
                f"the other listed columns would have to lose {raised:.0%}. Keep the rate below "
                f"{CAP * maskable:.3g}, or name a driver that is not among the columns to mask."
            )
        return raised

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.low_ + (self.high_ - self.low_) * self._membership(values)
