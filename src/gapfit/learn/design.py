"""The design matrix of a regression: an intercept, standardised numbers and dummies."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gapfit.data.schema import Layout
from gapfit.kernels.coding import code_rows, write_design
from gapfit.kernels.gaps import observed_moments
from gapfit.kernels.linear import linear_scores
from gapfit.storable import Storable

_MOST_DUMMIES = 30
_NO_GRAM = np.empty((0, 0))


@dataclass(frozen=True)
class Design(Storable):
    """How a matrix's columns become design columns.

    Numbers have unit SD. A flag or dummy is centred and doubled, which gives a balanced one unit SD too;
    dividing by its own SD would lift the penalty from a level seen twice. A category's commonest level is its
    reference, unless it has over 31: then the 30 commonest have dummies and the rest are the reference.
    """

    starts: list[int]
    """Column j has the design columns starts[j] to starts[j + 1] - 1."""
    terms: np.ndarray
    """Each design column's level (-1 for a number), centre and multiplier."""

    @classmethod
    def learn(cls, values: np.ndarray, layout: Layout, standardise: bool = True) -> "Design":
        starts, terms = [1], [(-1.0, 0.0, 1.0)]
        facts = layout.nominal, layout.levels, *observed_moments(values)
        described = zip(*(each.tolist() for each in facts), strict=True)
        for j, (nominal, levels, centre, spread) in enumerate(described):
            if nominal:
                seen = values[:, j][~np.isnan(values[:, j])]
                shares = (np.bincount(seen.astype(np.intp), minlength=levels) / len(seen)).tolist()
                coded = range(1, levels) if levels <= _MOST_DUMMIES + 1 else range(_MOST_DUMMIES)
                terms += [(level, shares[level], 2.0) for level in coded]
            elif spread:
                terms.append((-1.0, centre, 2.0 if levels == 2 else 1 / spread))
            starts.append(len(terms))
        coding = np.array(terms, dtype=float)
        if not standardise:
            coding[:, 2] = 1.0
        return cls(starts, coding)

    @property
    def blocks(self) -> list[np.ndarray]:
        """Each column's design columns; none for a constant."""
        return [np.arange(start, stop) for start, stop in pairwise(self.starts)]

    def matrix(self, values: np.ndarray) -> np.ndarray:
        """The design matrix of complete rows."""
        design = np.zeros((len(values), len(self.terms)))
        code_rows(np.require(values, float, ["C", "W"]), np.array(self.starts, dtype=np.int64), self.terms, design)
        return design

    def write(
        self, design: np.ndarray, j: int, rows: np.ndarray, values: np.ndarray, gram: np.ndarray | None = None
    ) -> None:
        """Replace column j's `rows` in a design matrix, and keep its Gram matrix true."""
        gram = _NO_GRAM if gram is None else gram
        write_design(design, gram, rows, values, self.terms, self.starts[j], self.starts[j + 1])


def scores(design: np.ndarray, rows: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """design[rows] @ coefficients, with each row's result independent of the others to the last bit."""
    return linear_scores(design, rows, coefficients[None])
