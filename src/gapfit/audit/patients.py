"""Which rows are one patient's: by the ID, by an ID that nobody declared, and by being copies."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.audit.duplicates import duplicate_sets
from gapfit.audit.likeness import Likeness, repeats_like_an_id
from gapfit.audit.links import joined, keys_of, shared
from gapfit.audit.options import CohortOptions
from gapfit.audit.result import TOGETHER, Finding
from gapfit.audit.unusable import examine, is_running_number, padded_numbers
from gapfit.data.column_meanings import (
    names_a_measurement,
    names_an_index,
    names_something_shared,
    names_the_patient,
    privacy_of,
)
from gapfit.data.columns import Column, read_numbers
from gapfit.errors import InputError, counted

_MOST_VISITS = 10


@dataclass(frozen=True, eq=False)
class Patients:
    """Who each row is, and how that is known."""

    groups: np.ndarray
    """Each row's patient, numbered from 0 in order of appearance."""
    findings: list[Finding]
    """What joined rows, and which of the predictors turned out to be IDs."""
    id_columns: list[Hashable]


def find_patients(
    table: pd.DataFrame, options: CohortOptions, known: list[Finding], columns: list[Column], values: np.ndarray
) -> Patients:
    """Join the rows of `table`, given what is `known` of its columns and the predictors' coded `values`."""
    aside = {each.column: each.kind for each in known if each.leaves_column_out}
    # Dropping a column says that it is no predictor, not that its visits are different people.
    kinds: dict[Hashable, str | None] = {column.name: column.kind for column in columns}
    kinds |= {name: _kind_of(table[name]) if kind == "dropped" else kind for name, kind in aside.items()}
    identifiers = [name for name in table if kinds.get(name) == "identifier" and name != options.id]
    keys = _named_keys(table, options, identifiers)
    links = [keys_of(table[name]) for name in keys]
    undo = "name the real one with --id" if options.id is None else "--drop it"
    findings = [
        _repeats(name, link, "" if name == options.id else f" It was taken as a patient's ID; if it is none, {undo}.")
        for name, link in zip(keys, links, strict=True)
        if shared(link)[0]
    ]
    if values.size:
        links.append(duplicate_sets(values))
        rows, patients = shared(links[-1])
        if rows:
            message = (
                f"{rows:,} rows agree with another on every predictor, or on all but one, beyond plausible chance, "
                f"and were taken as copies of {counted(patients, 'patient')}. {TOGETHER}"
            )
            findings.append(Finding("duplicates", None, message))
    groups = joined(len(table), links)

    tried = {name: kinds[name] for name in table if name in kinds and name not in [*keys, *options.keep]}
    hidden = _hidden_key(table, tried, groups, columns, values)
    for name in hidden:
        link = keys_of(table[name])
        why = (
            " Rows that share a value are alike in other columns, far beyond chance, so it was taken to tell"
            " the patient; if it does not, --keep it."
        )
        findings.append(_repeats(name, link, why))
        groups = joined(len(table), [groups, link])
    for column, coded in zip(columns, values.T, strict=True):
        name = column.name
        is_id = name in hidden or (column.kind == "integer" and _numbers_the_patients(coded, groups))
        if is_id and name not in options.keep and not names_a_measurement(name):
            findings.append(Finding("identifier", name, f"Column {name!r} labels the patients, and was left out."))
            identifiers.append(name)
    labels = [name for name in [*identifiers, *hidden] if name in identifiers or name in aside]
    best = _best_id(table, [name for name in labels if name not in options.drop], [*keys, *hidden])
    return Patients(groups, findings, best if options.id is None else [options.id])


def _kind_of(cells: pd.Series) -> str | None:
    """What a dropped column would have been taken for."""
    try:
        numbers = padded_numbers(cells)
        _, column, finding = examine(cells if numbers is None else numbers, kept=False)
    except (InputError, TypeError):
        return None
    return finding.kind if finding else column.kind if column else None


def _named_keys(table: pd.DataFrame, options: CohortOptions, identifiers: list[Hashable]) -> list[Hashable]:
    """The columns whose name or spelling is enough to take them as the patient's ID."""
    if options.id is not None:
        return [options.id, *(name for name in identifiers if names_the_patient(name) and name not in options.drop)]
    named = [name for name in table if names_the_patient(name) and name != options.outcome]
    if sure := [name for name in named if 2 < table[name].nunique() < table[name].count()]:
        return sure
    likely = [
        name
        for name in identifiers
        if not names_something_shared(name)
        and _MOST_VISITS < table[name].nunique() < table[name].count() <= _MOST_VISITS * table[name].nunique()
        and not _is_restarted_index(table[name])
    ]
    # Joining on several doubtful columns could chain the whole cohort into one patient.
    return likely[:1]


def _is_restarted_index(cells: pd.Series) -> bool:
    """Whether row numbers repeat as they do when tables are stacked, be they of other patients or the same."""
    if not names_an_index(cells.name):
        return False
    numbers = read_numbers(cells)[0]
    return bool(((np.diff(numbers) == 1) | np.isin(numbers[1:], [0, 1])).all())


def _hidden_key(
    table: pd.DataFrame,
    kinds: dict[Hashable, str | None],
    groups: np.ndarray,
    columns: list[Column],
    values: np.ndarray,
) -> list[Hashable]:
    """The one column, if any, whose repeats the predictors best show to be patients."""
    if not columns:
        return []
    # Among rows already known to be one patient's, any measurement would look like an ID.
    rows = np.unique(groups, return_index=True)[1]
    labels = ("identifier", "many_levels", "free_text")
    tried = {
        name: keys_of(table[name])[rows] for name, kind in kinds.items() if kind in (*labels, "integer", "nominal")
    }
    if not (tried := {name: keys for name, keys in tried.items() if repeats_like_an_id(keys)}):
        return []
    likeness, found = Likeness(columns, values[rows]), {}
    for name, keys in tried.items():
        if bits := likeness.evidence(name, keys, kinds[name] in labels):
            found[name] = (not names_a_measurement(name), kinds[name] in labels, bits)
    return [max(found, key=found.__getitem__)] if found else []


def _numbers_the_patients(numbers: np.ndarray, groups: np.ndarray) -> bool:
    each = numbers[np.unique(groups, return_index=True)[1]]
    return np.array_equal(each[groups], numbers, equal_nan=True) and is_running_number(each)


def _best_id(table: pd.DataFrame, labels: list[Hashable], keys: list[Hashable]) -> list[Hashable]:
    """The one label that should stand beside a risk: it tells the patient, and as little else as it can."""

    def rank(name: Hashable) -> tuple[int, bool, bool, bool]:
        has_words = table[name].dropna().astype(str).str.contains(r"[^\W\d] +[^\W\d]|@").any()
        privacy = max(privacy_of(name), int(has_words))
        return privacy, not names_the_patient(name), name not in keys, names_an_index(name)

    def tells_patients_apart(name: Hashable) -> bool:
        return name in keys or names_the_patient(name) or table[name].nunique() > 0.8 * table[name].count()

    return sorted(filter(tells_patients_apart, labels), key=rank)[:1]


def _repeats(name: Hashable, keys: np.ndarray, why: str) -> Finding:
    rows, patients = shared(keys)
    message = f"Column {name!r} repeats: {rows:,} rows belong to {counted(patients, 'patient')}.{why} {TOGETHER}"
    return Finding("repeated_id", name, message)
