"""A comparison's candidates, fitted again on all rows: the recommended model, and the simplest rule."""

import pandas as pd

from gapfit.api.fitting import fit_audited
from gapfit.api.results import Comparison
from gapfit.api.rule import rule
from gapfit.impute import IMPUTERS
from gapfit.learn import LEARNERS
from gapfit.model import RiskModel
from gapfit.model.selection import Selection
from gapfit.study.cohorts import Prepared
from gapfit.study.entries import AS_GIVEN, Catalogue


def simplest_rule(catalogue: Catalogue, cohort: Prepared, result: Comparison) -> pd.DataFrame | None:
    """Of the candidates that are one frugal tree, the recommended or else the best."""
    ranking, members = result.ranking, result.stored.manifest.members
    trees = ranking[(ranking["learner"] == "frugal-tree") & (ranking["strategy"].map(members) == 1)]
    if trees.empty:
        return None
    strategy = trees["strategy"].iloc[trees["recommended"].argmax()]
    return rule(refit(catalogue, cohort, (strategy, "frugal-tree"))).table.assign(strategy=strategy)


def refit(catalogue: Catalogue, cohort: Prepared, names: tuple[str, str]) -> RiskModel:
    """A strategy and learner on all rows, under their plain names wherever those say all."""
    study = catalogue.study
    (arm,) = study.enabled_arms
    method = next(
        entry.method for entry in catalogue.entries(arm)[AS_GIVEN] if (entry.strategy, entry.learner) == names
    )
    assert method is not None
    selection = study.selection(*study.select.features)

    def is_plain(part: object, registry: dict, name: str) -> bool:
        return part is None or (name in registry and vars(part) == vars(registry[name]()))

    model = RiskModel(
        names[0] if is_plain(method.strategy.imputer, IMPUTERS, method.strategy.base) else method.strategy,
        names[1] if is_plain(method.learner, LEARNERS, names[1]) else method.learner,
        tune=method.search,
        tune_by=method.tuning.by,
        tune_folds=method.tuning.folds,
        tune_repeats=method.tuning.repeats,
        tune_length=method.tuning.length,
        calibration=method.calibration,
        pool_by=method.pool_by,
        select=None if selection == Selection() else vars(selection),
        random_state=study.seed,
    )
    return fit_audited(model, cohort.audit)
