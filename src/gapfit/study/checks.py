"""Refusing a study that cannot run, before any work is done."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any

from gapfit.ampute import make_mechanism
from gapfit.data.frames import as_list
from gapfit.errors import InputError, suggestion
from gapfit.impute import make_imputer
from gapfit.learn import make_learner
from gapfit.metrics import METRICS
from gapfit.registry import check_settings
from gapfit.resample.search import combinations
from gapfit.study.cohorts import CohortData
from gapfit.study.entries import AS_GIVEN, REFERENCE, Catalogue, WrongKey, at_key
from gapfit.study.size import check_size
from gapfit.study.spec import Study


def check_study(catalogue: Catalogue) -> None:
    """Refuse a study that names anything that does not exist, in any arm, before any work is done."""
    study = catalogue.study
    check_size(study)
    makers = {
        "imputer": make_imputer,
        "learner": make_learner,
        "mechanism": partial(make_mechanism, rate=0.1),
    }
    owners: dict[str, Any] = {"": study, **{f"arms.{name}.": arm for name, arm in study.arms.items()}}
    for (prefix, owner), (kind, make) in itertools.product(owners.items(), makers.items()):
        for name, space in getattr(owner, kind, {}).items():
            with at_key(f"{prefix}{kind}.{name}"):
                grid = {key: [value] if kind == "mechanism" else as_list(value) for key, value in space.items()}
                if "rate" in grid:
                    raise InputError("Rates belong to an arm. Give them in its key 'rates'.")
                if not all(grid.values()):
                    raise InputError("A setting lists no values. Give it at least one.")
                for settings in combinations(grid):
                    check_settings(make(name, **settings))
    strategies = set()
    for name, arm in study.arms.items():
        named = {entry.strategy for entries in catalogue.entries(name).values() for entry in entries}
        strategies |= named if arm.enabled else set()
        _among(f"arms.{name}.cohorts", arm.cohorts, [cohort.name for cohort in study.cohorts])
        _among(f"arms.{name}.repair.search", list(arm.repair.search), arm.named_learners)
        if "shap" in arm.probes and not (arm.reference and "xgboost" in arm.learners):
            raise WrongKey(f"arms.{name}.probes", "'shap' needs the learner 'xgboost' and reference = true.")
    if not study.enabled_arms:
        raise WrongKey("arms", "No arm is enabled. Set enabled = true in at least one.")
    if len({bool(arm.named_learners) for arm in study.enabled_arms.values()}) > 1:
        raise WrongKey("arms", "Some arms have learners and some have none. Give all of them learners, or none.")
    check_analysis(study, sorted(strategies))
    if study.goal == "recommend":
        _check_comparable(catalogue)
    elif any(cohort.site is not None or cohort.subgroups for cohort in study.cohorts):
        raise InputError(
            "A site and subgroups serve a recommendation, and this study is a simulation. Use them with `gapfit "
            'compare` or goal = "recommend"; here, keep the site out of the predictors with --drop.'
        )


def check_outcomes(catalogue: Catalogue, cohorts: list[CohortData]) -> None:
    """Refuse learners and metrics that are not made for the kind of outcome that a cohort has."""
    study = catalogue.study
    for data, (name, arm) in itertools.product(cohorts, study.enabled_arms.items()):
        if data.outcome is None or not study.predicts or data.name not in (arm.cohorts or [data.name]):
            continue
        for entry in itertools.chain.from_iterable(catalogue.entries(name).values()):
            assert entry.method is not None
            bases = entry.sweep.learners.values() if entry.sweep else []
            for method in [entry.method, *(replace(entry.method, learner=base, search=False) for base in bases)]:
                method.check_outcome(type(data.outcome))
        if not isinstance(data.outcome, METRICS[study.analysis.metric].outcomes):
            raise WrongKey("analysis.metric", f"It does not score the outcome {data.outcome_name!r}. Name another.")


def check_analysis(study: Study, strategies: list[str]) -> None:
    _among("analysis.metric", [study.analysis.metric], list(METRICS))
    comparable = [name for name in strategies if name != REFERENCE and not name.startswith("complete-case")]
    for key in ("focus", "baseline"):
        _among(f"analysis.{key}", as_list(getattr(study.analysis, key)), comparable)


def _among(key: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise WrongKey(
                key, f"The study runs no {name!r}. {suggestion(name, known) if known else 'Remove the key.'}"
            )


def _check_comparable(catalogue: Catalogue) -> None:
    study = catalogue.study
    (name, arm), *others = study.enabled_arms.items()
    if (
        others
        or len(study.cohorts) > 1
        or study.splits.method != "kfold"
        or arm.mechanisms
        or arm.leaks
        or arm.reference
        or study.categories_as_integers
    ):
        raise WrongKey(
            "goal",
            "'recommend' takes one cohort as it is, k-fold splits, and one arm with no mechanisms, reference, "
            "leaks or categories_as_integers. For any other design use 'simulate'.",
        )
    # A saved model must be the very procedure that was judged.
    unsaved = {
        "scale": study.scale,
        "impute_test": study.impute_test != "replay",
        "competing": study.competing != "model",
        "censoring": study.censoring == "cox",
        "splits.also_apart": study.splits.also_apart,
        "screen.rare_levels": study.screen.rare_levels,
        "select.after_imputation": study.select.after_imputation,
        "select.features": len(study.select.features) > 1,
        f"arms.{name}.sweep": arm.sweep,
    }
    for key, is_set in unsaved.items():
        if is_set:
            raise WrongKey(key, "'recommend' cannot use this value. Remove it, or set goal = \"simulate\".")
    entries = catalogue.entries(name)[AS_GIVEN]
    if len({(entry.strategy, entry.learner) for entry in entries}) < len(entries):
        raise WrongKey(
            "goal", "'recommend' takes one value for each setting. To choose among several, use repair.tune."
        )
    if any(entry.plan.base == "complete-case" for entry in entries):
        raise WrongKey(
            f"arms.{name}.strategies",
            "'complete-case' scores only patients with no gaps, so it cannot be ranked beside strategies that "
            "score everyone. Leave it out, or examine it in a study of its own.",
        )
