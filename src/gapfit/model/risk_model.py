"""The model that scores one new patient with gaps."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gapfit.data.archive import write_archive
from gapfit.data.frames import as_frame, as_list, record_columns
from gapfit.data.labels import blank_codes, find_columns, resolve_column
from gapfit.data.schema import Encoded
from gapfit.data.time_to_event import TimeToEvent
from gapfit.errors import DataWarning, InputError, listing
from gapfit.learn import Training, parse_learner
from gapfit.model.arguments import read_groups, read_y
from gapfit.model.ensemble import Imputed
from gapfit.model.inputs import impute_new, impute_training, learn_predictors
from gapfit.model.method import Method, PoolBy, Search
from gapfit.model.plausibility import Faults, Limits, find_faults, review
from gapfit.model.sampler import Sampler
from gapfit.model.selection import Selection
from gapfit.model.strategy import parse_strategy
from gapfit.model.summary import Summary, Tally
from gapfit.model.target import Recorded
from gapfit.registry import build
from gapfit.resample.search import Tuning
from gapfit.seeds import resolve_seed
from gapfit.storable import Storable, require

_BLOCK_ROWS = 20_000


@dataclass(frozen=True)
class Patients:
    """New rows as a model reads them."""

    frame: pd.DataFrame
    id_columns: list[Hashable]
    encoded: Encoded
    faults: Faults
    notes: list[str]

    @property
    def withheld(self) -> np.ndarray:
        return self.faults.withheld

    def table(self, risks: np.ndarray) -> pd.DataFrame:
        """The ID columns, `risk` and `note`."""
        result = pd.DataFrame({"risk": risks, "note": self.notes}, index=self.frame.index)
        for place, name in enumerate(self.id_columns):
            result.insert(place, name, self.frame[name].array, allow_duplicates=True)
        return result


class RiskModel(ClassifierMixin, BaseEstimator, Storable):
    """A missing-data strategy and a learner, fitted together on training rows.

    Parameters
    ----------
    strategy : a name such as "mice" or "mean+indicator", or any scikit-learn imputer
    learner : a name such as "xgboost", or any scikit-learn classifier; by default "logistic" or, in time, "cox"
    event : the labels that count as the event; needed unless they are 0/1, yes/no or true/false
    missing : each column's codes for "missing", such as {"chol": [0]}; applied to new patients too
    id_columns : columns that are no predictors, and that `assess` carries through
    tune : True to choose the learner's main settings by inner cross-validation, or the grid to search
    tune_by : the metric that tuning optimises
    tune_folds, tune_repeats : the inner cross-validation
    tune_length : how many settings to try, if not all
    calibration : "platt" or "isotonic", learned from inner held-out risks
    pool_by : "mean" or "median", of the risks from several draws
    select : which predictors to keep, such as {"missing_limit": 0.5, "features": 20, "by": "gain"}
    """

    columns_: list[Any]
    horizon_: float | None = None
    """The time by which the risk counts the event; None for a yes/no outcome."""
    recorded_: Recorded | None = None
    summary_: Summary | None = None
    sampler_: Sampler | None = None
    recalibrated_on_: tuple[Tally, ...] = ()
    tune_folds: int = 3
    tune_repeats: int = 1
    tune_length: int | None = None
    pool_by: PoolBy = "mean"
    select: Mapping[str, Any] | None = None

    def __init__(
        self,
        strategy: Any = "mice",
        learner: Any = None,
        *,
        event: Any = None,
        missing: Mapping[Any, Any] | None = None,
        id_columns: Sequence[Hashable] | None = None,
        tune: Search = False,
        tune_by: str = "brier",
        tune_folds: int = 3,
        tune_repeats: int = 1,
        tune_length: int | None = None,
        calibration: str | None = None,
        pool_by: PoolBy = "mean",
        select: Mapping[str, Any] | None = None,
        random_state: Any = None,
    ) -> None:
        self.strategy = strategy
        self.learner = learner
        self.event = event
        self.missing = missing
        self.id_columns = id_columns
        self.tune = tune
        self.tune_by = tune_by
        self.tune_folds = tune_folds
        self.tune_repeats = tune_repeats
        self.tune_length = tune_length
        self.calibration = calibration
        self.pool_by = pool_by
        self.select = select
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn everything from these rows. `groups` names each row's patient, whom no inner split divides.

        `y` is a label for each row, or a `TimeToEvent`.
        """
        plain = "cox" if isinstance(y, TimeToEvent) else "logistic"
        learner = parse_learner(plain if self.learner is None else self.learner)
        tuning = Tuning(self.tune_by, self.tune_folds, self.tune_repeats, self.tune_length)
        method = Method(parse_strategy(self.strategy), learner, self.tune, tuning, self.calibration, self.pool_by)
        selection = build({"select": Selection}, "option", "select", self.select or {})
        frame = as_frame(X)
        record_columns(self, frame)
        for name in self.missing or {}:
            resolve_column(name, self.columns_, "a column with missing codes")
        given = read_y(y, frame, self.event)
        outcome, patients = given.outcome, read_groups(groups, frame)
        method.check_outcome(type(outcome))

        frame = self._without_codes(frame).drop(columns=self._ids_in(frame))
        schema = learn_predictors(frame)
        if schema.unused:
            names = listing(column.name for column in schema.unused)
            warnings.warn(f"Column {names} is empty, a date or free text, so is no predictor.", DataWarning, 2)
        training = Training(schema.encode(frame).values, schema.layout, outcome, patients)
        template, seed = method.strategy.imputer, resolve_seed(self.random_state)
        columns, ranking = selection.choose(training, seed, template is not None and template.uses_ranking)
        schema, training = schema.take(columns), training.take_columns(columns)
        # Before the draws are made, so that a large table's peak memory is not the sum of both.
        summary = Summary.learn(training.values, schema.layout)
        sampler = Sampler.learn(training.values, schema.layout, summary)
        imputer, trainer = impute_training(template, training, seed, ranking=ranking)
        self.ensemble_ = trainer.fit(method)
        self.schema_, self.imputer_, self.limits_ = schema, imputer, Limits.learn(training.values, schema)
        self.summary_, self.sampler_, self.recalibrated_on_ = summary, sampler, ()
        self.recorded_ = Recorded.learn(given.labels, outcome)
        self.target_, self.horizon_ = given.target, given.horizon
        self.event_index_, self.classes_ = given.event_index, given.classes
        return self

    def assess(self, X: Any) -> pd.DataFrame:
        """Each patient's `risk` and `note`, after any ID columns.

        The risk is withheld, with the reason in the note, for a row with nothing observed, an unknown
        category, text in place of a number, or a value whose unit is probably wrong.
        """
        patients = self.read_patients(X)
        return patients.table(self.risks_of(patients))

    def read_patients(self, X: Any) -> Patients:
        """Code new rows, and find those whose risk must be withheld."""
        frame = self._new_frame(X)
        encoded = self.schema_.encode(frame)
        faults = find_faults(encoded, self.schema_, self.limits_, self.ensemble_.complete_only)
        if shifted := self.limits_.shifted(encoded.values):
            names = listing(self.schema_.names[j] for j in shifted)
            warnings.warn(
                f"Column {names} as a whole lies far from the training data. Check its unit before using any of "
                "these risks: values in a wrong unit that happen to look plausible are not withheld.",
                DataWarning,
                3,
            )
        notes = review(frame, encoded, self.schema_, self.limits_, faults)
        return Patients(frame, self._ids_in(frame), encoded, faults, notes)

    def risks_of(self, patients: Patients) -> np.ndarray:
        """Their risks, with NaN for those withheld."""
        risks, scored = np.full(len(patients.frame), np.nan), ~patients.withheld
        risks[scored] = self._risks(patients.encoded.values[scored])
        return risks

    def impute(self, values: np.ndarray) -> Imputed:
        """Coded rows as they reach the learners."""
        return impute_new(self.imputer_, values, self.schema_.layout, self.ensemble_.pooling == "single")

    def training_summaries(self) -> tuple[Summary, Sampler]:
        """The predictors' distributions in training, one by one and jointly."""
        check_is_fitted(self)
        if self.summary_ is None or self.sampler_ is None:
            raise InputError(
                "This model's file holds no summary of its training data, which explanations, the shift table and "
                "recalibration need. Refit it with `gapfit fit` or `gapfit compare`; until then it still predicts."
            )
        return self.summary_, self.sampler_

    def predict_risk(self, X: Any) -> np.ndarray:
        """Every row's risk, with numbers held to the training range and unknown categories taken as gaps.

        For real patients prefer `assess`, which withholds a risk that the model has no ground for.
        """
        frame = self._new_frame(X)
        encoded = self.schema_.encode(frame)
        if unknown := self.schema_.unknown_categories(frame, encoded):
            warnings.warn(f"Categories that training never saw are taken as gaps: {unknown}.", DataWarning, 2)
        return self._risks(encoded.values)

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each of `classes_`."""
        risks = self.predict_risk(X)
        return np.column_stack([1 - risks, risks] if self.event_index_ else [risks, 1 - risks])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class. A clinical decision rarely has its threshold at one half: prefer the risk."""
        probabilities = self.predict_proba(X)
        if np.isnan(probabilities).any():
            raise InputError("A complete-case model cannot class rows with gaps. Use `assess` to see which.")
        return self.classes_[probabilities.argmax(axis=1)]

    @property
    def holds_rows(self) -> bool:
        """Whether the fitted model keeps training patients' rows."""
        return any(part.holds_rows for part in [self.imputer_, *self.ensemble_.members] if part is not None)

    def save(self, path: str | PathLike[str], *, store_rows: bool = False) -> None:
        """Write one file for `gapfit.load`. A method that keeps patients' rows needs `store_rows=True`."""
        check_is_fitted(self)
        write_archive(self, path, store_rows)

    def check_loaded(self) -> None:
        rows = self.schema_.layout.trial_rows()
        require(all(bounds.shape == rows[0].shape for bounds in vars(self.limits_).values()))
        rows = rows[~np.isnan(rows).any(axis=1)] if self.ensemble_.complete_only else rows
        risks = self._risks(rows)
        require(((risks >= 0) & (risks <= 1)).all())

    def _risks(self, values: np.ndarray) -> np.ndarray:
        # In blocks, or every draw of a large table would be held at once.
        blocks = np.split(values, range(_BLOCK_ROWS, len(values), _BLOCK_ROWS))
        return np.concatenate([self.ensemble_.predict_risk(self.impute(block)) for block in blocks])

    def _new_frame(self, X: Any) -> pd.DataFrame:
        check_is_fitted(self)
        return self._without_codes(as_frame(X, self.columns_, type(self).__name__))

    def _without_codes(self, frame: pd.DataFrame) -> pd.DataFrame:
        return blank_codes(frame, self.missing) if self.missing else frame

    def _ids_in(self, frame: pd.DataFrame) -> list[Hashable]:
        columns = list(frame.columns)
        return [columns[place] for place in find_columns(as_list(self.id_columns), columns) if place is not None]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.classifier_tags.multi_class = False
        return tags
