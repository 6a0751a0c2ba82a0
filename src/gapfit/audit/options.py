"""What the user says about a cohort: its outcome, its patients, and their answers to the audit."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict

from gapfit.data.frames import as_list
from gapfit.data.labels import resolve_column
from gapfit.errors import InputError, listing


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


Label = Annotated[str | bool | int | float, BeforeValidator(_plain)]
"""A column's name or a cell's value. The text '0' and the number 0 mean the same."""
Labels = Annotated[list[Label], BeforeValidator(as_list)]


class CohortOptions(BaseModel):
    """How to read a table as a cohort. Where a list is expected, a single value will do."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    outcome: Label | None = None
    event: Labels = []
    """The outcome's values that count as the event."""
    time: Label | None = None
    """The column with each patient's length of follow-up. The outcome then says how it ended."""
    horizon: Annotated[float | None, BeforeValidator(_plain)] = None
    """The time by which the risk counts the event, in the unit of `time`."""
    censored: Labels = []
    """The outcome's values that mean censoring; empty means 0. Any other that is no event competes."""
    drop: Labels = []
    keep: Labels = []
    """Columns confirmed as they are, though the audit would question them or set them aside."""
    keep_all: bool = False
    """Confirm every questioned column. Those set aside stay aside."""
    missing: Annotated[dict[Label, Labels], BeforeValidator(lambda codes: codes or {})] = {}
    """Each column's values that mean "missing"."""
    id: Label | None = None
    """The column that tells which rows belong to one patient."""
    site: Label | None = None
    """The column that tells each row's hospital or centre. It is no predictor."""
    sheet: str | int | None = None
    """In a workbook, the sheet that holds the table: its name, or its number from 1."""
    encoding: str | None = None
    """The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252."""

    def resolved(self, columns: Sequence[Hashable], drop_option: str = "--drop") -> "CohortOptions":
        """The same options with names spelled as in the table. Contradictions are an error.

        `drop_option` is the name by which the user knows `drop`.
        """

        def spelled(name: Hashable, role: str) -> Any:
            return None if name is None else _plain(resolve_column(name, columns, role))

        outcome, patient = spelled(self.outcome, "the outcome"), spelled(self.id, "the patient's ID")
        drop = list(dict.fromkeys(spelled(name, "a column to drop") for name in self.drop))
        keep = list(dict.fromkeys(spelled(name, "a column to keep") for name in self.keep))
        if self.event and outcome is None:
            raise InputError("--event lists values of the outcome, but none is named. Add --outcome COL.")
        time = spelled(self.time, "the follow-up time")
        site = spelled(self.site, "the site")
        self._check_follow_up()
        for first, second, shared in [
            ("--outcome", "--time", {outcome} & {time}),
            ("--time", "--id", {time} & {patient}),
            ("--outcome", "--id", {outcome} & {patient}),
            ("--outcome", drop_option, {outcome} & set(drop)),
            ("--id", "--keep", {patient} & set(keep)),
            (drop_option, "--keep", set(drop) & set(keep)),
            ("--outcome", "--site", {outcome} & {site}),
            ("--time", "--site", {time} & {site}),
            ("--id", "--site", {patient} & {site}),
            ("--site", "--keep", {site} & set(keep)),
        ]:
            if names := sorted(shared - {None}, key=str):
                raise InputError(f"Both {first} and {second} name {listing(names)}. Give a column one role.")
        update = {"outcome": outcome, "time": time, "id": patient, "drop": drop, "keep": keep, "site": site}
        options = self.model_copy(update=update | {"missing": {}})
        for name, codes in self.missing.items():
            options = options.with_missing(spelled(name, "a column with missing codes"), codes)
        return options

    def _check_follow_up(self) -> None:
        if self.time is None:
            if self.horizon is not None or self.censored:
                given = "--censored" if self.horizon is None else "--horizon"
                raise InputError(f"{given} needs each patient's length of follow-up. Name its column with --time.")
        elif self.outcome is None:
            raise InputError("--time needs the status in which follow-up ended. Name its column with --outcome.")

    def confirms(self, column: Hashable) -> bool:
        """Whether every question about the column is answered by keeping it as it is."""
        return self.keep_all or column in self.keep

    def with_missing(self, column: Any, codes: Iterable[Any]) -> "CohortOptions":
        """These options, with more of one column's values declared missing."""
        merged = list(dict.fromkeys([*self.missing.get(column, []), *codes]))
        return self.model_copy(update={"missing": {**self.missing, column: merged}})

    def without(self, column: Any) -> "CohortOptions":
        """These options, with one more column dropped."""
        return self.model_copy(update={"drop": list(dict.fromkeys([*self.drop, column]))})
