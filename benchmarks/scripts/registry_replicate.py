"""One replicate of the registry study's 23 algorithms at the paper's size, in CPU time on one core.

    python -m benchmarks registry-replicate [--rates 0,0.15,0.3] [--rows 14738]

It runs the recipe `registry` on a simulated cohort of 50 predictors, from the table to the analyses, and scales
the time to the paper's 200 replicates and two outcomes. For a quicker estimate, name fewer rates: the time is
then scaled up to all three.
"""

import argparse
import time

import gapfit
from gapfit.study.files import read_study

REPLICATES, OUTCOMES = 200, 2


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rates", default="0,0.15,0.3")
    parser.add_argument("--rows", type=int, default=14_738)
    options = parser.parse_args()

    study, rates = read_study("registry").model_dump(), [float(rate) for rate in options.rates.split(",")]
    conditions = len(study["arms"]["main"]["rates"]) / len(rates)
    study["arms"]["main"]["rates"] = rates
    cohort = {"time": "time", "outcome": "status", "event": 1, "horizon": 180, "keep_all": True}
    frame = gapfit.simulate_registry(options.rows).frame

    start = time.process_time()
    result = gapfit.run(study, frame, repeats=1, jobs=1, **cohort)
    times = result.tables["timings"]
    measured = time.process_time() - start
    assert (result.records["status"] == "ok").all(), result.failures

    table = times.pivot_table("learner_seconds", "strategy", "learner", aggfunc="sum", sort=False)
    # The learners share an imputation.
    once = times.drop_duplicates(["strategy", "rate"]).set_index("strategy")
    table.insert(0, "imputing", (once["training_seconds"] + once["test_seconds"]).groupby(level=0).sum())
    replicate = conditions * measured
    print("CPU seconds in one replicate, as if nothing were shared:")
    print((conditions * table).round(1).to_string(na_rep=""))
    print(f"measured: {len(result.records)} records in {measured:,.0f} CPU s")
    print(f"one replicate of one outcome: {replicate / 60:.1f} CPU minutes")
    print(f"{REPLICATES} replicates of {OUTCOMES} outcomes: {replicate * REPLICATES * OUTCOMES / 3600:,.0f} core-hours")


if __name__ == "__main__":
    main()
