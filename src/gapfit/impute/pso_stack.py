"""A stack of learners that a particle swarm tunes and selects."""

from dataclasses import fields
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from annotated_types import Interval

from gapfit.errors import InputError, suggestion
from gapfit.impute.stacking import StackedImputer
from gapfit.learn.regressors.base import Regressor, Sample
from gapfit.learn.regressors.boosting import Boosting
from gapfit.learn.regressors.forest import Forest
from gapfit.learn.regressors.linear import Linear
from gapfit.learn.regressors.neighbours import Neighbours
from gapfit.learn.regressors.radial import SupportVector
from gapfit.learn.regressors.samples import Samples
from gapfit.options import split_list
from gapfit.registry import Count
from gapfit.resample.search import spread
from gapfit.resample.swarm import Range, Trial, minimise, scatter, swarm
from gapfit.seeds import derive_seed
from gapfit.threads import in_threads

CANDIDATES: dict[str, tuple[Any, dict[str, Range]]] = {
    "forest": (Forest, {"trees": Range(30, 100), "min_leaf": Range(1, 20, True), "column_share": Range(0.1, 0.8)}),
    "xgboost": (
        Boosting,
        {
            "rounds": Range(20, 80),
            "learning_rate": Range(0.03, 0.4, True),
            "max_depth": Range(1, 6),
            "min_leaf": Range(1, 20, True),
            "row_share": Range(0.5, 1.0),
            "column_share": Range(0.2, 0.8),
        },
    ),
    "linear": (Linear, {}),
    "ridge": (Linear, {"penalty": Range(0.01, 1000.0, True)}),
    "knn": (Neighbours, {"count": Range(1, 50, True), "power": Range(0.0, 10.0)}),
    "svr": (
        SupportVector,
        {"cost": Range(0.1, 30.0, True), "margin": Range(0.02, 0.5, True), "sharpness": Range(0.01, 1.0, True)},
    ),
}
_UNTUNED_RIDGE = {"penalty": 1.0}
_MOST_SEARCH_ROWS = 3000


class PSOStackImputer(StackedImputer):
    """Tune each of `candidates` on validation rows, and stack the best `base_learners` of them for each column.

    A candidate gets up to `evaluations` trials of its settings, by a swarm of `particles` that stops after
    `patience` iterations without progress. `search="random"` spends the same budget on uniform draws, and `"none"`
    takes default settings. A trial predicts up to `search_columns` columns in `validation_share` of the patients.
    The base learners are then fitted to all rows, and a linear meta-learner to their held-out predictions. A single
    base learner stands alone. With `guided`, learners correct the cell's mean under a joint normal distribution.
    """

    summary = "Fills each gap from a stack of learners that a particle swarm tuned and selected on validation rows."
    logarithms: ClassVar = [True]
    ridges: ClassVar = [0.0]

    def __init__(
        self,
        *,
        candidates: str = "forest,xgboost,linear,ridge,knn,svr",
        base_learners: Count = 3,
        search: Literal["swarm", "random", "none"] = "swarm",
        evaluations: Count = 20,
        particles: Count = 4,
        patience: Count | None = 2,
        validation_share: Annotated[float, Interval(gt=0, lt=1)] = 0.176,
        search_columns: Count = 6,
        guided: bool = True,
        folds: Annotated[int, Interval(ge=2)] = 5,
        max_rows: Annotated[int, Interval(ge=100)] = 30_000,
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.candidates = candidates
        self.base_learners = base_learners
        self.search = search
        self.evaluations = evaluations
        self.particles = particles
        self.patience = patience
        self.validation_share = validation_share
        self.search_columns = search_columns
        self.guided = guided
        self.folds = folds
        self.max_rows = max_rows
        self.clip = clip
        self.random_state = random_state

    def inspection(self) -> dict[str, list[dict[str, Any]]]:
        """`learners`: each candidate's best trial. `search`: every trial. `weights`: each column's meta-learner.

        `error` is the validation RMSE in SDs of the columns, so 1 is no better than their means.
        """
        weights = super().inspection()
        trials = [dict(trial) for trial in self.trials_]
        best: dict[str, dict[str, Any]] = {}
        for trial in sorted(trials, key=lambda trial: trial["error"]):
            best.setdefault(trial["learner"], trial)
        learners = [
            {
                "learner": name,
                "chosen": name in self.learners_,
                "error": trial["error"],
                "trial_settings": trial["trial_settings"],
                "evaluations": sum(each["learner"] == name for each in trials),
            }
            for name, trial in best.items()
        ]
        return {"learners": learners, "search": trials, **weights}

    def _choose_regressors(self, samples: Samples, seed: int) -> dict[str, Regressor]:
        names = self._names()
        splits = self._validation_splits(samples)
        found = in_threads(lambda name: self._search(name, splits, derive_seed(seed, name)), names, samples.workload)
        searches = dict(zip(names, found, strict=True))
        self.trials_ = [row for name, trials in searches.items() for row in _history(name, trials)]
        best = {name: min(trials, key=lambda trial: trial.loss) for name, trials in searches.items()}
        chosen = sorted(names, key=lambda name: best[name].loss)[: self.base_learners]
        return {name: self._regressor(name, best[name].settings) for name in chosen}

    def _names(self) -> list[str]:
        names = list(dict.fromkeys(split_list([self.candidates])))
        for name in names or [""]:
            if name not in CANDIDATES:
                raise InputError(f"The imputer 'pso-stack' has no candidate {name!r}. {suggestion(name, CANDIDATES)}")
        return names

    def _regressor(self, name: str, settings: dict[str, Any]) -> Regressor:
        kind = CANDIDATES[name][0]
        guidance = {"guided": self.guided} if any(field.name == "guided" for field in fields(kind)) else {}
        return kind(**settings, **guidance)

    def _validation_splits(self, samples: Samples) -> list[tuple[Sample, Sample]]:
        """The training and validation rows of each column that the search predicts."""
        splits = []
        for column in spread(samples.columns, self.search_columns):
            sample = samples.of(column).limited(_MOST_SEARCH_ROWS)
            held = sample.groups < np.quantile(np.unique(sample.groups), self.validation_share)
            if held.any() and sample.inputs.features.size and sample.target.var(axis=0).any():
                splits.append((sample.take(~held), sample.take(held)))
        return splits

    def _search(self, name: str, splits: list[tuple[Sample, Sample]], seed: int) -> list[Trial]:
        def error(settings: dict[str, Any]) -> float:
            regressor = self._regressor(name, settings)
            shares = [_unexplained(regressor, training, held, seed) for training, held in splits]
            return float(np.sqrt(np.mean(shares))) if shares else 1.0

        space = CANDIDATES[name][1]
        if self.search == "none" or not splits:
            settings = _UNTUNED_RIDGE if name == "ridge" else {}
            return [Trial(0, settings, error(settings))]
        proposals = (swarm if self.search == "swarm" else scatter)(
            self.particles, len(space), np.random.default_rng(seed)
        )
        return minimise(error, space, proposals, self.evaluations, self.patience)


def _unexplained(regressor: Regressor, training: Sample, held: Sample, seed: int) -> float:
    """The validation rows' mean squared error, as a share of the column's variance."""
    error = np.square(regressor.fit(training, seed).predict(held.inputs) - held.target).mean(axis=0).sum()
    return error / np.vstack([training.target, held.target]).var(axis=0).sum()


def _history(name: str, trials: list[Trial]) -> list[dict[str, Any]]:
    records = np.minimum.accumulate([trial.loss for trial in trials]).tolist()
    return [
        {
            "learner": name,
            "evaluation": number,
            "iteration": trial.iteration,
            "trial_settings": ", ".join(f"{setting}={value}" for setting, value in trial.settings.items()),
            "error": trial.loss,
            "best_error": record,
        }
        for number, (trial, record) in enumerate(zip(trials, records, strict=True), start=1)
    ]
