"""From imputed training rows to fitted learners. A study and a RiskModel both fit through here."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from sklearn.base import clone

from gapfit.errors import InputError
from gapfit.learn import Blend, Learner, Training
from gapfit.learn.calibration import CALIBRATIONS, Isotonic, Platt
from gapfit.model.memo import Memo
from gapfit.model.method import Method, PoolBy
from gapfit.model.mia import Attributes
from gapfit.model.recalibration import Updated
from gapfit.model.strategy import Pooling
from gapfit.resample.folds import bootstrap_rows
from gapfit.resample.search import Choice
from gapfit.seeds import derive_seed
from gapfit.storable import Storable

FEWEST_COMPLETE_CASES = 10
_RECODINGS = {"native": Attributes.native, "mia": Attributes.learn}


class Untrainable(InputError):
    """Too few rows are left to learn from."""


@dataclass(frozen=True)
class Imputed:
    """Rows with their gaps, and their completed draws. With no imputer, the one draw keeps the gaps."""

    values: np.ndarray
    draws: list[np.ndarray]
    nominal: np.ndarray

    def take(self, rows: np.ndarray) -> "Imputed":
        return Imputed(self.values[rows], [draw[rows] for draw in self.draws], self.nominal)

    def take_columns(self, columns: np.ndarray) -> "Imputed":
        draws = [draw.take(columns, axis=1) for draw in self.draws]
        return Imputed(self.values.take(columns, axis=1), draws, self.nominal[columns])

    def table(self, member: int, pooling: Pooling, flagged: np.ndarray, mia: Attributes | None = None) -> np.ndarray:
        """What one member of an ensemble sees: its draw, then a flag for each of the `flagged` columns."""
        filled = mia.apply(self.values) if mia else self.draws[member % len(self.draws)]
        if pooling == "averaged" and len(self.draws) > 1:
            filled = np.where(np.isnan(self.values), sum(self.draws) / len(self.draws), self.values)
            # An unordered category has no average, so its draws vote.
            for j in np.flatnonzero(self.nominal):
                codes = np.array([draw[:, j] for draw in self.draws])
                votes = (codes[:, None] == codes).sum(axis=1)
                filled[:, j] = codes[votes.argmax(axis=0), np.arange(len(filled))]
        return np.hstack([filled, np.isnan(self.values[:, flagged])]) if len(flagged) else filled


@dataclass(frozen=True)
class Ensemble(Storable):
    """One or more fitted learners, whose risks are pooled."""

    members: list[Learner]
    pooling: Pooling
    flagged: np.ndarray
    complete_only: bool
    calibration: Platt | Isotonic | Updated | None = None
    pool_by: PoolBy = "mean"
    mia: Attributes | None = None

    def sources(self, width: int) -> np.ndarray:
        """Which of `width` predictors each of a member's columns comes from."""
        return np.concatenate([np.arange(width), self.mia.doubled if self.mia else [], self.flagged]).astype(int)

    def tables(self, rows: Imputed) -> list[np.ndarray]:
        return [rows.table(member, self.pooling, self.flagged, self.mia) for member in range(len(self.members))]

    def predict_risk(self, rows: Imputed) -> np.ndarray:
        """Each row's risk; NaN for a row with gaps under complete-case analysis."""
        risks = np.full(len(rows.values), np.nan)
        scored = ~np.isnan(rows.values).any(axis=1) if self.complete_only else np.ones(len(risks), dtype=bool)
        if scored.any():
            tables = self.tables(rows if scored.all() else rows.take(scored))
            each = [member.predict_risk(table) for member, table in zip(self.members, tables, strict=True)]
            pooled = np.median(each, axis=0) if self.pool_by == "median" else np.asarray(sum(each)) / len(each)
            risks[scored] = self.calibration.apply(pooled) if self.calibration else pooled
        return risks


@dataclass
class Trainer:
    """Fits any number of methods on one imputation of the training rows, and nothing twice.

    What it remembers changes no result: each tuning and each member has a random stream of its own.
    """

    training: Training
    draws: list[np.ndarray]
    seed: int
    memo: Memo = field(default_factory=Memo)

    def fit(self, method: Method) -> Ensemble:
        """Search the learner's settings, fit the members, and calibrate, all within the training rows."""
        outcome = self.training.outcome
        method.check_outcome(type(outcome))
        if method.strategy.base == "complete-case":
            complete = np.flatnonzero(~np.isnan(self.training.values).any(axis=1))
            if len(complete) < len(self.training.values):
                return self._on(complete).fit(method)
            if len(complete) < FEWEST_COMPLETE_CASES:
                raise Untrainable(f"Only {len(complete)} training rows are complete. Use a strategy that imputes.")
        if not (outcome.cases.any() and outcome.controls.any()):
            raise Untrainable("The rows left to train on all have the same outcome. More patients are needed.")
        if not (method.search or method.calibration):
            return self._fit_members(method)
        choice = self.cross_validate(method)
        risks = choice.risks.mean(axis=0)
        calibration = CALIBRATIONS[method.calibration].learn(risks, outcome) if method.calibration else None
        return replace(self._fit_members(choice.candidate), calibration=calibration)

    def cross_validate(self, method: Method) -> Choice[Method]:
        """The method under the best of its searched settings, and its held-out risks on the training rows."""
        training, tuning = self.training, method.tuning

        def search() -> Choice[Method]:
            learners = method.learners(training.values.shape[1])
            plain = [Method(method.strategy, learner, pool_by=method.pool_by) for learner in learners]

            def predict(seen: np.ndarray, held: np.ndarray) -> list[np.ndarray]:
                inner, new = self._on(seen), self._imputed.take(held)
                return [inner.fit(candidate).predict_risk(new) for candidate in plain]

            folds = tuning.split(training.outcome, training.groups, self.seed)
            return tuning.choose(plain, predict, training.outcome, folds)

        return self.memo.once(
            (method.learner, method.strategy.name, repr(method.search), tuning, method.pool_by), search
        )

    def on_columns(self, columns: np.ndarray) -> "Trainer":
        return Trainer(self.training.take_columns(columns), self._imputed.take_columns(columns).draws, self.seed)

    @property
    def _imputed(self) -> Imputed:
        return Imputed(self.training.values, self.draws, self.training.layout.nominal)

    def _on(self, rows: np.ndarray) -> "Trainer":
        return Trainer(self.training.take(rows), self._imputed.take(rows).draws, self.seed)

    def _fit_members(self, method: Method) -> Ensemble:
        strategy, learner = method.strategy, method.learner
        if type(learner) is Blend:
            parts = [self._fit_members(replace(method, learner=each)) for each in learner.parts(self.training.outcome)]
            fitted = zip(*(part.members for part in parts), strict=True)
            return replace(parts[0], members=[Blend.of(each) for each in fitted])
        flagged = np.flatnonzero(np.isnan(self.training.values).any(axis=0) & strategy.indicator)
        recode = None if learner.skips_gaps and strategy.base == "native" else _RECODINGS.get(strategy.base)
        mia = recode(self.training.values, self.training.layout) if recode else None
        layout = (mia.layout if mia else self.training.layout).with_flags(len(flagged))

        def rows_of(member: int) -> Training:
            values = self._imputed.table(member, strategy.pooling, flagged, mia)
            return replace(self.training, values=values, layout=layout)

        inputs = (_identity(learner), strategy.indicator, strategy.pooling == "averaged", recode)
        bagged = strategy.pooling == "bagged"
        tuning = self.memo.once(inputs, lambda: learner.tune(rows_of(0), derive_seed(self.seed, "tuning")))

        def fit(member: int) -> Learner:
            rows = rows_of(member)
            if bagged:
                rows = rows.take(
                    bootstrap_rows(rows.outcome.strata, rows.groups, derive_seed(self.seed, "bag", member))
                )
            return clone(learner).fit(rows, tuning, derive_seed(self.seed, "member", member))

        members = [self.memo.once((inputs, member, bagged), partial(fit, member)) for member in range(strategy.members)]
        return Ensemble(members, strategy.pooling, flagged, strategy.base == "complete-case", None, method.pool_by, mia)


def _identity(learner: Learner) -> tuple:
    """Equal for learners that must fit alike: those of one class whose settings are the same plain values."""
    settings = learner.get_params(deep=False).values()
    is_plain = all(isinstance(each, str | float | int | None) for each in settings)
    return (type(learner), *settings) if is_plain else (learner,)
