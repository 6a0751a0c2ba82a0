"""Columns that go missing together, as tests that are ordered together do."""

from dataclasses import dataclass

import numpy as np

from gapfit.ampute.mcar import MCAR
from gapfit.registry import Count


@dataclass
class Panel(MCAR):
    """Each row loses each whole panel with probability `rate`, whatever the row holds.

    The listed columns are one panel, unless `size` cuts them into consecutive panels of that many.
    """

    summary = "Columns are hidden together, like a panel of tests that was not ordered."

    size: Count | None = None

    def _draws(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        panel = np.arange(len(self.columns_)) // (self.size or len(self.columns_))
        return rng.random((panel[-1] + 1, rows))[panel].T
