"""A study's cohorts, read, audited and ready to be split."""

import hashlib
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gapfit.ampute import choose_columns, make_mechanism
from gapfit.audit import Audit, CohortOptions, OpenQuestions, audit_cohort
from gapfit.data.labels import label_key, resolve_column
from gapfit.data.outcome import Binary
from gapfit.data.reading import read_table
from gapfit.data.schema import Schema
from gapfit.errors import InputError
from gapfit.study.entries import at_key
from gapfit.study.spec import Cohort, Study

FEWEST_PER_CLASS = 10


@dataclass(frozen=True)
class CohortData:
    """What a worker needs of a cohort. `predictors` includes `leaks`, which a cell drops unless asked not to."""

    name: str
    outcome_name: str
    predictors: pd.DataFrame
    outcome: Binary
    groups: np.ndarray
    rows: np.ndarray
    ampute: list[Any]
    driver: Any
    leaks: list[Any]


@dataclass(frozen=True)
class Prepared:
    """A cohort's entry with its path and checksum resolved, its audit, and its data."""

    spec: Cohort
    audit: Audit
    data: CohortData


def read_cohort(cohort: Cohort, frame: pd.DataFrame | None) -> tuple[Cohort, pd.DataFrame]:
    """The cohort's table, from `frame` or else its file, and its entry with the table's checksum."""
    if frame is not None:
        # As text, since a cell may hold something that cannot be hashed, such as a list.
        hashable = frame.apply(lambda cells: cells.astype(str) if cells.dtype == object else cells)
        rows = pd.util.hash_pandas_object(hashable, index=False).to_numpy() if frame.size else np.empty(0)
        content = repr(list(frame.columns)).encode() + rows.tobytes()
        return cohort.model_copy(update={"data": None, "sha256": hashlib.sha256(content).hexdigest()}), frame
    if cohort.data is None:
        source = f" It is {cohort.source}." if cohort.source else ""
        raise InputError(f"Cohort {cohort.name!r} has no data.{source} Give its file with --data.")
    frame = read_table(cohort.data, text=[] if cohort.id is None else [cohort.id])
    path = Path(cohort.data).resolve()
    if not path.is_file():
        return read_cohort(cohort, frame)
    return cohort.model_copy(update={"data": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}), frame


def prepare(study: Study, cohort: Cohort, frame: pd.DataFrame) -> Prepared:
    """Audit a cohort, stopping if that raises questions or leaves too few patients to split."""
    if cohort.outcome is None:
        raise InputError(f"Cohort {cohort.name!r} has no outcome. Name its column with --outcome.")
    leaks = [resolve_column(name, list(frame.columns), "a leak") for name in cohort.leaks]
    options = CohortOptions(**{key: getattr(cohort, key) for key in CohortOptions.model_fields})
    # Whether rows are one patient is judged without the leaks, which all but name the outcome.
    audit = audit_cohort(frame, options.model_copy(update={"drop": [*options.drop, *leaks]}))
    if audit.questions:
        raise OpenQuestions(audit)
    assert audit.outcome is not None
    _check_size(study, audit, audit.outcome)

    predictors = audit.predictors.copy(deep=False)
    for name in leaks:
        predictors[name] = frame[name].iloc[audit.rows].array
    if study.categories_as_integers:
        predictors = predictors.apply(_as_integers)
    masked, driver = _choose_gaps(study, cohort, predictors.drop(columns=leaks))
    data = CohortData(
        cohort.name,
        str(audit.outcome_name),
        predictors,
        audit.outcome,
        audit.groups,
        audit.rows,
        masked,
        driver,
        leaks,
    )
    return Prepared(cohort, audit, data)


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
        for kind, rate in itertools.product(arm.mechanisms, arm.rates):
            with at_key(f"arms.{name}.rates"):
                mechanism = make_mechanism(kind, rate=rate, **study.mechanism.get(kind, {}))
                mechanism.fit(values, schema.layout, positions, driver)
            driver = mechanism.driver_ if driver is None else driver
    return [schema.names[j] for j in positions], None if driver is None else schema.names[driver]


def _as_integers(cells: pd.Series) -> pd.Series:
    if cells.dtype.kind in "fiu":
        return cells
    keys = cells.astype(object).map(label_key, na_action="ignore")
    codes = pd.Series(pd.factorize(keys, sort=True)[0], index=cells.index)
    return codes.where(codes >= 0)


def _check_size(study: Study, audit: Audit, outcome: Binary) -> None:
    needed = max(FEWEST_PER_CLASS, study.splits.per_repeat)
    for rows, did in [(outcome.event, "had"), (~outcome.event, "did not have")]:
        if (patients := len(np.unique(audit.groups[rows]))) < needed:
            raise InputError(
                f"Only {patients} of {audit.patients:,} patients {did} the event {audit.outcome_name!r}. "
                f"Held-out comparisons need at least {needed} with it and {needed} without, and say little "
                "below 100. Collect more patients, or use a broader outcome."
            )
