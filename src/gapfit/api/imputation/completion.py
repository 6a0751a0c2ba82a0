"""A user's table with its gaps filled, once or several times."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gapfit.api.imputation.contest import Contest
from gapfit.api.imputation.files import GivenTable
from gapfit.api.imputation.notes import cautions_on, notes_on_patients
from gapfit.api.imputation.result import Imputation
from gapfit.api.imputation.roles import Roles, find_roles, for_new_table
from gapfit.api.progress import log
from gapfit.audit import CohortOptions
from gapfit.data.frames import as_list
from gapfit.data.labels import resolve_column
from gapfit.data.schema import Schema
from gapfit.errors import InputError, listing
from gapfit.impute.chained import ChainedImputer
from gapfit.impute.columnwise import ColumnwiseImputer, one_table
from gapfit.impute.mice import MICEImputer
from gapfit.impute.mice_forest import MICEForestImputer
from gapfit.impute.patients import fixed_columns
from gapfit.inference.imputation import proper_imputer
from gapfit.model import load
from gapfit.options import split_list
from gapfit.registry import MOST_DRAWS
from gapfit.validated import validated

_BEST_GUESS, _PROPER = "auto", "pmm"
"""The defaults. Matching gives values that were observed, so no clipping or rounding biases its draws."""
_WITHOUT_ROWS: dict[Any, dict[str, Any]] = {
    "auto": {"neighbours": False},
    "pso-stack": {"candidates": "forest,xgboost,linear,ridge"},
}
_SLOW_CELLS = 200_000
_ROWS_A_TERM = 5
"""A regression on more columns than this allows draws so much noise that associations fade."""


def complete(
    data: Any,
    method: Any = None,
    *,
    m: int = 1,
    methods: Mapping[Any, Any] | None = None,
    bounds: Mapping[Any, Any] | None = None,
    missing: Mapping[Any, Any] | None = None,
    categories: Any = None,
    leave: Any = None,
    ignore: Any = None,
    keep: Any = None,
    id: Hashable | None = None,
    sweeps: int | None = None,
    repeats: int = 5,
    seed: int = 0,
    reusable: bool = False,
    without_rows: bool = False,
    imputer: Any = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Imputation:
    """Fill the gaps of a frame or a file, and change nothing else; docs/impute.md has the details.

    method, m
        By default "auto" or, for `m` above 1, "pmm". Of a list, the most accurate over `repeats` maskings is used.
    methods, bounds, missing
        For some columns, as in {"chol": "pmm"}, {"chol": (100, 600)} and {"chol": [0]}.
    categories
        Columns whose numbers are unordered codes.
    leave, ignore
        Columns whose gaps stay. Those to `leave` still inform the others.
    keep, id
        Columns that are right as they are, though the audit doubts them; and the one that tells the patient.
    reusable
        Model complete columns too, so that the result's `imputer` can be saved and serve new rows.
    without_rows
        Have that imputer keep no patient's row: stacks go without neighbours, and other such methods are refused.
    imputer
        Such an imputer, or its file. Nothing is then learned from `data`.
    """
    source = GivenTable.read(data, id, sheet, encoding)
    frame = source.frame
    ignored = [resolve_column(name, list(frame), "a column to ignore") for name in as_list(ignore)]
    options = validated(CohortOptions, {"missing": missing, "keep": keep, "drop": ignored, "id": id})
    if imputer is not None:
        fitting = {"method": method, "methods": methods, "bounds": bounds, "leave": leave, "ignore": ignore}
        for name, value in (fitting | {"categories": categories, "m": m != 1, "sweeps": sweeps}).items():
            if as_list(value or None):
                raise InputError(f"A saved imputer keeps its own settings, so it takes no {name!r}. Leave that out.")
        return _apply(imputer, source, options)

    for name, count in {"m": m, "repeats": repeats, "sweeps": 1 if sweeps is None else sweeps}.items():
        if not isinstance(count, int | np.integer) or not 1 <= count <= MOST_DRAWS:
            raise InputError(f"{name} is {count!r}. Give a whole number, from 1 to {MOST_DRAWS:,}.")
    if m > 1:
        source.check_stackable()
    making = _Making(m, sweeps, without_rows)
    listed = (
        split_list([method]) if isinstance(method, str) else [method] if hasattr(method, "fit") else as_list(method)
    )
    general = {_name(each): making.of(each) for each in listed or [_PROPER if m > 1 else _BEST_GUESS]}
    roles = find_roles(frame, options).with_categories(as_list(categories))
    settings = _column_settings(roles, making, methods or {}, bounds or {}, as_list(leave))
    candidates = {
        name: ColumnwiseImputer(method=made, m=m, random_state=seed, **settings) for name, made in general.items()
    }
    contest = Contest(candidates, roles.groups, repeats, seed, every_column=reusable)
    if len(candidates) > 1:
        log.info("Ranking %s on hidden cells.", listing(candidates))
        schema = Schema.learn(roles.usable)
        contest.hold(schema, schema.encode(roles.usable).values)
    fitted = candidates[contest.winner].traced()
    if roles.usable.size * m > _SLOW_CELLS:
        log.info(
            "Imputing %s rows by %s. On a table of this size that takes a while.", f"{len(frame):,}", contest.winner
        )
    matrices = fitted.fit_usable(roles.usable, roles.groups, reusable)
    own = dict(zip(settings["methods"], map(_name, (methods or {}).values()), strict=True))
    encoded = fitted.read(frame)
    result = Imputation(source, fitted, encoded, matrices, reusable, contest.winner, own, roles.passed, contest)
    fixed = [fitted.schema_.names[j] for j in fixed_columns(encoded.values, roles.groups)]
    result.notes += [*roles.notes, *notes_on_patients(result, roles.groups, fixed), *cautions_on(result)]
    return result.logged()


@dataclass
class _Making:
    """Imputers from methods. Columns that name the same method share one, and so are drawn together."""

    m: int
    sweeps: int | None
    without_rows: bool

    def __post_init__(self) -> None:
        self._made: dict[Any, Any] = {}

    def of(self, method: Any) -> Any:
        method = _name(method) if isinstance(method, str) else method
        if self.m > 1 and not isinstance(method, str):
            raise InputError("With m above 1, give the method by name: mice, pmm or mice-forest.")
        if method not in self._made:
            made = self._made[method] = proper_imputer(method) if self.m > 1 else one_table(method)
            if self.m > 1 and isinstance(made, MICEImputer):
                made.set_params(rows_a_term=_ROWS_A_TERM)
            if self.m > 1 and isinstance(made, MICEForestImputer):
                made.set_params(screen=True)
            if self.sweeps and isinstance(made, ChainedImputer):
                made.set_params(sweeps=self.sweeps)
            if self.without_rows and made.set_params(**_WITHOUT_ROWS.get(method, {})).holds_rows:
                raise InputError(
                    f"Method {_name(method)!r} keeps patients' rows, which would be in the saved file. Choose "
                    "another, or add --store-rows and guard that file like the data."
                )
        return self._made[method]


def _name(method: Any) -> str:
    return method.strip().lower() if isinstance(method, str) else repr(method)


def _column_settings(
    roles: Roles, making: _Making, methods: Mapping[Any, Any], bounds: Mapping[Any, Any], leave: list[Any]
) -> dict[str, Any]:
    left = [resolve_column(name, [*roles.usable, *roles.passed], "a column to leave alone") for name in leave]
    return {
        "methods": dict(zip(roles.informing(methods, "method"), map(making.of, methods.values()), strict=True)),
        "bounds": dict(zip(roles.informing(bounds, "bounds"), bounds.values(), strict=True)),
        "leave": [name for name in left if name not in roles.passed],
        "missing": roles.missing,
        "doubted": roles.doubted,
    }


def _apply(saved: Any, source: GivenTable, options: CohortOptions) -> Imputation:
    fitted = load(saved) if isinstance(saved, str | Path) else saved
    if not isinstance(fitted, ColumnwiseImputer) or not hasattr(fitted, "schema_"):
        raise InputError(
            f"The imputer is a {type(fitted).__name__}, and not from `gapfit impute --save` or "
            "`gapfit.complete(..., reusable=True)`. Give one of those. For a risk model, use `gapfit predict`."
        )
    if fitted.m > 1:
        source.check_stackable()
    imputer, notes = for_new_table(fitted, source.frame, options)
    encoded = imputer.read(source.frame)
    others = source.frame.columns.delete(encoded.positions)
    passed = dict.fromkeys(others, "not among the saved imputer's columns")
    result = Imputation(
        source, imputer, encoded, imputer.fill_matrix(encoded.values), True, "the saved imputer", {}, passed
    )
    result.notes += notes
    return result.logged()
