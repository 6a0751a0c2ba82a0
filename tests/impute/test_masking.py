"""Ranking imputers by repeated masking, and the imputer that follows the ranking."""

import numpy as np
import pandas as pd
import pytest
from cohorts import as_matrix, cohort
from numpy.testing import assert_allclose, assert_array_equal
from quick_imputers import quick_imputer

import gapfit
from gapfit.impute import IMPUTERS, make_imputer
from gapfit.impute.masking import mask_and_score
from gapfit.impute.narrowing import impute_alone

pytestmark = pytest.mark.filterwarnings("error")


def contest(frame, *names, **options):
    return mask_and_score({name: make_imputer(name) for name in names}, *as_matrix(frame), 0, **options)


def correlated(rows):
    """Two columns that explain 64% of each other, and one that is noise."""
    x, y, z = np.random.default_rng(0).normal(size=(3, rows))
    return pd.DataFrame({"x": x, "y": 100 * (0.8 * x + 0.6 * y), "z": z})


def test_scores_and_errors_are_what_the_known_truth_gives():
    masking = contest(correlated(4000), "mean", "bpca", repeats=4)
    mean, model = masking.accuracy.values()
    explained = np.array([0.64, 0.64, 0]) * 0.8  # The partner is hidden too in a fifth of the rows.
    assert_allclose(model.column_scores, explained, atol=0.03)
    assert_allclose(model.repeat_scores, [explained.mean()] * 4, atol=0.04)
    assert_allclose(model.repeat_rmse, np.sqrt(1 - explained.mean()), atol=0.04)
    assert_allclose(model.cells, 4000 * 0.2 * 4, rtol=0.05)
    assert (mean.score, mean.rmse) == (0, pytest.approx(1, abs=0.03))
    assert [[row["imputer"] for row in masking.ranking(by)] for by in ("score", "rmse")] == [["bpca", "mean"]] * 2


def test_columns_that_are_left_alone_predict_in_every_row():
    accuracy = contest(correlated(4000), "bpca", columns=np.array([True, False, False])).accuracy["bpca"]
    assert_allclose(accuracy.column_scores, [0.64, np.nan, np.nan], atol=0.03)
    assert accuracy.score == pytest.approx(accuracy.column_scores[0], abs=0.01)


def test_a_multiple_imputer_is_judged_by_its_pooled_draws():
    imputers = {str(m): make_imputer("mice", m=m) for m in (1, 20)}
    one, many = mask_and_score(imputers, *as_matrix(cohort(500)[0]), 0, repeats=1).accuracy.values()
    assert one.score < 0 < many.score


def test_a_patients_other_rows_give_nothing_away():
    frame = pd.DataFrame(np.repeat(np.random.default_rng(0).normal(size=(60, 6)), 15, axis=0))
    assert contest(frame, "knn", repeats=2).accuracy["knn"].score > 0.8
    assert contest(frame, "knn", repeats=2, groups=np.arange(900) // 15).accuracy["knn"].score < 0


@pytest.mark.parametrize(("complete", "used"), [(40, 40), (29, 200)])
def test_complete_rows_are_used_alone_if_there_are_enough(complete, used):
    frame = correlated(200)
    frame.loc[complete:, "z"] = np.nan
    masking = contest(frame, "mean", complete_rows=True, repeats=20)
    assert (masking.rows, masking.complete_rows) == (used, used == complete)
    assert_allclose(masking.accuracy["mean"].cells, np.array([used, used, complete]) * 0.2 * 20, rtol=0.2)


@pytest.mark.parametrize("name", IMPUTERS)
def test_part_of_a_table_is_imputed_from_its_own_levels_and_values(name):
    frame = cohort(200)[0].assign(site=list("aabbccdd") * 25)
    values, layout = as_matrix(frame)
    part = values[(values[:, 4] != 0) & (values[:, 5] != 0) & (values[:, 6] != 1)]
    part[::4, 6], part[:, 0], part[:, 1] = np.nan, np.where(np.isnan(part[:, 0]), np.nan, 60), np.nan
    part[0, 1] = 120
    for draw in impute_alone(quick_imputer(name), part, layout, 0):
        assert_array_equal(np.where(np.isnan(part), np.nan, draw), part)
        assert np.isfinite(draw).all()
        for j in (0, 1, 4, 5, 6):
            assert np.isin(draw[:, j], part[:, j]).all()


@pytest.mark.parametrize(("curved", "winner"), [(False, "bpca"), (True, "knn")])
def test_best_chooses_what_suits_the_table_and_then_is_it(curved, winner):
    frame = correlated(500)
    if curved:
        frame = pd.DataFrame({"x": frame.x, "y": np.cos(2 * frame.x), "z": frame.x**2})
    new = frame[:20].assign(y=np.nan)
    best = make_imputer("best", candidates="mean, KNN,bpca", repeats=3, random_state=0).fit(frame)
    assert (best.choice_, best.holds_rows) == (winner, winner == "knn")
    assert_array_equal(best.transform(new), make_imputer(winner).fit(frame).transform(new))
    choice, maskings = map(pd.DataFrame, best.inspection().values())
    assert choice.imputer[choice.chosen].tolist() == [winner] == [choice.imputer[choice.score.idxmax()]]
    assert maskings.groupby("imputer").size().to_dict() == {"mean": 3, "knn": 3, "bpca": 3}


def test_without_numbers_a_choice_by_rmse_falls_to_the_score():
    sex = np.random.default_rng(0).choice(["f", "m"], 200)
    frame = pd.DataFrame({"sex": sex, "title": np.where(sex == "f", "ms", "mr")})
    assert make_imputer("best", candidates="mean,knn", by="rmse", random_state=0).fit(frame).choice_ == "knn"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"candidates": "knn,bpcaa"}, "Did you mean 'bpca'"),
        ({"candidates": "best"}, "Name others"),
        ({"candidates": " "}, "Name others"),
        ({"candidates": ["knn"]}, "string"),
        ({"rate": 20}, "rate=20"),
    ],
)
def test_wrong_settings_are_explained(settings, message):
    with pytest.raises(gapfit.InputError, match=message):
        make_imputer("best", **settings).fit(correlated(30))


def test_columns_that_go_missing_together_are_judged_without_each_other():
    frame = correlated(3000)
    frame.loc[:599, ["x", "y"]] = np.nan
    accuracy = contest(frame, "bpca", repeats=2).accuracy["bpca"]
    assert_allclose(accuracy.column_scores, 0, atol=0.02)
    assert_allclose(accuracy.cells, np.array([2400, 2400, 3000]) * 0.2 * 2, rtol=0.1)
    apart = correlated(3000).mask(np.random.default_rng(1).random((3000, 3)) < 0.2)
    assert contest(apart, "bpca", repeats=2).accuracy["bpca"].column_scores[0] > 0.3
