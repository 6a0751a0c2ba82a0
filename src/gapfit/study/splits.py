"""Drawing a repeat's split, again and again if it must balance some columns."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gapfit.data.schema import Schema
from gapfit.errors import InputError, listing
from gapfit.resample.folds import stratified_folds, stratified_holdout
from gapfit.seeds import derive_seed
from gapfit.stats.balance import balance_p_value
from gapfit.study.cohorts import CohortData
from gapfit.study.spec import Study

TRAINING = -1
"""The fold of a holdout's training rows. Its test rows are fold 0."""


def draw_folds(study: Study, data: CohortData, repeat: int, attempt: int = 0) -> np.ndarray:
    """The fold that tests each row. It depends on the seed and the repeat alone, so conditions are paired."""
    splits = study.splits
    stream = derive_seed(study.seed, "split", repeat, *[attempt] * bool(attempt))
    if splits.method == "kfold":
        return stratified_folds(data.strata, data.groups, splits.folds, stream)
    stream = study.seed + repeat if splits.scikit_learn_seeds and not attempt else stream % 2**32
    return np.where(stratified_holdout(data.strata, data.groups, splits.test_share, stream), 0, TRAINING)


def balanced_attempt(study: Study, data: CohortData, repeat: int) -> int:
    """The first draw in which every column to balance passes its test."""
    if not data.balance:
        return 0
    columns, limit, failed = list(coded_columns(data.predictors[data.balance])), study.splits.balance_p, Counter[str]()
    for attempt in range(study.splits.balance_tries):
        folds = draw_folds(study, data, repeat, attempt)
        uneven = (name for name, values, levels in columns if balance_p_value(values, folds, bool(levels)) <= limit)
        if (first := next(uneven, None)) is None:
            return attempt
        failed[first] += 1
    raise InputError(
        f"None of {study.splits.balance_tries:,} splits of cohort {data.name!r} balanced every named column at "
        f"p > {limit:g}; most often {listing([name for name, _ in failed.most_common(3)])} failed. Name fewer "
        "columns to balance, lower splits.balance_p, or raise splits.balance_tries."
    )


def coded_columns(frame: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, list[str]]]:
    """Each column's name, its values with NaN for gaps, and a category's levels."""
    schema = Schema.learn(frame)
    for column, values in zip(schema.columns, schema.encode(frame).values.T, strict=True):
        yield str(column.name), values, list(map(str, column.levels))
