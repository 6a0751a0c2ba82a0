"""What `auto` and `pso-stack` share: a stack of regressors for each column, fitted on held-out predictions."""

from typing import Any, ClassVar

import numpy as np
from sklearn.exceptions import NotFittedError

from gapfit.impute.base import Imputer
from gapfit.impute.simple import typical_values
from gapfit.learn.regressors.base import Regressor
from gapfit.learn.regressors.samples import Samples
from gapfit.learn.regressors.stack import Stack
from gapfit.seeds import derive_seed
from gapfit.threads import in_threads, joined, one_blas_thread


class StackedImputer(Imputer):
    """Predicts each column from a row's observed cells, in one pass. No imputed value feeds another."""

    logarithms: ClassVar[list[bool]]
    """The scales on which the columns are given a joint normal distribution."""
    ridges: ClassVar[list[float]]
    folds: int
    max_rows: int

    def _choose_regressors(self, samples: Samples, seed: int) -> dict[str, Regressor]:
        """The members of every column's stack, by name."""
        raise NotImplementedError

    def inspection(self) -> dict[str, list[dict[str, Any]]]:
        """`weights`: what each learner counts for in each column, which is named by its position in the schema."""
        if not hasattr(self, "stacks_"):
            raise NotFittedError(f"This {type(self).__name__} has chosen nothing yet. Fit it first.")
        weights = [
            {"column": j, "learner": name, "weight": float(weight)}
            for j, stack in enumerate(self.stacks_)
            if stack is not None
            for name, weight in zip(self.learners_, stack.weights, strict=True)
        ]
        return {"weights": weights}

    @property
    def holds_rows(self) -> bool:
        return any(stack.holds_rows for stack in getattr(self, "stacks_", []) if stack is not None)

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        samples = Samples(
            values, self.layout_, self._groups, self.folds, self.max_rows, self.logarithms, self.ridges, seed
        )
        regressors = self._choose_regressors(samples, derive_seed(seed, "regressors"))
        wanted = [j for j in samples.columns if needed[j] or np.isnan(values[:, j]).any()]

        def fit_stack(j: int) -> Stack:
            return Stack.fit([*regressors.values()], samples.of(j), derive_seed(seed, "stack", j))

        stacks = dict(zip(wanted, in_threads(fit_stack, wanted, samples.workload), strict=True))
        self.learners_ = list(regressors)
        self.typical_ = typical_values(values, self.layout_)
        self.normals_ = samples.normals
        self.readers_ = [samples.reader(j) if j in stacks else None for j in range(len(needed))]
        self.stacks_ = [stacks.get(j) for j in range(len(needed))]
        return [self.fill(values, 0)]

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        gaps = np.isnan(values)
        filled = np.where(gaps, self.typical_, values)

        def fill_column(j: int) -> None:
            reader, stack, rows = self.readers_[j], self.stacks_[j], np.flatnonzero(gaps[:, j])
            if reader is not None and stack is not None:
                shares = joined(lambda block: stack.predict(reader.read(self.normals_, values[rows[block]])), len(rows))
                guess = reader.target(self.normals_).decode(shares)
                filled[rows, j] = self.layout_.possible(guess, j) if self.layout_.levels[j] else guess

        with one_blas_thread():
            in_threads(fill_column, np.flatnonzero(gaps.any(axis=0)).tolist(), values.size)
        return filled
