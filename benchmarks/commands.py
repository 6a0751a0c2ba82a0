"""Wall time and peak memory of whole commands, workers included, and the factorial study beside stock libraries.

python benchmarks/commands.py DATA [--only demo,support2] [--baseline-seeds N]

Linux only. Run it twice after installing: the first run compiles the kernels.
"""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

SUPPORT_LATER = "death,d.time,slos,sfdm2,charges,totcst,totmcst,avtisst,dnr,dnrday,surv2m,surv6m,prg2m,prg6m,sps,aps"
FACTORIAL = "run factorial --data {data}/heart_failure_uci.csv --data {data}/heart_kaggle_918.csv"
COMMANDS = {
    "demo": "demo",
    "framingham": "compare {data}/framingham.csv --outcome TenYearCHD",
    "support2": f"compare {{data}}/support2.csv --outcome hospdead --drop {SUPPORT_LATER} "
    "--missing meanbp=0,hrt=0,resp=0",
    "factorial": FACTORIAL + " --jobs 2",
    "factorial-one-worker": FACTORIAL + " --jobs 1",
}


def measure(command):
    """Seconds, and the most megabytes that the process and its children held at once."""
    with tempfile.TemporaryDirectory() as folder:
        start, peak, code = time.perf_counter(), 0, None
        process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        # Seldom, since each look takes time from workers that have every core.
        while code is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            with suppress(psutil.TimeoutExpired):
                code = process.wait(timeout=1)
        if code:
            sys.exit(f"{shlex.join(command)} ended with {code}")
        return time.perf_counter() - start, peak / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=lambda text: str(Path(text).resolve()))
    parser.add_argument("--only", default=",".join(COMMANDS))
    parser.add_argument("--baseline-seeds", type=int, default=0, help="also time factorial_sklearn.py on this many")
    arguments = parser.parse_args()
    runs = {
        name: [sys.executable, "-m", "gapfit", *(word.format(data=arguments.folder) for word in COMMANDS[name].split())]
        for name in filter(None, arguments.only.split(","))
    }
    if seeds := arguments.baseline_seeds:
        script = str(Path(__file__).resolve().with_name("factorial_sklearn.py"))
        runs[f"stock libraries, {seeds} seeds"] = [sys.executable, script, arguments.folder, "--seeds", str(seeds)]
    for name, command in runs.items():
        print("{}: {:.1f} s, {:.0f} MB".format(name, *measure(command)), flush=True)
