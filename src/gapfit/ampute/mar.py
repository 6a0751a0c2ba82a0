"""Missing at random: gaps that depend on another column, which stays observed."""

from dataclasses import dataclass

import numpy as np

from gapfit.ampute.base import CAP
from gapfit.ampute.driven import Driven
from gapfit.ampute.tails import UpperTail, meet_rate
from gapfit.data.schema import Layout

_ABOVE, _BELOW = 1.8, 0.2


@dataclass
class MAR(Driven):
    """Rows above the driver's training median lose a value with probability 1.8 r', the others 0.2 r'.

    The driver is never masked. If it is listed, r' is the rate raised to make up for its cells;
    otherwise r' is the rate. With `exact`, the lower probability is solved so that the rate is met
    despite the cap, ties and gaps. Without it, the rate falls short once 1.8 r' passes the cap.
    """

    summary = "Values are hidden more often where another column, which stays observed, is above its median."

    exact: bool = True

    def _fit(self, values: np.ndarray, layout: Layout) -> None:
        raised = self._spare_driver(values, layout)
        self.tail_ = UpperTail.learn(values[:, self.driver_], 0.5, split_ties=self.exact)
        low, high = _BELOW * raised, min(_ABOVE * raised, CAP)
        if self.exact:
            observed = ~np.isnan(values[:, self.columns_])
            self.low_, self.high_ = meet_rate(raised, high, self._membership(values), observed)
        else:
            self.low_, self.high_ = np.full(len(self.columns_), low), np.full(len(self.columns_), high)

    def _membership(self, values: np.ndarray) -> np.ndarray:
        return self.tail_.membership(values[:, self.driver_])[:, None]
