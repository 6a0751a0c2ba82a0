"""Making gaps in a user's table on purpose."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gapfit.ampute import MECHANISMS, choose_columns, make_mechanism
from gapfit.audit.unusable import examine
from gapfit.data.frames import as_frame, as_list, frame_like
from gapfit.data.labels import find_columns, resolve_column
from gapfit.data.output import Out, write_table
from gapfit.data.reading import Source, open_table
from gapfit.data.schema import Schema
from gapfit.errors import InputError, listing
from gapfit.seeds import derive_seed


@dataclass(frozen=True, repr=False)
class Amputation:
    """A table with gaps made in it, and how many."""

    table: pd.DataFrame
    """The table as given, but for the hidden cells. Whole numbers that lose a cell become nullable."""
    hidden: pd.DataFrame
    """True for each cell that was hidden, and False for one that was already missing."""
    rates: pd.Series
    """For each listed column, the share of its observed cells that were hidden."""
    rate: float
    """That share over all the listed columns, which the nominal rate aims at."""
    driver: Hashable | None
    source: Source | None

    def write(self, out: Out) -> None:
        """Save `table` in the format of the extension, with a file's other cells and its labels as they were."""
        write_table(self.table, out, self.source)

    def __repr__(self) -> str:
        driven = "" if self.driver is None else f" The driver, {self.driver!r}, was not masked."
        count = self.hidden.to_numpy().sum()
        lead = f"Hid {self.rate:.1%} of the observed cells in these columns ({count:,} in all).{driven}"
        return "\n".join([lead, *(f"{rate:8.1%}  {name}" for name, rate in self.rates.items())])


def ampute(
    data: Any,
    mechanism: str,
    rate: float,
    columns: Iterable[Hashable] | None = None,
    driver: Hashable | None = None,
    seed: int = 0,
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    **settings: Any,
) -> Amputation:
    """Hide about `rate` of the observed cells in `columns` of a frame or a file; see docs/mechanisms.md.

    By default the columns are the numeric measurements, and never identifiers, dates or free text.
    The mechanism is fitted on every row, and `settings` are its own, such as `size` for "panel".
    """
    method = make_mechanism(mechanism, rate, **settings)
    if driver is not None and not method.driven:
        driven = listing(name for name, kind in MECHANISMS.items() if kind.driven)
        raise InputError(f"The mechanism {mechanism!r} takes no driver. Leave it out, or choose {driven}.")
    source = open_table(data, sheet=sheet, encoding=encoding) if isinstance(data, str | os.PathLike) else None
    frame = source.frame if source else as_frame(data)
    labels = frame.columns.tolist()
    find_columns([], labels)

    named = [resolve_column(name, labels, "a column to mask") for name in as_list(columns)]
    named = named or _measurements(frame)
    drivers = [] if driver is None else [resolve_column(driver, labels, "the driver")]
    usual = [labels[j] for j in method.usual_drivers(labels)]
    used = _readable(frame, [labels.index(name) for name in [*named, *(drivers or usual)]])
    schema = Schema.learn(used)
    listed, position = choose_columns(schema, named, *drivers)
    values = schema.encode(used).values
    method.fit(values, schema.layout, listed, position, schema.names)
    mask = method.mask(values, derive_seed(seed, "ampute"))

    hidden = np.zeros(frame.shape, dtype=bool)
    hidden[:, [labels.index(name) for name in schema.names]] = mask
    lost, observed = mask[:, listed].sum(axis=0), np.sum(~np.isnan(values[:, listed]), axis=0)
    return Amputation(
        table=frame_like(frame, map(_masked, (cells for _, cells in frame.items()), hidden.T)),
        hidden=pd.DataFrame(hidden, frame.index, frame.columns),
        rates=pd.Series(lost / observed, [schema.names[j] for j in listed], name="rate"),
        rate=float(lost.sum() / observed.sum()),
        driver=None if method.driver_ is None else schema.names[method.driver_],
        source=source,
    )


def _measurements(frame: pd.DataFrame) -> list[Hashable]:
    """The default columns, chosen among those that the audit would let a model use."""
    usable = [examine(cells, kept=False)[1] is not None for _, cells in frame.items()]
    schema = Schema.learn(frame.loc[:, usable])
    return [schema.names[j] for j in choose_columns(schema)[0]]


def _readable(frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    """Those columns, with dates read as dates so that later counts as higher."""
    used = frame.take(list(dict.fromkeys(positions)), axis=1)
    for position, (name, kind) in enumerate(used.dtypes.items()):
        if kind.kind in "fiu":
            continue
        cells, column, finding = examine(used.iloc[:, position], kept=True)
        if column is None and finding is not None and finding.kind == "date":
            raise InputError(f"Column {name!r} holds dates in another form than YYYY-MM-DD. Write them so.")
        used.isetitem(position, cells)
    return used


def _masked(cells: pd.Series, lost: np.ndarray) -> Any:
    if cells.dtype == np.float64:
        return np.where(lost, np.nan, cells.to_numpy())
    if not lost.any():
        # `mask` would give a view, and an array outside its Series is not copied when written to.
        return cells.array.copy()
    return (cells.convert_dtypes() if cells.dtype.kind in "iub" else cells).mask(lost).array
