"""Reading and writing each format. The score is the share of cells that survive."""

from functools import cache, partial
from types import SimpleNamespace

import pandas as pd
import pyreadstat
from pyarrow import Table, csv

import gapfit
from benchmarks.contest import Contest, Score
from benchmarks.sides import new_folder
from benchmarks.tables import HUGE, LARGE, SMALL, generate
from gapfit.data.output import write_table

READERS = {
    "csv": {"pandas on Arrow": partial(pd.read_csv, engine="pyarrow"), "pandas": pd.read_csv},
    "parquet": {"pandas": pd.read_parquet},
    "xlsx": {"pandas on calamine": partial(pd.read_excel, engine="calamine")},
    "dta": {"pandas": pd.read_stata},
    "sav": {"pandas": pd.read_spss},
}
WRITERS = {
    "csv": {
        "Arrow": lambda frame, path: csv.write_csv(Table.from_pandas(frame), path),
        "pandas": lambda frame, path: frame.to_csv(path, index=False),
    },
    "parquet": {"pandas": lambda frame, path: frame.to_parquet(path)},
    "xlsx": {"pandas on XlsxWriter": lambda frame, path: frame.to_excel(path, index=False, engine="xlsxwriter")},
    "dta": {"pandas": lambda frame, path: frame.to_stata(path, write_index=False, version=118)},
    "sav": {"pyreadstat": lambda frame, path: pyreadstat.write_sav(frame, str(path))},
}


@cache
def saved(suffix, table):
    frame, folder = generate(table).given, new_folder()
    [*WRITERS[suffix].values()][-1](frame, folder / f"cohort.{suffix}")
    return SimpleNamespace(frame=frame, path=folder / f"cohort.{suffix}")


def _read(reader, data):
    return reader(data.path)


def _write(writer, data):
    path = data.path.with_stem("written")
    writer(data.frame, path)
    return path.read_bytes()


def intact(data, answer):
    if isinstance(answer, bytes):
        (path := data.path.with_stem("answer")).write_bytes(answer)
        answer = [*READERS[path.suffix[1:]].values()][-1](path)
    # Stata and SPSS have no missing text but the empty one.
    ours, theirs = (frame.astype(object).fillna("").to_numpy() for frame in (data.frame, answer))
    return (ours == theirs).mean()


def contest(name, suffix, side, ours, peers):
    cases = [SMALL[1], LARGE[0]] if suffix == "xlsx" else [SMALL[1], LARGE[1], HUGE]
    peers = {label: partial(side, peer) for label, peer in peers.items()}
    score = Score("cells intact", intact, 0)
    return Contest(f"{name}, {suffix}", partial(saved, suffix), partial(side, ours), peers, score, cases)


CONTESTS = [
    *(contest("read_table", suffix, _read, gapfit.read_table, peers) for suffix, peers in READERS.items()),
    *(contest("write_table", suffix, _write, write_table, peers) for suffix, peers in WRITERS.items()),
]
