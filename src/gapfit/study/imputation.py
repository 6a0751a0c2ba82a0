"""One imputation of a cell's rows, made once for every learner, arm and outcome that can use it."""

from dataclasses import dataclass, replace
from functools import cached_property
from time import thread_time
from typing import Any

import numpy as np
import pandas as pd

from gapfit.impute import Imputer, MeanImputer, MedianImputer
from gapfit.impute.narrowing import impute_alone
from gapfit.model.ensemble import Imputed
from gapfit.model.inputs import impute_new, impute_training
from gapfit.model.selection import importance
from gapfit.seeds import derive_seed
from gapfit.study.memo import OF_CELL
from gapfit.study.protocol import Matrix, Protocol, by_importance


@dataclass
class Imputation:
    """The completed draws of the training rows, and what completes the test rows."""

    matrix: Matrix
    protocol: Protocol
    imputer: Imputer | None
    train: Imputed
    train_seconds: float

    @classmethod
    def fit(
        cls, protocol: Protocol, matrix: Matrix, template: Imputer | None, ranking: Any, trace: bool = False
    ) -> "Imputation":
        layout, start = matrix.schema.layout, thread_time()
        training = protocol.training(matrix.values, layout)
        needed = np.isnan(matrix.values[protocol.test]).any(axis=0) & (protocol.study.impute_test == "replay")
        needed |= protocol.cell.kind == "stress"
        imputer, trainer = impute_training(template, training, protocol.seed, needed, trace, ranking)
        train = Imputed(training.values, trainer.draws, layout.nominal)
        return cls(matrix, protocol, imputer, train, thread_time() - start)

    def test(self, single: bool) -> tuple[Imputed, float]:
        """The test rows' draws, and the seconds that they took. `single` says that only the first will be used."""
        from_itself = self.protocol.study.impute_test == "self" and self.imputer is not None
        if (key := single and not from_itself) not in self._tests:
            start, values = thread_time(), self.matrix.values[self.protocol.test]
            found = impute_new(None if from_itself else self.imputer, values, self.matrix.schema.layout, single)
            self._tests[key] = self._from_itself(found) if from_itself else found, thread_time() - start
        return self._tests[key]

    @cached_property
    def _tests(self) -> dict[bool, tuple[Imputed, float]]:
        return {}

    def _from_itself(self, test: Imputed) -> Imputed:
        """Fit the method again on the test rows. A column that they lack wholly takes the training median."""
        layout, median = self.matrix.schema.layout, MedianImputer()
        median.fit_matrix(self.train.values, layout, seed=0)
        values = np.where(np.isnan(test.values).all(axis=0), median.fill_matrix(test.values)[0], test.values)
        # An imputer that chose among others keeps the choice that it made on the training rows.
        again: Any = getattr(self.imputer, "chosen_", self.imputer)
        seed = derive_seed(self.protocol.seed, "test rows")
        groups, ranking = self.protocol.data.groups[self.protocol.test], getattr(self.imputer, "ranking_", None)
        return Imputed(test.values, impute_alone(again, values, layout, seed, ranking, groups), test.nominal)

    def importances(self, protocol: Protocol) -> pd.Series:
        """On the first completed table of the training rows. Outcomes share an imputation, so `protocol` says whose."""

        def measure() -> pd.Series:
            schema = self.matrix.schema
            filled = replace(protocol.training(self.matrix.values, schema.layout), values=self.train.draws[0])
            return by_importance(schema.names, importance(filled, protocol.study.select.by, protocol.seed))

        return OF_CELL.once(("importances", protocol.cell.cohort, id(self)), measure)

    @cached_property
    def means(self) -> np.ndarray:
        """All rows under the training mean and mode, which imputation accuracy is scaled against."""
        mean = MeanImputer(clip=getattr(self.imputer, "clip", True))
        mean.fit_matrix(self.train.values, self.matrix.schema.layout, seed=0)
        return mean.fill_matrix(self.matrix.values)[0]
