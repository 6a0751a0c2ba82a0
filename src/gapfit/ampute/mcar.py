"""Missing completely at random."""

import numpy as np

from gapfit.ampute.base import Mechanism


class MCAR(Mechanism):
    """Every cell is hidden with probability `rate`, whatever the row holds."""

    summary = "Each value is hidden by chance alone."
    ceiling = 1.0

    def probabilities(self, values: np.ndarray) -> np.ndarray:
        return np.full((len(values), len(self.columns_)), float(self.rate))
