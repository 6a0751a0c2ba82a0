"""Mean held-out calibration slope of the default learners, by cohort, training size and strategy.

python -m benchmarks calibration DATA
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import gapfit
from benchmarks.scripts import cohorts

REPLICATES = {300: 30, 2000: 5, 7000: 3}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data
    rows = []
    for load in (cohorts.small, cohorts.framingham, cohorts.large):
        frame, y = load(folder)
        for size, replicates in REPLICATES.items():
            for seed in range(replicates if size < len(y) else 0):
                train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [size])
                for strategy in ("mean", "mean+bagged", "mice"):
                    for learner in ("logistic", "forest", "xgboost"):
                        model = gapfit.RiskModel(strategy, learner, random_state=seed).fit(frame.iloc[train], y[train])
                        slope = gapfit.metrics.slope(y[test[:3000]], model.predict_risk(frame.iloc[test[:3000]]))
                        rows.append((load.__name__, size, strategy, learner, slope))
    slopes = pd.DataFrame(rows, columns=["cohort", "rows", "strategy", "learner", "slope"])
    print(slopes.pivot_table("slope", ["cohort", "rows"], ["learner", "strategy"]).round(2).to_string())
