"""Which of a table's columns and values may inform its imputation."""

from collections.abc import Hashable, Iterable
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gapfit.audit import CohortOptions, Question
from gapfit.audit.codes import code_question, probable_codes
from gapfit.audit.cohort import audit_cohort
from gapfit.data.labels import blank_codes, find_columns, is_among, resolve_column, values_named, with_codes
from gapfit.errors import InputError, listing
from gapfit.impute.columnwise import ColumnwiseImputer
from gapfit.options import option_text

_MOST_LEVELS = 100
_REASONS = {
    "identifier": "an identifier",
    "free_text": "free text",
    "many_levels": "too many different texts",
    "date": "dates",
    "constant": "only one value; --keep fills its gaps with it",
    "empty": "empty",
    "dropped": "as asked",
    "padded": "leading zeros, so perhaps codes; --keep reads them as numbers",
}


@dataclass(frozen=True, eq=False)
class Roles:
    """What the audit makes of a table that has no outcome."""

    usable: pd.DataFrame
    """The columns that inform and are filled, with every code blanked."""
    groups: np.ndarray
    missing: dict[Any, list[Any]]
    doubted: dict[Any, list[Any]]
    passed: dict[Hashable, str]
    """Why each other column is passed through."""
    notes: list[str]

    def informing(self, names: Iterable[Hashable], setting: str) -> list[Hashable]:
        """The table's spelling of columns that were given a `setting`."""
        spelled = [resolve_column(name, [*self.usable, *self.passed], f"a column with {setting}") for name in names]
        for name in self.passed.keys() & spelled:
            raise InputError(
                f"Column {name!r} is passed through ({self.passed[name]}), so it can have no {setting}. "
                "Leave it out or, if it is a measurement, --keep it."
            )
        return spelled

    def with_categories(self, names: Iterable[Hashable]) -> "Roles":
        """These roles, with some columns of numbers read as unordered codes."""
        coded = self.informing(names, "categories")
        for name in coded:
            if (count := self.usable[name].nunique()) > min(_MOST_LEVELS, max(10, self.usable[name].count() / 2)):
                raise InputError(
                    f"Column {name!r} has {count:,} different values, too many for categories. Leave it out."
                )
        return replace(self, usable=self.usable.astype(dict.fromkeys(coded, "category")))


def find_roles(frame: pd.DataFrame, options: CohortOptions) -> Roles:
    """Audit a table. A value that may be a code is neither trusted nor filled, so no question needs to stop it."""
    audit = audit_cohort(frame, options, to_impute=True)
    given = audit.options.missing
    declared = {name: with_codes(frame[name], codes) for name, codes in given.items()}
    passed = {each.column: _REASONS[each.kind] for each in audit.findings if each.leaves_column_out}
    passed |= {each.column: _REASONS["padded"] for each in audit.questions if each.kind == "padded"}
    questions = [each for each in audit.questions if each.codes and each.column not in passed]
    doubted: dict[Any, list[Any]] = {}
    for question in questions:
        doubted.setdefault(question.column, []).extend(question.codes)
    usable = audit.without_doubted_codes.drop(columns=list(passed), errors="ignore")
    notes = [*map(_doubt, questions), *_unused_codes(frame, given)]
    return Roles(
        usable, audit.groups, declared, doubted, {name: passed[name] for name in frame if name in passed}, notes
    )


def for_new_table(
    saved: ColumnwiseImputer, frame: pd.DataFrame, options: CohortOptions
) -> tuple[ColumnwiseImputer, list[str]]:
    """A copy of a fitted imputer that also knows this table's codes, and notes on those that it doubts."""
    options = options.resolved(list(frame.columns))
    imputer, notes = copy(saved), _unused_codes(frame, options.missing)
    imputer.missing, imputer.doubted = dict(saved.missing or {}), {}
    names = saved.schema_.names
    for column, position in zip(saved.schema_.columns, find_columns(names, list(frame.columns)), strict=True):
        if position is None:
            continue
        label, name = frame.columns[position], column.name
        imputer.missing[name] = declared = [*imputer.missing.get(name, []), *options.missing.get(label, [])]
        if label in options.keep:
            continue
        cells = blank_codes(frame[[label]], {label: declared})[label]
        earlier = [code for code in (saved.doubted or {}).get(name, []) if is_among(cells, [code]).any()]
        questions = []
        if earlier:
            message = f"Column {label!r} has {listing(earlier)}, which probably meant missing in the training rows."
            questions.append(Question(label, "missing_code", message, tuple(earlier)))
        if not column.levels:
            # A few new rows give nothing to judge a value by, so the training range stands beside them.
            usual = pd.Series(np.linspace(column.low, column.high, 101))
            found = probable_codes(pd.concat([cells.mask(is_among(cells, earlier)), usual]).rename(label))
            novel = [
                each for each in found if isinstance(each.value, str) or not column.low <= each.value <= column.high
            ]
            questions += [code_question(label, novel)] * bool(novel)
        imputer.doubted[name] = [code for question in questions for code in question.codes]
        notes += map(_doubt, questions)
    return imputer, notes


def _doubt(question: Question) -> str:
    return (
        f"{question.message} Such cells stay as they are, and informed no imputation. To fill them, add "
        f"{question.answer}; if they are real, {option_text('keep', [question.column])}."
    )


def _unused_codes(frame: pd.DataFrame, declared: dict[Any, list[Any]]) -> list[str]:
    return [
        f"Column {name!r} has no cell with {listing(absent)}, which was declared missing. Check the spelling."
        for name, codes in declared.items()
        if (absent := [code for code in codes if not is_among(frame[name], values_named(frame[name], [code])).any()])
    ]
