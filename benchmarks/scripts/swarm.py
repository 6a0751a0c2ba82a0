"""The swarm against random search, on the same validation rows and the same budget of evaluations.

python -m benchmarks swarm DATA
"""

import argparse

import pandas as pd
from scipy.stats import wilcoxon

import gapfit
from benchmarks.scripts.public_tables import hide, load

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--seeds", type=int, default=4)
    options = parser.parse_args()

    found = []
    for name in ["wisconsin", "diabetes", "boys", "heart-1025"]:
        truth = load(name, options.data)
        for seed in range(options.seeds):
            for search in ["swarm", "random"]:
                imputer = gapfit.make_imputer(
                    "pso-stack", search=search, patience=None, search_columns=3, base_learners=1, random_state=seed
                )
                learners = imputer.fit(truth.mask(hide(truth, "mcar", seed))).inspection()["learners"]
                found += [{"table": name, "seed": seed, "search": search, **learner} for learner in learners]

    errors = pd.DataFrame(found).pivot_table("error", ["learner", "table", "seed"], "search").drop("linear")
    errors["swarm better"], errors["random better"] = errors.swarm < errors.random, errors.random < errors.swarm
    print(errors.groupby("learner").mean().round(4), errors.mean().round(4), sep="\n\n")
    print(f"{len(errors)} pairs, Wilcoxon p = {wilcoxon(errors.swarm, errors.random).pvalue:.2g}")
