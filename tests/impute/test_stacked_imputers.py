import tomllib
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from cohorts import as_matrix, cohort
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_breast_cancer
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

import gapfit
from gapfit import make_imputer
from gapfit.impute.pso_stack import CANDIDATES

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.errors.DataWarning")

BRIEF = {"evaluations": 4, "particles": 2, "search_columns": 2, "folds": 3, "random_state": 0}


def hidden(truth, rate=0.2):
    return truth.mask(np.random.default_rng(1).random(truth.shape) < rate)


def unexplained(filled, truth, gappy):
    return (np.square(filled - truth)[gappy.isna()].mean() / truth.var()).mean()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("name", "settings"), [("auto", {"trees": 30, "random_state": 0}), ("pso-stack", BRIEF)])
def test_new_rows_are_imputed_better_than_by_scikit_learn_or_missforest(name, settings):
    truth = load_breast_cancer(as_frame=True).data.filter(regex="radius|area|concav")
    gappy = hidden(truth)
    ours, *peers = (
        unexplained(imputer.fit(gappy[::2]).transform(gappy[1::2]), truth[1::2], gappy[1::2])
        for imputer in [
            make_imputer(name, **settings),
            IterativeImputer(random_state=0),
            make_imputer("missforest", trees=30, random_state=0),
        ]
    )
    assert ours < 0.95 * min(peers)


def test_auto_recovers_sums_ratios_and_bands():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"height": rng.normal(1.7, 0.1, 500), "weight": rng.lognormal(4.3, 0.2, 500)})
    truth = truth.assign(
        bmi=truth.weight / truth.height**2, hdl=rng.lognormal(4, 0.3, 500), ldl=rng.lognormal(5, 0.3, 500)
    )
    truth = truth.assign(total=truth.hdl + truth.ldl, band=pd.cut(truth.bmi, [0, 22, 28, 99], labels=list("abc")))
    imputer = make_imputer("auto", trees=30, random_state=0).fit(truth[:400])
    for column in ["bmi", "total"]:
        filled = imputer.transform(truth[400:].assign(**{column: np.nan}))
        assert (filled[column] - truth[column]).abs().median() < 0.01 * truth[column].std()
    assert (imputer.transform(truth[400:].assign(band=None)).band == truth.band[400:]).mean() > 0.95


@pytest.mark.parametrize("shape", [(200, 12), (40, 70)])
def test_auto_does_not_chase_noise(shape):
    truth = pd.DataFrame(np.random.default_rng(0).normal(size=shape))
    gappy = hidden(truth)
    filled = make_imputer("auto", trees=30, random_state=0).fit_transform(gappy)
    assert unexplained(filled, truth, gappy) < 1.04 * unexplained(gappy.fillna(gappy.mean()), truth, gappy)


def test_auto_keeps_rows_only_where_they_help_and_says_so(tmp_path):
    make_imputer("auto", trees=20, random_state=0).fit(cohort(400)[0]).save(tmp_path / "plain.gapfit")
    rng = np.random.default_rng(0)
    visits = pd.DataFrame(np.repeat(rng.normal(size=(60, 6)), 4, axis=0)).assign(day=rng.random(240))
    gappy = hidden(visits)
    keeping, free = (make_imputer("auto", trees=20, neighbours=each, random_state=0) for each in (True, False))
    errors = [unexplained(imputer.fit_transform(gappy), visits, gappy) for imputer in (keeping, free)]
    assert errors[0] < 0.8 * errors[1]
    assert not free.holds_rows
    with pytest.raises(gapfit.InputError, match="store_rows"):
        keeping.save(tmp_path / "visits.gapfit")


def test_a_seldom_observed_column_is_learned_beyond_the_row_limit():
    rng = np.random.default_rng(0)
    truth = pd.DataFrame(rng.normal(size=(5000, 1)) + rng.normal(0, 0.2, (5000, 2)))
    gappy = truth.copy()
    gappy.iloc[40:, 1] = np.nan
    filled = make_imputer("auto", trees=10, max_rows=100, random_state=0).fit_transform(gappy)
    assert unexplained(filled, truth, gappy) < 0.25


@pytest.mark.parametrize(("name", "settings"), [("auto", {"trees": 10}), ("pso-stack", BRIEF)])
def test_skipping_unneeded_columns_changes_no_result(name, settings):
    values, layout = as_matrix(cohort(100, gaps=0)[0])
    values[::5, 0] = np.nan
    new = values[:40].copy()
    new[::2, 5] = np.nan
    everything, just_enough = make_imputer(name, **settings), make_imputer(name, **settings)
    everything.fit_matrix(values, layout, 1)
    just_enough.fit_matrix(values, layout, 1, np.isnan(new).any(axis=0))
    assert just_enough.stacks_[2] is None
    np.testing.assert_array_equal(everything.fill_matrix(new), just_enough.fill_matrix(new))


@pytest.mark.parametrize("candidate", CANDIDATES)
def test_each_candidate_can_stand_alone_and_be_saved(candidate, tmp_path):
    train, new = (cohort(rows, seed)[0][["age", "sbp", "ward"]] for rows, seed in [(200, 0), (30, 1)])
    imputer = make_imputer("pso-stack", candidates=candidate, search="none", guided=False, random_state=0).fit(train)
    assert {row["weight"] for row in imputer.inspection()["weights"]} == {1.0}
    assert imputer.holds_rows == (candidate in {"knn", "svr"})
    imputer.save(tmp_path / "alone.gapfit", store_rows=True)
    assert_frame_equal(gapfit.load(tmp_path / "alone.gapfit").transform(new), imputer.transform(new), check_exact=True)


def test_inspection_shows_that_the_best_candidates_were_chosen_within_the_budget():
    age = np.random.default_rng(0).uniform(-1, 1, 300)
    frame = pd.DataFrame({"age": age, "risk": np.cos(4 * age)})
    imputer = make_imputer("pso-stack", base_learners=2, **BRIEF).fit(frame)
    learners, search, weights = map(pd.DataFrame, imputer.inspection().values())
    chosen = set(learners.learner[learners.chosen])
    assert chosen == set(search.groupby("learner").error.min().nsmallest(2).index) == set(weights.learner)
    assert not chosen & {"linear", "ridge"}
    assert learners.set_index("learner").evaluations.to_dict() == dict.fromkeys(CANDIDATES, 4) | {"linear": 1}
    assert set(weights.column) == {0, 1}


@pytest.mark.parametrize(("candidates", "message"), [("forest,xgbost", "Did you mean 'xgboost'"), ("", "forest")])
def test_unknown_candidates_are_explained(candidates, message):
    with pytest.raises(gapfit.InputError, match=message):
        make_imputer("pso-stack", candidates=candidates).fit(cohort(30)[0])


def test_the_recipe_scores_the_stack_beside_its_rivals():
    study = tomllib.loads((files("gapfit.study") / "recipes/pso-stacking.toml").read_text())
    study["imputer"] = {"pso-stack": {"evaluations": 2, "search_columns": 1, "folds": 2}}
    for arm in study["arms"].values():
        arm["rates"] = [0.2]
    data = load_breast_cancer(as_frame=True).data.filter(regex="radius|area")[:200]
    errors = gapfit.run(study, data, repeats=1, jobs=1).tables["imputers"].set_index("strategy").rmse
    assert set(errors.index) == {"pso-stack", "pso-stack (forest)", "pso-stack (xgboost)", "missforest", "mean"}
    assert (errors.idxmin(), errors.idxmax()) == ("pso-stack", "mean")
