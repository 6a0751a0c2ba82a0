"""From imputed training rows to fitted learners. A study and a RiskModel both fit through here."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from gapfit.errors import InputError
from gapfit.learn import Learner, Training
from gapfit.learn.calibration import CALIBRATIONS, Isotonic, Platt
from gapfit.model.method import Method
from gapfit.model.strategy import Pooling
from gapfit.resample.folds import bootstrap_rows, stratified_folds
from gapfit.resample.search import held_out_risks, loss
from gapfit.seeds import derive_seed
from gapfit.storable import Storable

INNER_FOLDS = 3
FEWEST_COMPLETE_CASES = 10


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

    def table(self, member: int, pooling: Pooling, flagged: np.ndarray) -> np.ndarray:
        """What one member of an ensemble sees: its draw, then a flag for each of the `flagged` columns."""
        filled = self.draws[member % len(self.draws)]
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
    """One or more fitted learners, whose risks are averaged."""

    members: list[Learner]
    pooling: Pooling
    flagged: np.ndarray
    complete_only: bool
    calibration: Platt | Isotonic | None = None

    def tables(self, rows: Imputed) -> list[np.ndarray]:
        return [rows.table(member, self.pooling, self.flagged) for member in range(len(self.members))]

    def predict_risk(self, rows: Imputed) -> np.ndarray:
        """Each row's risk; NaN for a row with gaps under complete-case analysis."""
        risks = np.full(len(rows.values), np.nan)
        scored = ~np.isnan(rows.values).any(axis=1) if self.complete_only else np.ones(len(risks), dtype=bool)
        if scored.any():
            tables = self.tables(rows if scored.all() else rows.take(scored))
            total = sum(member.predict_risk(table) for member, table in zip(self.members, tables, strict=True))
            mean = np.asarray(total) / len(self.members)
            risks[scored] = self.calibration.apply(mean) if self.calibration else mean
        return risks


@dataclass
class Trainer:
    """Fits any number of methods on one imputation of the training rows, and nothing twice.

    What it remembers changes no result: each tuning and each member has a random stream of its own.
    """

    training: Training
    draws: list[np.ndarray]
    seed: int
    _done: dict[Hashable, Any] = field(default_factory=dict)

    def fit(self, method: Method) -> Ensemble:
        """Search the learner's settings, fit the members, and calibrate, all within the training rows."""
        if method.strategy.base == "complete-case":
            complete = np.flatnonzero(~np.isnan(self.training.values).any(axis=1))
            if len(complete) < len(self.training.values):
                return self._on(complete).fit(method)
            if len(complete) < FEWEST_COMPLETE_CASES:
                raise Untrainable(f"Only {len(complete)} training rows are complete. Use a strategy that imputes.")
        event = self.training.outcome.event
        if event.all() or not event.any():
            raise Untrainable("The rows left to train on all have the same outcome. More patients are needed.")
        if not (method.search or method.calibration):
            return self._fit_members(method)

        folds = stratified_folds(self.training.outcome.strata, self.training.groups, INNER_FOLDS, self.seed)
        key = ("search", method.learner, method.strategy.name, repr(method.search), method.tune_by)
        if key not in self._done:
            plain = [Method(method.strategy, learner) for learner in method.learners]
            tried = [(candidate, self._held_out(candidate, folds)) for candidate in plain]
            self._done[key] = min(tried, key=lambda pair: loss(method.tune_by, self.training.outcome, pair[1], folds))
        chosen, risks = self._done[key]
        calibration = CALIBRATIONS[method.calibration].learn(risks, event) if method.calibration else None
        return replace(self._fit_members(chosen), calibration=calibration)

    @property
    def _imputed(self) -> Imputed:
        return Imputed(self.training.values, self.draws, self.training.layout.nominal)

    def _on(self, rows: np.ndarray) -> "Trainer":
        return Trainer(self.training.take(rows), self._imputed.take(rows).draws, self.seed)

    def _held_out(self, method: Method, folds: np.ndarray) -> np.ndarray:
        return held_out_risks(
            folds, lambda seen, held: self._on(seen).fit(method).predict_risk(self._imputed.take(held))
        )

    def _fit_members(self, method: Method) -> Ensemble:
        strategy, learner = method.strategy, method.learner
        flagged = np.flatnonzero(np.isnan(self.training.values).any(axis=0) & strategy.indicator)
        layout = self.training.layout.with_flags(len(flagged))

        def rows_of(member: int) -> Training:
            return replace(self.training, values=self._imputed.table(member, strategy.pooling, flagged), layout=layout)

        inputs, bagged = (
            (learner, strategy.indicator, strategy.pooling == "averaged"),
            strategy.pooling == "bagged",
        )
        if inputs not in self._done:
            self._done[inputs] = learner.tune(rows_of(0), derive_seed(self.seed, "tuning"))
        members = []
        for member in range(strategy.members):
            if (key := (inputs, member, bagged)) not in self._done:
                rows = rows_of(member)
                if bagged:
                    seed = derive_seed(self.seed, "bag", member)
                    rows = rows.take(bootstrap_rows(rows.outcome.strata, rows.groups, seed))
                self._done[key] = clone(learner).fit(rows, self._done[inputs], derive_seed(self.seed, "member", member))
            members.append(self._done[key])
        return Ensemble(members, strategy.pooling, flagged, strategy.base == "complete-case")
