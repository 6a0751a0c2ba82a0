"""Judging the imputers of a user's table on hidden cells."""

from dataclasses import dataclass, field

import numpy as np

from gapfit.data.frames import as_list
from gapfit.data.schema import Schema
from gapfit.impute.columnwise import ColumnwiseImputer
from gapfit.impute.masking import Masking, mask_and_score
from gapfit.seeds import derive_seed

HIDDEN_SHARE = 0.2
_DRAWS_TO_AVERAGE, _SHORT_CHAIN = 10, 5


@dataclass(eq=False)
class Contest:
    """Imputers, to be judged on hidden cells of the columns that they fill."""

    candidates: dict[str, ColumnwiseImputer]
    groups: np.ndarray
    repeats: int
    seed: int
    every_column: bool
    masking: Masking | None = None
    judged: np.ndarray = field(init=False)

    def hold(self, schema: Schema, values: np.ndarray) -> Masking:
        if self.masking is None:
            imputers = {name: _contestant(each, schema) for name, each in self.candidates.items()}
            left = as_list(self.candidates[self.winner].leave)
            fillable = np.array([name not in left for name in schema.names])
            gappy = fillable & np.isnan(values).any(axis=0)
            self.judged = gappy if gappy.any() and not self.every_column else fillable
            self.masking = mask_and_score(
                imputers,
                values,
                schema.layout,
                derive_seed(self.seed, "masking"),
                repeats=self.repeats,
                rate=HIDDEN_SHARE,
                groups=self.groups,
                columns=self.judged,
            )
        return self.masking

    @property
    def winner(self) -> str:
        return next(iter(self.candidates)) if self.masking is None else self.masking.ranking()[0]["imputer"]


def _contestant(candidate: ColumnwiseImputer, schema: Schema) -> ColumnwiseImputer:
    """A copy for the maskings. A few draws' noise would hide what is known, so many short chains stand for them."""
    imputer = candidate.by_position(schema.names)
    if imputer.m > 1:
        imputer.set_params(m=_DRAWS_TO_AVERAGE)
        for chain in [imputer.method, *imputer.methods.values()]:
            chain.set_params(sweeps=min(chain.sweeps, _SHORT_CHAIN))
    return imputer
