"""Whether the default stack beats or ties its base learners on small cohorts, and what a frugal tree gives up.

    python -m benchmarks small-cohorts DATA

Each learner is trained on ten samples of 200 patients, with median imputation, and scored on up to 2,000 others.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.scripts.cohorts import framingham, large, small
from gapfit import RiskModel, metrics
from gapfit.data.bundled import PBC

TRAINING, SAMPLES = 200, 10


def cohorts(folder):
    failure, pbc = pd.read_csv(folder / "heart_failure_uci.csv"), pd.read_csv(PBC)
    return {
        "Kaggle heart": small(folder),
        "Heart failure": (failure.drop(columns=["time", "DEATH_EVENT"]), failure["DEATH_EVENT"].to_numpy()),
        "PBC": (pbc.drop(columns=["id", "time", "status"]), (pbc["status"] == 2).to_numpy()),
        "SUPPORT2": large(folder),
        "Framingham": framingham(folder),
    }


def main(folder):
    rows = []
    for name, (frame, event) in cohorts(folder).items():
        for seed in range(SAMPLES):
            train, test = np.split(np.random.default_rng(seed).permutation(len(frame))[: TRAINING + 2000], [TRAINING])
            for learner in ("logistic", "forest", "stack", "frugal-tree"):
                model = RiskModel("median", learner, random_state=seed).fit(frame.iloc[train], event[train])
                rows.append((name, learner, metrics.scaled_brier(event[test], model.predict_risk(frame.iloc[test]))))
    scores = pd.DataFrame(rows, columns=["cohort", "learner", "scaled Brier score"])
    print(scores.pivot_table(index="cohort", columns="learner", sort=False).round(3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
