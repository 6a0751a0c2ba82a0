"""The recipe `pso-stacking`, with `auto` and scikit-learn's IterativeImputer on the same splits and masks.

python -m benchmarks pso-recipe [FILE] [--out DIR]
"""

import argparse
import tomllib
from importlib.resources import files

from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import gapfit
from gapfit.impute import IMPUTERS, ForeignImputer


class Iterative(ForeignImputer):
    estimator = IterativeImputer()

    def __init__(self, *, clip: bool = True, random_state=None):
        self.clip = clip
        self.random_state = random_state


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a table in place of Wisconsin's")
    parser.add_argument("--out")
    options = parser.parse_args()

    IMPUTERS["iterative"] = Iterative
    study = tomllib.loads((files("gapfit.study") / "recipes/pso-stacking.toml").read_text())
    study["arms"]["stack"]["strategies"] += ["auto", "iterative"]
    study["arms"]["unguided"] = study["arms"]["forest"] | {"imputer": {"pso-stack": {"guided": False}}}
    pooled = gapfit.run(study, options.file, jobs=1, out=options.out).tables["imputers"]
    print(
        pooled.set_index(["cohort", "strategy", "rate"])[["rmse", "mae", "r2", "seconds"]]
        .unstack()
        .round(4)
        .to_string()
    )
