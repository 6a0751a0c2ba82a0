"""What each imputer gains from a second core, from a frame to its completed frames. It needs a quiet machine.

python -m benchmarks cores
"""

import argparse
import time

from threadpoolctl import threadpool_limits

import gapfit
from benchmarks.tables import Table, generate

CASES = {
    "knn": (15_000, 30, {}),
    "gower": (10_000, 30, {}),
    "mice": (20_000, 30, {"sweeps": 3}),
    "pmm": (20_000, 30, {"sweeps": 3}),
    "mice-forest": (5_000, 20, {"sweeps": 2}),
    "missforest": (5_000, 20, {"sweeps": 2}),
    "ppca": (20_000, 30, {}),
    "bpca": (50_000, 30, {}),
    "hotdeck": (50_000, 30, {}),
    "auto": (3_000, 12, {}),
    "best": (5_000, 20, {"candidates": "knn,bpca"}),
    "pso-stack": (2_000, 6, {"evaluations": 4}),
}


def timed(imputer, table, threads):
    frame = generate(table).given
    with threadpool_limits(threads):
        start = time.perf_counter()
        draws = imputer.fit_draws(frame)
        return time.perf_counter() - start, draws


def main():
    for name, (rows, columns, settings) in CASES.items():
        imputer, table = gapfit.make_imputer(name, random_state=0, **settings), Table(rows, columns, "num", 20)
        timed(imputer, table.warm_up, 1)
        (one, first), (two, second) = (timed(imputer, table, threads) for threads in (1, 2))
        same = "identical" if all(a.equals(b) for a, b in zip(first, second, strict=True)) else "DIFFERENT"
        print(f"{name} on {table}: {one:.2f} s, then {two:.2f} s; {one / two:.1f}x, {same}", flush=True)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    main()
