"""The steps that come between a split and its learners."""

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, table
from pandas.testing import assert_frame_equal
from scipy import stats

import gapfit
from gapfit.impute import MICEImputer
from gapfit.study.tasks import Cell

COHORT = table(300, gaps=0.1)


def run(data=COHORT, arm=(), outcome="died", options=(), **keys):
    arms = {"main": {"strategies": ["mean"], "learners": ["logistic"]} | dict(arm)}
    study = {"splits": {"method": "holdout", "repeats": 2}, "arms": arms} | keys
    return gapfit.run(study, data, outcome=outcome, jobs=1, **dict(options))


def first_predictions(result):
    return next(result.stored.predictions(result.records))[1]


def with_noise(frame, count):
    noise = np.random.default_rng(1).normal(size=(len(frame), count))
    return frame.assign(**{f"noise{j}": column for j, column in enumerate(noise.T)})


@pytest.mark.parametrize("by", ["gain", "roc"])
@pytest.mark.parametrize("after", [False, True])
def test_selection_finds_the_true_predictors(by, after):
    result = run(with_noise(table(1500, signal=2), 8), select={"features": [3, 6], "by": by, "after_imputation": after})
    assert set(zip(result.records.features, result.records.settings, strict=True)) == {
        (3, "features=3"),
        (6, "features=6"),
    }
    best = result.stored.probes["selection"].query("rank <= 2").column
    assert set(best) <= {"age", "crp", "albumin"}


def test_selection_sees_no_test_row():
    frame = with_noise(COHORT, 3)
    keys = {"select": {"features": [2]}, "splits": {"method": "holdout", "repeats": 1}}
    first = run(frame, **keys)
    test = first_predictions(first).rows
    frame.loc[test, "noise0"] += 0.9 * frame.died[test]
    assert_frame_equal(run(frame, **keys).stored.probes["selection"], first.stored.probes["selection"])


def test_a_study_gives_the_risks_of_the_model_that_selects_and_pools_alike():
    frame = with_noise(COHORT, 3).assign(sbp=COHORT.sbp.where(COHORT.index % 3 == 0))
    keys = {"select": {"features": [4]}, "screen": {"missing_limit": 0.5}, "pool_by": "median"}
    result = run(frame, {"strategies": ["mice"]}, **keys)
    found, seed = first_predictions(result), Cell(0, False, 0, 0, "none", 0).random_state(0)
    train = frame.drop(index=found.rows)
    model = gapfit.RiskModel("mice", select={"features": 4, "missing_limit": 0.5}, pool_by="median", random_state=seed)
    model.fit(train.drop(columns="died"), train.died)
    np.testing.assert_allclose(model.predict_risk(frame.iloc[found.rows][model.schema_.names]), found.risk)
    assert set(result.stored.probes["screen"].column) == {"sbp"}


def test_subset_sizes_shrink_to_the_columns_there_are():
    assert sorted(set(run(select={"features": [20, 30, 40], "by": "roc"}).records.features)) == [3, 5, 6]


def test_categories_have_a_limit_of_their_own():
    probes = run(screen={"missing_limit": 0.3, "category_missing_limit": 0}).stored.probes
    assert set(probes["screen"].column) == {"smoker", "ward"}


def test_outcomes_share_splits_and_imputations_and_are_selected_for_separately(monkeypatch):
    frame = COHORT.assign(stroke=(COHORT.sbp.fillna(135) + np.random.default_rng(0).normal(0, 25, 300) > 150) * 1)
    fits, fit = [], MICEImputer.fit_matrix
    monkeypatch.setattr(MICEImputer, "fit_matrix", lambda *given: fits.append(1) or fit(*given))
    result = run(frame, {"strategies": ["mice"]}, ["died", "stroke"], select={"features": [6], "by": "roc"})
    assert len(fits) == 2
    assert len({tuple(found.rows) for _, found in result.stored.predictions(result.records)}) == 2
    best = result.stored.probes["selection"].query("rank == 1").groupby("outcome").column.first()
    assert best["stroke"] == "sbp" != best["died"]


def test_a_balanced_split_passes_the_tests_that_its_table_reports():
    named = ["age", "sbp", "crp", "smoker", "ward"]
    splits = {"method": "holdout", "repeats": 4, "test_share": 0.3, "balance_p": 0.4}
    result = run(splits=splits, options={"balance": named})
    p_values = []
    for _, found in result.stored.predictions(result.records):
        held = COHORT.index.isin(found.rows)
        p_values.append(
            [
                stats.ttest_ind(COHORT[c][held], COHORT[c][~held], equal_var=False, nan_policy="omit").pvalue
                for c in named[:3]
            ]
            + [stats.chi2_contingency(pd.crosstab(held, COHORT[c])).pvalue for c in named[3:]]
        )
    assert np.min(p_values) > 0.4
    balance = result.stored.manifest.cohorts[0].review["balance"].groupby("column").p.first()
    np.testing.assert_allclose(balance[named], p_values[0])
    with pytest.raises(gapfit.InputError, match=r"None of 5 splits.*Name fewer"):
        run(splits=splits | {"balance_p": 0.99, "balance_tries": 5}, options={"balance": named})


def test_outliers_are_listed_and_left_alone():
    frame = COHORT.drop(columns="crp").assign(sbp=COHORT.sbp.mask(COHORT.index == 41, 260.0))
    flagged = run(frame, screen={"outlier_sd": 4})
    outliers = flagged.stored.manifest.cohorts[0].review["outliers"]
    assert {"column": "sbp", "row": 42, "direction": "high"} in outliers.to_dict("records")
    assert len(outliers) < 3
    assert_frame_equal(flagged.records, run(frame).records)


def test_imputation_accuracy_is_what_the_hidden_values_give():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    frame = pd.DataFrame({"x": x, "y": 0.8 * x + 0.6 * rng.normal(size=3000)})
    arm = {"strategies": ["mean", "mice", "mice+averaged"], "learners": [], "mechanisms": ["mcar"], "rates": [0.3]}
    result = run(frame, arm, None, {"ampute": "y"}, imputer={"mice": {"m": 10}})
    scores = result.stored.probes["imputation"].groupby("strategy").score.mean()
    # The residual variance is 0.36; a draw adds as much again, and a mean of ten draws a tenth.
    np.testing.assert_allclose(scores[["mean", "mice", "mice+averaged"]], [0, 1 - 0.72, 1 - 0.396], atol=0.06)
    rmse = result.records.groupby("strategy").rmse.mean()
    assert rmse["mean"] == pytest.approx(1 / np.ptp(frame.y), rel=0.15)


def test_a_rate_of_zero_adds_no_gap_and_test_rows_can_be_spared():
    arm = {"mechanisms": ["mcar"], "rates": [0.0, 0.4]}
    result = run(arm=arm, ampute_test=False, ampute_all=True)
    np.testing.assert_array_equal(result.records.query("rate == 0").auroc, run().records.auroc)
    accuracy = result.stored.probes["imputation"]
    assert set(zip(accuracy.rows, accuracy.kind, strict=True)) == {("training", "numeric"), ("training", "nominal")}


def test_only_imputing_the_test_rows_from_themselves_lets_them_affect_each_other():
    splits = {"method": "holdout", "repeats": 1}
    test = first_predictions(run(splits=splits)).rows
    moved = COHORT.copy()
    moved.loc[test[:30], "age"] += 9
    for way, unchanged in [("replay", True), ("self", False)]:
        before, after = (first_predictions(run(each, splits=splits, impute_test=way)).risk for each in (COHORT, moved))
        assert np.array_equal(before[30:], after[30:]) == unchanged


def test_the_brier_score_can_be_scaled_by_the_training_risk():
    result = run(null_risk="training", splits={"method": "holdout", "repeats": 1, "test_share": 0.07})
    found = first_predictions(result)
    naive = np.mean((found.outcome.event - COHORT.died.drop(index=found.rows).mean()) ** 2)
    assert result.records.scaled_brier[0] == pytest.approx(1 - result.records.brier[0] / naive)


def test_repeated_rows_flatter_only_the_split_that_takes_them_apart():
    frame = pd.concat([with_noise(cohort(120, gaps=0)[0], 4)] * 4, ignore_index=True)
    arm = {"strategies": ["knn"], "learners": [], "mechanisms": ["mcar"], "rates": [0.1]}
    splits = {"method": "holdout", "repeats": 2, "also_apart": True}
    records = run(frame, arm, None, splits=splits, scale=True, imputer={"knn": {"neighbours": 1}}).records
    rmse = records.groupby("cohort").rmse.mean()
    assert rmse["cohort (duplicates apart)"] < 0.6 * rmse["cohort"]


def test_rare_levels_become_one():
    def risks(labels):
        frame = COHORT.assign(ward=np.where(COHORT.index < 12, labels, COHORT.ward.fillna("day")))
        return first_predictions(run(frame, screen={"rare_levels": 0.1})).risk

    np.testing.assert_allclose(risks(["a", "b"] * 150), risks(["a"] * 300))


def test_mia_learns_from_gaps_that_the_mean_hides():
    frame, died, _ = cohort(1500, signal=0, gaps=0)
    rng = np.random.default_rng(0)
    frame["age"] = (frame.age // 10).mask(rng.random(1500) < np.where(died, 0.6, 0.1))
    arm = {"strategies": ["median", "mia"], "learners": ["forest", "logistic"]}
    records = run(frame.assign(died=died), arm, options={"keep_all": True}).records
    auroc = records.groupby(["strategy", "learner"]).auroc.mean()
    assert ("mia", "logistic") not in auroc
    assert auroc["mia", "forest"] > 0.7 > 0.65 > auroc["median", "logistic"]


def test_timings_count_shared_work_in_full():
    arm = {"strategies": ["mice", "mice+single"], "learners": ["forest"], "probes": ["timings", "training"]}
    probes = run(arm=arm).stored.probes
    seconds = probes["timings"].groupby("strategy")[["training_seconds", "learner_seconds"]].sum()
    assert seconds.training_seconds["mice"] == pytest.approx(5 * seconds.training_seconds["mice+single"])
    assert probes["training"].auroc.between(0.6, 0.9).all()
