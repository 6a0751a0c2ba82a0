"""Time gapfit beside its fastest peers, with accuracy and peak memory. Run it from the repository, on Linux.

    python -m benchmarks                            every group but `studies`
    python -m benchmarks imputers learners/knn      a group, and one operation of another
    python -m benchmarks pmm --tables 300x12        one row
    python -m benchmarks studies --data DATA        whole studies on real cohorts
    python -m benchmarks SCRIPT ...                 a longer study of accuracy or cost, with its own arguments

R's peers need Rscript on the PATH, and miceforest needs MICEFOREST_PYTHON. docs/benchmarks.md has the method.
"""

import argparse
import os
import runpy
import sys
import warnings
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from benchmarks import THREADS

HERE = Path(__file__).parent
GROUPS = ["imputers", "learners", "metrics", "stats", "analyses", "files", "commands", "studies"]
SCRIPTS = {
    path.stem.replace("_", "-"): ".".join(path.relative_to(HERE.parent).with_suffix("").parts)
    for path in sorted([*HERE.glob("recommendation.py"), *HERE.glob("scripts/*.py")])
    if '__name__ == "__main__"' in path.read_text(encoding="utf-8")
}


def parse(arguments):
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog=f"groups: {', '.join(GROUPS)}\nscripts: {', '.join(SCRIPTS)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="GROUP, OPERATION or GROUP/OPERATION")
    parser.add_argument("--tables", default="", help="only those whose names hold one of these, as in 300x12,cat")
    parser.add_argument("--seed", type=int, default=0, help="of the generated inputs")
    parser.add_argument("--limit", type=float, default=8, help="CPU seconds after which a beaten peer is stopped")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="of commands; cpu on a busy machine")
    parser.add_argument("--data", type=Path, default=Path(), help="the folder of real cohorts, for `studies`")
    parser.add_argument("--out", type=Path, default=Path("gapfit-benchmarks"), help="for results.md and results.csv")
    parser.add_argument("--fresh", action="store_true", help="time the peers again")
    parser.add_argument("--alone", action="store_true", help="time gapfit without its peers")
    parser.add_argument("--list", action="store_true", help="name the operations and their tables, and stop")
    return parser.parse_args(arguments)


def select(names, tables):
    """Each chosen group, contest and case."""
    names = names or [group for group in GROUPS if group != "studies"]
    named = {name.partition("/")[0] for name in names}
    chosen, used = [], set()
    for group in [group for group in GROUPS if group in named or not named <= set(GROUPS)]:
        for contest in import_module(f"benchmarks.{group}").CONTESTS:
            own = [contest.name, contest.subject]
            if matched := set(names) & {group, *own, *(f"{group}/{name}" for name in own)}:
                used |= matched
                chosen += [(group, contest, case) for case in contest.cases if any(t in str(case) for t in tables)]
    if unknown := set(names) - used:
        sys.exit(f"Nothing is called {', '.join(sorted(unknown))}. --list names the operations.")
    return chosen or sys.exit(f"No table's name holds {', '.join(tables)}. --list names the tables.")


def main(arguments):
    # Before numpy is imported. Programs that the benchmarks start inherit it.
    os.environ.update(dict.fromkeys(THREADS, "1"))
    warnings.simplefilter("ignore")
    if arguments and arguments[0] in SCRIPTS:
        sys.argv = arguments
        runpy.run_module(SCRIPTS[arguments[0]], run_name="__main__", alter_sys=True)
        return
    options = parse(arguments)
    chosen = select(options.names, options.tables.split(","))
    if options.list:
        print(*(f"{group}/{contest.name}: {case}" for group, contest, case in chosen), sep="\n")
        return

    from benchmarks import results
    from benchmarks.harness import Harness

    harness, rows = Harness(options.seed, options.limit, options.fresh, options.clock), []
    options.out.mkdir(parents=True, exist_ok=True)
    for group, contest, case in chosen:
        contest = replace(contest, peers={}) if options.alone else contest
        for row in harness.run(contest, replace(case, folder=options.data) if group == "studies" else case):
            rows.append(row | {"group": group})
            print(results.line(row) if row["fastest"] else f"    also {results.line(row)}", file=sys.stderr, flush=True)
        results.in_order(rows).to_csv(options.out / "results.csv", index=False, float_format="%.4g")
    (options.out / "results.md").write_text(text := results.markdown(results.in_order(rows)), encoding="utf-8")
    print(text)
    if any(row["status"] != "ok" for row in rows):
        sys.exit("gapfit failed on some of these.")


if __name__ == "__main__":
    main(sys.argv[1:])
