"""Reading beside pandas, and how its cost grows: python benchmarks/reading.py [--quick]

Each read runs in a process of its own, on one thread. Times are CPU seconds, and memory is the process's peak.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from gapfit.data.output import write_table
from gapfit.data.reading import read_table

PANDAS = {
    ".csv": pd.read_csv,
    ".parquet": pd.read_parquet,
    ".dta": pd.read_stata,
    ".sav": pd.read_spss,
    ".xlsx": lambda path: pd.read_excel(path, engine="calamine"),
}
READERS = {"gapfit": read_table, "pandas": lambda path: PANDAS[path.suffix](path)}
QUICK = [(".csv", 10_000, 30), (".csv", 100_000, 30), (".csv", 10_000, 500)]
QUICK += [(suffix, 10_000, 30) for suffix in (".parquet", ".dta", ".sav", ".xlsx")]
LARGE = [(".csv", 1_000_000, 30), (".csv", 100_000, 500), (".parquet", 1_000_000, 30)]


def cohort(rows, columns):
    """Of each five columns, three are laboratory values, one is whole and one is text. A tenth of cells is missing."""
    rng = np.random.default_rng(0)
    makers = [
        *[lambda: rng.lognormal(3, 1, rows).round(2)] * 3,
        lambda: rng.integers(18, 95, rows),
        lambda: pd.Categorical.from_codes(rng.integers(3, size=rows), ["never", "former", "current"]),
    ]
    return pd.DataFrame({f"x{j}": pd.Series(makers[j % 5]()).mask(rng.random(rows) < 0.1) for j in range(columns)})


def measure(reader, path):
    pa.set_cpu_count(1)
    # Once on a small file, so that imports are not timed.
    READERS[reader](path.with_stem("small"))
    start = time.process_time()
    shape = READERS[reader](path).shape
    print(json.dumps([time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, shape]))


def step(*arguments):
    return subprocess.run([sys.executable, __file__, *map(str, arguments)], check=True, stdout=subprocess.PIPE).stdout


def main(cases):
    print("| Format | Table | gapfit, s | pandas, s | gapfit, MB | pandas, MB |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for suffix, rows, columns in cases:
            path = Path(folder, "cohort" + suffix)
            # Elsewhere, since a child starts with its parent's peak.
            step("write", path, rows, columns)
            ours, theirs = (json.loads(step(reader, path)) for reader in READERS)
            assert ours[2] == theirs[2] == [rows, columns]
            figures = f"{ours[0]:.2f} | {theirs[0]:.2f} | {ours[1]:,.0f} | {theirs[1]:,.0f}"
            print(f"| {suffix} | {rows:,} x {columns} | {figures} |", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["write", path, rows, columns]:
            write_table(cohort(int(rows), int(columns)), path)
            write_table(cohort(50, 5), Path(path).with_stem("small"))
        case [reader, path]:
            measure(reader, Path(path))
        case options:
            main(QUICK if options == ["--quick"] else QUICK + LARGE)
