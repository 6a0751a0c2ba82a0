"""CPU time and peak memory of whole commands, as the table grows.

python -m benchmarks scaling [--tables 10000x30,100000x30] [--only profile,impute]

Linux only. A fifth of the cells are missing. Run it twice after installing: the first run compiles the kernels.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

TABLES = "10000x30,100000x30,1000000x30,10000x500"
COMMANDS = {
    "profile": "profile cohort.csv --outcome died --out profile",
    "impute": "impute cohort.csv --method pmm --out filled.csv",
    "fit": "fit cohort.csv --outcome died --strategy pmm --learner logistic --out model.gapfit",
    "predict": "predict model.gapfit cohort.csv --out risks.csv",
}


def write_cohort(path, rows, columns):
    """Correlated measurements, with a flag in every fifth column and a category in every tenth."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    frailty, table = rng.normal(size=rows), {}
    for j in range(columns):
        score = 0.6 * frailty + 0.8 * rng.normal(size=rows)
        if j % 10 == 9:
            cells = np.array(["north", "east", "south", "west"])[np.digitize(score, [-0.7, 0, 0.7])]
        else:
            cells = (score > 0.4).astype(int) if j % 5 == 0 else np.round(100 + 15 * score, 1)
        table[f"x{j}"] = pa.array(cells, mask=rng.random(rows) < 0.2)
    table["died"] = (rng.logistic(size=rows) < frailty - 1).astype(int)
    csv.write_csv(pa.table(table), path)


def measure(words, folder):
    """CPU seconds and peak megabytes."""
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with Path(folder, "log").open("w+") as log:
        command = [sys.executable, "-m", "gapfit", *words]
        process = subprocess.Popen(command, cwd=folder, env=one_thread, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            sys.exit(f"{words[0]} failed: {log.read()[-2000:]}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tables", default=TABLES)
    parser.add_argument("--only", default=",".join(COMMANDS), help="predict needs fit")
    arguments = parser.parse_args()
    for shape in arguments.tables.split(","):
        with tempfile.TemporaryDirectory() as folder:
            # In a process of its own, since a child's peak starts from its parent's.
            with ProcessPoolExecutor(1) as pool:
                pool.submit(write_cohort, Path(folder, "cohort.csv"), *map(int, shape.split("x"))).result()
            for name in arguments.only.split(","):
                seconds, peak = measure(COMMANDS[name].split(), folder)
                print(f"{shape} {name}: {seconds:.1f} s, {peak:,.0f} MB", flush=True)
