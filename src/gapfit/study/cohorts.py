"""A study's cohorts, audited and ready to be split."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.ampute import choose_columns, make_mechanism
from gapfit.audit import Audit, CohortOptions, OpenQuestions
from gapfit.audit.cohort import audit_cohort
from gapfit.audit.grouping import Grouping, read_subgroups
from gapfit.data.labels import blank_codes, label_key, resolve_column
from gapfit.data.outcome import Outcome, Timed
from gapfit.data.schema import Schema
from gapfit.errors import InputError
from gapfit.model.inputs import learn_predictors
from gapfit.model.prognosis import allow_for_censoring
from gapfit.study.entries import at_key
from gapfit.study.sites import check_sites, held_together
from gapfit.study.spec import Cohort, Study

FEWEST_PER_CLASS = 10
APART = " (duplicates apart)"
"""Follows the name of a cohort that is split by rows, for `splits.also_apart`."""

_USUALLY_BALANCED = {"age", "sex", "gender", "male", "female", "race", "ethnicity", "weight", "bmi"}


@dataclass(frozen=True)
class CohortData:
    """What a worker needs of a cohort. `predictors` includes `leaks`, which a cell drops unless asked not to."""

    name: str
    outcome_name: str
    predictors: pd.DataFrame
    outcome: Outcome | None
    groups: np.ndarray
    rows: np.ndarray
    ampute: list[Any]
    driver: Any
    leaks: list[Any]
    balance: list[Any]
    strata: np.ndarray
    """What splits keep in balance: the outcomes of the whole family."""
    missing: dict[Any, list[Any]]
    """The codes that were blanked."""
    family: int = 0
    """Cohorts that share a number are the same patients under several outcomes, and share their splits."""
    sites: Grouping | None = None
    """The site, or set of sites, with which each row is held out."""
    bands: np.ndarray | None = None
    """Each row's band of risk, if censoring depends on it. All outcomes shaped them, so no learner may see them."""

    @property
    def scored(self) -> Outcome | None:
        """The outcome as the metrics take it."""
        return replace(self.outcome, bands=self.bands) if isinstance(self.outcome, Timed) else self.outcome

    def take(self, rows: np.ndarray) -> "CohortData":
        """Some rows, each as a patient of its own."""
        outcome = None if self.outcome is None else self.outcome.take(rows)
        own = {"groups": np.arange(len(rows)), "rows": self.rows[rows], "strata": self.strata[rows]}
        return replace(self, predictors=self.predictors.iloc[rows], outcome=outcome, sites=None, bands=None, **own)


@dataclass(frozen=True)
class Prepared:
    """A cohort's audit, and its data."""

    audit: Audit
    data: CohortData
    subgroups: list[Grouping]


def prepare_cohorts(study: Study, frames: Sequence[pd.DataFrame]) -> list[Prepared]:
    """Audit every cohort before stopping, so that all questions are asked at once."""
    cohorts, doubted = [], []
    for cohort, frame in zip(study.cohorts, frames, strict=True):
        try:
            cohorts.append(_prepare(study, cohort, frame))
        except OpenQuestions as stop:
            doubted.append(stop.audit)
    if doubted:
        questions = {(each.column, each.codes): each for audit in doubted for each in audit.questions}
        raise OpenQuestions(replace(doubted[0], questions=list(questions.values())))
    for prepared in cohorts:
        prepared.audit.log(f"{prepared.data.name}: ")
    if study.splits.also_apart:
        cohorts += [_apart(each) for each in cohorts if each.audit.patients < each.audit.n_rows]
    names = Counter((each.data.name, each.data.outcome_name) for each in cohorts)
    return [_in_family(each, cohorts, names[each.data.name, each.data.outcome_name] > 1) for each in cohorts]


def _prepare(study: Study, cohort: Cohort, frame: pd.DataFrame) -> Prepared:
    """Audit a cohort, stopping if that raises questions or leaves too few patients to split."""
    if cohort.outcome is None and study.predicts:
        raise InputError(f"Cohort {cohort.name!r} has no outcome. Name its column with --outcome.")
    leaks = [resolve_column(name, list(frame.columns), "a leak") for name in cohort.leaks]
    options = CohortOptions(**{key: getattr(cohort, key) for key in CohortOptions.model_fields})
    # Whether rows are one patient is judged without the leaks, which all but name the outcome.
    audit = audit_cohort(frame, options.model_copy(update={"drop": [*options.drop, *leaks]}))
    if audit.questions:
        raise OpenQuestions(audit)
    outcome: Outcome | None = audit.outcome
    if isinstance(outcome, Timed):
        outcome = (
            outcome.censoring_competitors() if study.competing == "censor" else outcome.take(np.arange(len(outcome)))
        )
    _check_size(study, audit, outcome)

    predictors = audit.predictors.copy(deep=False)
    balance = [resolve_column(name, list(predictors), "a predictor to balance") for name in cohort.balance]
    if study.splits.balance and not balance:
        balance = [name for name in predictors if label_key(name) in _USUALLY_BALANCED]
    for name in leaks:
        predictors[name] = frame[name].iloc[audit.rows].array
    if study.categories_as_integers:
        predictors = predictors.apply(_as_integers)
    masked, driver = _choose_gaps(study, cohort, predictors.drop(columns=leaks))
    name = "none" if outcome is None else str(audit.outcome_name)
    strata = np.zeros(audit.n_rows, dtype=np.int64) if outcome is None else outcome.strata
    scenario = masked, driver, leaks, balance
    data = CohortData(
        cohort.name, name, predictors, outcome, audit.groups, audit.rows, *scenario, strata, audit.options.missing
    )
    if audit.sites and outcome is not None:
        sites = held_together(audit.sites)
        check_sites(sites, outcome, audit.groups, FEWEST_PER_CLASS)
        data = replace(data, sites=sites)
    if isinstance(outcome, Timed) and study.censoring == "auto" and study.predicts:
        data = replace(data, bands=_risk_bands(audit, outcome))
    return Prepared(audit, data, _subgroups(cohort, frame, audit))


def _risk_bands(audit: Audit, outcome: Timed) -> np.ndarray | None:
    schema = learn_predictors(audit.predictors)
    values, sites = schema.encode(audit.predictors).values, audit.sites.codes if audit.sites else None
    return allow_for_censoring(outcome, values, schema.layout, audit.groups, sites=sites).bands


def _subgroups(cohort: Cohort, frame: pd.DataFrame, audit: Audit) -> list[Grouping]:
    names = dict.fromkeys(resolve_column(name, list(frame.columns), "a subgroup") for name in cohort.subgroups)
    for role in ("outcome", "time", "id"):
        if (name := getattr(audit.options, role)) in names:
            raise InputError(f"Both --{role} and --subgroups name {name!r}. Give a column one role.")
    table = blank_codes(frame.iloc[audit.rows], dict(audit.options.missing.items()))
    return [read_subgroups(table[name], audit.groups) for name in names]


def _apart(cohort: Prepared) -> Prepared:
    data = cohort.data
    return replace(cohort, data=replace(data, name=data.name + APART, groups=np.arange(len(data.rows))))


def _in_family(cohort: Prepared, cohorts: list[Prepared], shares_column: bool) -> Prepared:
    """Join the outcomes of one table's patients, and tell apart those that are events of one status column."""
    data = cohort.data
    family = [
        (number, other.data.strata)
        for number, other in enumerate(cohorts)
        if (other.data.name, other.data.balance) == (data.name, data.balance)
        and np.array_equal(other.data.rows, data.rows)
        and np.array_equal(other.data.groups, data.groups)
    ]
    strata = data.strata
    if len(family) > 1:
        strata = np.unique([own for _, own in family], axis=1, return_inverse=True)[1].ravel()
    name = data.outcome_name + f"={','.join(cohort.audit.event_labels)}" * shares_column
    return replace(cohort, data=replace(data, outcome_name=name, strata=strata, family=family[0][0]))


def _choose_gaps(study: Study, cohort: Cohort, predictors: pd.DataFrame) -> tuple[list[Any], Any]:
    """The columns that lose values, and their driver. They are the scenario, so every split has the same.

    Each mechanism is tried on the whole cohort, so that a rate out of reach is refused before any work.
    """
    arms = {name: arm for name, arm in study.enabled_arms.items() if cohort.name in (arm.cohorts or [cohort.name])}
    if not any(arm.mechanisms for arm in arms.values()):
        return [], None
    schema = Schema.learn(predictors)
    values = schema.encode(predictors).values
    positions, driver = choose_columns(schema, cohort.ampute, cohort.driver)
    for name, arm in arms.items():
        for kind, rate in itertools.product(arm.mechanisms, filter(None, arm.rates)):
            with at_key(f"arms.{name}.rates"):
                mechanism = make_mechanism(kind, rate=rate, **study.mechanism.get(kind, {}))
                mechanism.fit(values, schema.layout, positions, driver, schema.names)
            driver = mechanism.driver_ if driver is None else driver
    if study.ampute_all and not cohort.ampute:
        positions = [j for j in range(len(schema.names)) if j != driver] or positions
    return [schema.names[j] for j in positions], None if driver is None else schema.names[driver]


def _as_integers(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "fiu":
        return cells
    keys = cells.astype(object).map(label_key, na_action="ignore")
    codes = pd.Series(pd.factorize(keys, sort=True)[0], index=cells.index)
    return codes.where(codes >= 0)


def _check_size(study: Study, audit: Audit, outcome: Outcome | None) -> None:
    needed = max(FEWEST_PER_CLASS, study.splits.per_repeat)
    if outcome is None:
        if audit.patients < 2 * needed:
            raise InputError(f"The table has {audit.patients} patients. A study needs {2 * needed}; collect more.")
        return
    name = repr(audit.outcome_name)
    if isinstance(outcome, Timed):
        groups = [
            (outcome.cases, f"had the event in {name} by the horizon", "a later horizon"),
            (outcome.time > outcome.horizon, "were followed past the horizon", "an earlier horizon"),
        ]
    else:
        broader = "a broader outcome"
        groups = [
            (outcome.cases, f"had the event {name}", broader),
            (outcome.controls, f"did not have the event {name}", broader),
        ]
    for rows, did, remedy in groups:
        if (patients := len(np.unique(audit.groups[rows]))) < needed:
            raise InputError(
                f"Only {patients} of {audit.patients:,} patients {did}. Held-out comparisons need at least {needed} "
                f"with the event and {needed} without, and say little below 100. "
                f"Collect more patients, or use {remedy}."
            )
