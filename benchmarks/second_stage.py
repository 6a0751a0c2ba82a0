"""What the second stage of a comparison adds, in CPU seconds, for each candidate that might be chosen.

python benchmarks/second_stage.py STUDY.toml [STRATEGY/LEARNER ...]

STUDY.toml is that of any `gapfit compare` folder. One fold is timed, and scaled up to the whole study.
"""

import sys
import time

from threadpoolctl import threadpool_limits

from gapfit.study.cells import run_tasks
from gapfit.study.cohorts import prepare_cohorts
from gapfit.study.entries import Catalogue
from gapfit.study.files import read_study
from gapfit.study.second_stage import plan_second_stage
from gapfit.study.tables import read_cohort
from gapfit.study.tasks import plan_tasks


def seconds(tasks, data):
    start = time.process_time()
    run_tasks(tasks, [data] * len(tasks))
    return time.process_time() - start


def main(path, *candidates):
    study = read_study(path)
    data = prepare_cohorts(study, [read_cohort(study.cohorts[0], None)[1]])[0].data
    tasks = list(plan_tasks(Catalogue(study), [data]))
    first = [task for task in tasks if task.cell == tasks[0].cell]
    every = [(entry.strategy, entry.learner) for task in first for entry in task.entries]
    wanted = [tuple(name.split("/")) for name in candidates] or every
    # Loads the kernels and libraries, which a real run pays for once.
    seconds(plan_second_stage(first, data, ("mean", "xgboost"), 0)[:1], data)
    whole = seconds(first, data) * len({task.cell for task in tasks})
    print(f"first stage: {whole:.1f} s")
    for names in wanted:
        later = plan_second_stage(first, data, names, 0)
        stress, refits = (study.splits.folds * seconds(part, data) for part in (later[:1], later[1:]))
        print(f"{'/'.join(names):28} stress {stress:5.1f} s, refits {refits:5.1f} s: {(stress + refits) / whole:.0%}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
