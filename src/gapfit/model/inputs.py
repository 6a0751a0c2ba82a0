"""From predictors to a learner's inputs, the same way in a study and at the bedside."""

import numpy as np
import pandas as pd
from sklearn.base import clone

from gapfit.data.schema import Layout, Schema
from gapfit.errors import InputError
from gapfit.impute import Imputer
from gapfit.learn import Training
from gapfit.model.ensemble import Imputed, Trainer
from gapfit.seeds import derive_seed, resolve_seed


def learn_predictors(frame: pd.DataFrame) -> Schema:
    """The schema of the columns that can predict: no identifiers, free text, dates or empty columns."""
    schema = Schema.learn(frame, skip=("text", "empty", "date"))
    if not schema.columns:
        raise InputError("No column can be a predictor: all are empty, dates or text. Give numbers or categories.")
    return schema


def impute_training(
    template: Imputer | None,
    training: Training,
    seed: int,
    needed: np.ndarray | None = None,
    trace: bool = False,
    ranking: np.ndarray | None = None,
) -> tuple[Imputer | None, Trainer]:
    """Fit a copy of the imputer, which never sees the outcome, and make ready to train on its draws."""
    if template is None:
        return None, Trainer(training, [training.values], seed)
    imputer = clone(template)
    if trace and hasattr(imputer, "traced"):
        imputer.traced()
    own_seed = derive_seed(seed, "imputer") if imputer.random_state is None else resolve_seed(imputer.random_state)
    draws = imputer.fit_matrix(training.values, training.layout, own_seed, needed, ranking, training.groups)
    return imputer, Trainer(training, draws, seed)


def impute_new(imputer: Imputer | None, values: np.ndarray, layout: Layout, single: bool) -> Imputed:
    """Hold new rows within the training range, so that no risk is an extrapolation, and fill their gaps.

    `single` says that only the first draw will be used.
    """
    inside = np.minimum(np.maximum(values, layout.low), layout.high)
    draws = imputer.fill_matrix(inside, 1 if single else None, steady=not single) if imputer else [inside]
    return Imputed(inside, draws, layout.nominal)
