"""Accuracy and CPU time of `auto` on public tables, beside R missForest, IterativeImputer, miceforest and scaled kNN.

python -m benchmarks auto-accuracy DATA

DATA holds the files that public_tables.py names. Peers' results are kept, so a second run only repeats `auto`.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

from benchmarks import imputers
from benchmarks.contest import Contest, Score
from benchmarks.harness import Harness
from benchmarks.scripts.public_tables import CONFIRMATION, DEVELOPMENT, hide, load, score
from benchmarks.sides import InMiceforest

MICEFOREST = """frame = given.astype(dict.fromkeys(given.select_dtypes(exclude="number"), "category"))
chain = miceforest.ImputationKernel(frame, mean_match_candidates=0, random_state=0)
chain.mice(3, num_threads=1)
answer = chain.complete_data()"""


@dataclass(frozen=True)
class Masked:
    """Masks alternate between MCAR and MAR."""

    name: str
    folder: Path
    seed: int = 0

    def __str__(self):
        return self.name

    @property
    def warm_up(self):
        return replace(self, name="diabetes")


def masked(case):
    truth = load(case.name, case.folder)
    hidden = hide(truth, ("mcar", "mar")[case.seed % 2], case.seed)
    return SimpleNamespace(truth=truth, hidden=hidden, given=truth.mask(hidden))


def iterative(matrix):
    return [imputers.IterativeImputer(random_state=0).fit_transform(matrix)]


def scored(table, answer):
    return score(table.truth, table.hidden, answer[0] if isinstance(answer, list) else answer)


PEERS = {
    "knn": partial(imputers.through_dummies, imputers.neighbours),
    "iterative": partial(imputers.through_dummies, iterative),
    "missforest": imputers.R_MISSFOREST,
    "miceforest": InMiceforest(MICEFOREST, "miceforest"),
}


def main(folder, names, masks):
    ours = imputers.contest("auto", PEERS).ours
    contest = Contest("auto", masked, ours, PEERS, Score("guesses", scored))
    runs = (Harness(mask, limit=None).run(contest, Masked(name, folder)) for name in names for mask in range(masks))
    records = pd.DataFrame([row for rows in runs for row in rows])
    scores = records.pivot_table("peer_score", "table", "peer", sort=False)
    means = records[records["peer"] == "missforest"].groupby("table")[["score", "seconds", "peer_seconds"]].mean()
    scores = scores.assign(auto=means["score"], lead=means["score"] - scores.max(axis=1))
    scores["time ratio"] = means["seconds"] / means["peer_seconds"]
    for group, members in {"development": DEVELOPMENT, "confirmation": CONFIRMATION}.items():
        scores.loc[group] = scores[scores.index.isin(members)].mean()
    records["mechanism"] = records["seed"].mod(2).map({0: "mcar", 1: "mar"})
    by_mechanism = records.pivot_table("peer_score", "mechanism", "peer", sort=False)
    by_mechanism["auto"] = records.groupby("mechanism")["score"].mean()
    print(scores.round(3).to_string(), by_mechanism.round(3), sep="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--masks", type=int, default=10)
    parser.add_argument("--tables", nargs="+", default=DEVELOPMENT + CONFIRMATION)
    options = parser.parse_args()
    main(options.data, options.tables, options.masks)
