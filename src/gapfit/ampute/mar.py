"""Missing at random: gaps that depend on another column, which stays observed."""

from dataclasses import dataclass

import numpy as np

from gapfit.ampute.base import CAP, Mechanism
from gapfit.ampute.columns import default_driver
from gapfit.ampute.tails import UpperTail, meet_rate
from gapfit.data.schema import Layout
from gapfit.errors import InputError

_ABOVE, _BELOW = 1.8, 0.2


@dataclass
class MAR(Mechanism):
    """Rows above the driver's training median lose a value with probability 1.8 r', the others 0.2 r'.

    The driver is never masked. If it is listed, r' is the rate raised to make up for its cells;
    otherwise r' is the rate. With `exact`, the lower probability is solved so that the rate is met
    despite the cap, ties and gaps. Without it, the rate falls short once 1.8 r' passes the cap.
    """

    summary = "Values are hidden more often where another column, which stays observed, is above its median."
    driven = True

    exact: bool = True

    def _fit(self, values: np.ndarray, layout: Layout) -> None:
        listed = self.columns_
        if self.driver_ is None:
            self.driver_ = default_driver(values, listed)
        self.columns_ = [column for column in listed if column != self.driver_]
        observed = ~np.isnan(values[:, self.columns_])
        if not observed.any():
            raise InputError(
                "The mechanism 'mar' never masks its driver, and no other listed column has a value to hide. "
                "Name another column as the driver, or list more columns."
            )
        maskable = observed.sum() / np.sum(~np.isnan(values[:, listed]))
        raised = self.rate / maskable
        if raised >= CAP:
            raise InputError(
                f"The mechanism 'mar' cannot reach the rate {self.rate:g}: its driver is never masked, so "
                f"the other listed columns would have to lose {raised:.0%}. Keep the rate below "
                f"{CAP * maskable:.3g}, or name a driver that is not among the columns to mask."
            )
        self.tail_ = UpperTail.learn(values[:, self.driver_], 0.5, split_ties=self.exact)
        low, high = _BELOW * raised, min(_ABOVE * raised, CAP)
        if self.exact:
            self.low_, self.high_ = meet_rate(raised, high, self._membership(values), observed)
        else:
            self.low_, self.high_ = np.full(len(self.columns_), low), np.full(len(self.columns_), high)

    def _membership(self, values: np.ndarray) -> np.ndarray:
        return self.tail_.membership(values[:, self.driver_])[:, None]

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return self.low_ + (self.high_ - self.low_) * self._membership(values)
