"""Settings under which the costly imputers are quick enough to test on every table."""

from gapfit.impute import make_imputer

QUICK = {
    "missforest": {"trees": 20},
    "best": {"candidates": "knn,bpca", "repeats": 1},
    "auto": {"trees": 5, "folds": 2},
    "pso-stack": {"evaluations": 2, "particles": 2, "folds": 2, "search_columns": 1},
}


def quick_imputer(name, **settings):
    return make_imputer(name, **QUICK.get(name, {}) | settings)
