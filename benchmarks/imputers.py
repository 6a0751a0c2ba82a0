"""Imputers, from a frame with gaps to its completed frames."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import ParameterSampler, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from statsmodels.multivariate.pca import PCA

import gapfit
from benchmarks.contest import Contest, Score
from benchmarks.sides import InMiceforest, InR
from benchmarks.tables import generate


def _hidden_cells(cohort, answer):
    """For each column with gaps: its observed values, the hidden ones, and their draws x cells."""
    stacked = pd.concat(answer) if isinstance(answer, list) else answer
    for name, cells in cohort.given.items():
        if (gaps := cells.isna().to_numpy()).any():
            draws = stacked[name].to_numpy().reshape(-1, len(cells))[:, gaps]
            yield cells.dropna(), cohort.full[name].to_numpy()[gaps], draws


def guess_score(cohort, answer):
    """1 - error / that of the mean or mode, for numbers (in SDs) and for categories, weighted by their columns."""
    errors = {"number": [], "category": []}
    for seen, actual, draws in _hidden_cells(cohort, answer):
        if seen.dtype == float:
            guesses = np.clip(draws[0], seen.min(), seen.max()), seen.mean()
            errors["number"].append([np.square(guess - actual).mean() / seen.var() for guess in guesses])
        else:
            errors["category"].append([np.mean(guess != actual) for guess in (draws[0], seen.mode()[0])])
    kinds = [np.array(kind) for kind in errors.values() if kind]
    return np.average([1 - np.divide(*kind.sum(axis=0)) for kind in kinds], weights=[*map(len, kinds)])


def draw_score(cohort, answer):
    """1 - energy score / that of drawing any observed value. Draws that crowd towards the mode gain nothing."""
    scores, rng = [], np.random.default_rng(0)
    for seen, actual, draws in _hidden_cells(cohort, answer):
        apart = (lambda a, b: np.abs(a - b)) if seen.dtype == float else np.not_equal
        sides = draws, rng.choice(seen.to_numpy(), (50, len(actual)))
        energy = [apart(each, actual).mean() - apart(each, np.roll(each, 1, axis=0)).mean() / 2 for each in sides]
        scores.append(1 - energy[0] / energy[1])
    return np.mean(scores)


GUESSES, DRAWS = Score("guesses", guess_score), Score("draws", draw_score)


def _own(name, settings, cohort):
    return gapfit.make_imputer(name, random_state=0, **settings).fit_draws(cohort.given)


def contest(name, peers, score=GUESSES, **settings):
    return Contest(name, generate, partial(_own, name, settings), peers, score)


def through_dummies(fill, cohort):
    """`fill` takes scaled numbers and dummies, and returns completed matrices. The largest dummy is the category."""
    frame = cohort.given
    coded = {name: cells.factorize() for name, cells in frame.items() if cells.dtype != float}
    # The first level has no dummy, or a regression would predict each dummy from the others' fills.
    blocks = [
        np.where(coded[name][0][:, None] < 0, np.nan, coded[name][0][:, None] == np.arange(1, len(coded[name][1])))
        if name in coded
        else cells.to_numpy()[:, None]
        for name, cells in frame.items()
    ]
    matrix, ends = np.hstack(blocks), np.cumsum([block.shape[1] for block in blocks])[:-1]
    centre, scale = np.nanmean(matrix, axis=0), np.nanstd(matrix, axis=0)
    return [
        pd.DataFrame(
            {
                name: coded[name][1][np.c_[1 - block.sum(axis=1), block].argmax(axis=1)]
                if name in coded
                else block[:, 0]
                for name, block in zip(frame, np.hsplit(filled * scale + centre, ends), strict=True)
            }
        )
        for filled in fill((matrix - centre) / scale)
    ]


def fill_in_pandas(centre, cohort):
    numbers = cohort.given.select_dtypes("number")
    modes = {name: cells.value_counts().index[0] for name, cells in cohort.given.items() if name not in numbers}
    return cohort.given.fillna(numbers.agg(centre).to_dict() | modes)


def simple(centre, matrix):
    return [SimpleImputer(strategy=centre).fit_transform(matrix)]


def neighbours(matrix):
    return [KNNImputer(n_neighbors=10).fit_transform(matrix)]


def iterative(matrix):
    settings = {"sample_posterior": True, "max_iter": 5, "skip_complete": True}
    return [IterativeImputer(random_state=draw, **settings).fit_transform(matrix) for draw in range(5)]


def components(matrix):
    # statsmodels refuses a row with fewer values than components, so such a row gets the means.
    matrix = np.where(np.isfinite(matrix).sum(axis=1, keepdims=True) < 3, np.nan_to_num(matrix), matrix)
    fit = PCA(matrix, ncomp=3, standardize=False, missing="fill-em", method="eig", tol_em=1e-3)
    return [np.where(np.isnan(matrix), fit.projection, matrix)]


def sort_and_fill(cohort):
    keys = cohort.given.select_dtypes("number").corr().pow(2).sum().nlargest(5).index
    shuffled = cohort.given.sample(frac=1, random_state=0)
    return [shuffled.sort_values(key, kind="stable").ffill().bfill().sort_index() for key in np.resize(keys, 5)]


def better_of_two(matrix):
    masks = (np.random.default_rng(0).random((2, *matrix.shape)) < 0.2) & ~np.isnan(matrix)

    def error(fill):
        return sum(np.square(fill(np.where(mask, np.nan, matrix))[0] - matrix)[mask].mean() for mask in masks)

    return min([neighbours, components], key=error)(matrix)


def searched_stack(matrix):
    """Four trials of each learner on two columns, and then the best two, stacked on three folds for each column."""
    spaces = {
        RandomForestRegressor: {"n_estimators": [30, 60, 100], "min_samples_leaf": [2, 5, 20], "max_features": [0.3]},
        Ridge: {"alpha": [0.01, 1, 30, 1000]},
        KNeighborsRegressor: {"n_neighbors": [2, 7, 20, 50]},
    }
    gaps, start = np.isnan(matrix), np.nan_to_num(matrix)

    def problem(j):
        others = np.delete(start, j, axis=1)
        return others[~gaps[:, j]], start[~gaps[:, j], j], others[gaps[:, j]]

    def error(model):
        splits = [(X[:3000], y[:3000], min(len(y), 3000) // 6) for X, y, _ in map(problem, (1, -1))]
        return sum(np.square(model.fit(X[n:], y[n:]).predict(X[:n]) - y[:n]).mean() for X, y, n in splits)

    trials = [[kind(**each) for each in ParameterSampler(space, 4, random_state=0)] for kind, space in spaces.items()]
    best = [min(((error(model), model) for model in each), key=lambda pair: pair[0]) for each in trials]
    chosen, filled = [model for _, model in sorted(best, key=lambda pair: pair[0])[:2]], start.copy()
    for j in np.flatnonzero(gaps.any(axis=0)):
        X, y, new = problem(j)
        meta = LinearRegression().fit(np.transpose([cross_val_predict(model, X, y, cv=3) for model in chosen]), y)
        filled[gaps[:, j], j] = meta.predict(np.transpose([model.fit(X, y).predict(new) for model in chosen]))
    return [filled]


def r_mice(arguments):
    code = f"do.call(rbind, complete(mice(given, m = 5, maxit = 5, printFlag = FALSE, {arguments}), 'all'))"
    return InR(code, "mice")


R_GOWER = """filled <- given
for (name in names(given)[colSums(is.na(given)) > 0]) {
  gaps <- is.na(given[[name]])
  others <- given[names(given) != name]
  near <- gower_topn(others[gaps, ], others[!gaps, ], n = 10, nthread = 1)$index
  donors <- given[[name]][!gaps]
  typical <- if (is.factor(donors)) function(x) levels(x)[which.max(tabulate(x))] else median
  filled[gaps, name] <- apply(near, 2, function(rows) typical(donors[rows]))
}
filled"""
MICEFOREST = """frame = given.astype(dict.fromkeys(given.select_dtypes(exclude="number"), "category"))
chain = miceforest.ImputationKernel(frame, num_datasets=5, save_all_iterations_data=False, random_state=0)
chain.mice(5, num_iterations=10, min_data_in_leaf=5, num_threads=1)
answer = pandas.concat(map(chain.complete_data, range(5)))"""
R_MISSFOREST = InR("missForest(given, num.threads = 1)$ximp", "missForest ranger")
PRINCIPAL = {"statsmodels PCA": partial(through_dummies, components)}

CONTESTS = [
    *(
        contest(
            centre,
            {
                "pandas fillna": partial(fill_in_pandas, centre),
                "SimpleImputer": partial(through_dummies, partial(simple, centre)),
            },
        )
        for centre in ("mean", "median")
    ),
    contest("knn", {"KNNImputer": partial(through_dummies, neighbours)}),
    contest(
        "mice",
        {
            "IterativeImputer": partial(through_dummies, iterative),
            "R mice": r_mice("defaultMethod = c('norm', 'logreg', 'polyreg', 'polr')"),
        },
        DRAWS,
    ),
    contest("pmm", {"R mice": r_mice("method = 'pmm'")}, DRAWS),
    contest(
        "mice-forest",
        {"R mice": r_mice("method = 'rf'"), "miceforest": InMiceforest(MICEFOREST, "miceforest pandas")},
        DRAWS,
    ),
    contest(
        "missforest",
        {"R missForest": InR("missForest(given, maxiter = 2, num.threads = 1)$ximp", "missForest ranger")},
        sweeps=2,
    ),
    contest("gower", {"R gower": InR(R_GOWER, "gower")}, m=1),
    contest("hotdeck", {"pandas sort and fill": sort_and_fill}, DRAWS),
    contest("ppca", PRINCIPAL, components=3),
    contest("bpca", PRINCIPAL, components=3),
    contest(
        "best",
        {"the same loop on KNNImputer and PCA": partial(through_dummies, better_of_two)},
        candidates="knn,ppca",
        repeats=2,
    ),
    contest(
        "pso-stack",
        {"the same stack on scikit-learn": partial(through_dummies, searched_stack)},
        candidates="forest,ridge,knn",
        base_learners=2,
        evaluations=4,
        search_columns=2,
        folds=3,
    ),
    contest("auto", {"R missForest": R_MISSFOREST}),
]
