import json

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from pandas.testing import assert_frame_equal
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression

import gapfit
from gapfit.learn import Forest
from gapfit.study.held_out import gather_held_out
from gapfit.study.tasks import Cell

QUICK = {"strategies": ["mean", "mice"], "learners": ["logistic"], "repeats": 1, "jobs": 1}
COHORT = table(300)


@pytest.fixture(scope="module")
def result():
    return gapfit.compare(COHORT, outcome="died", repeats=1, jobs=1)


@pytest.fixture(autouse=True)
def without_second_stage(monkeypatch):
    """Its refits change no ranking, verdict or model, and cost more than these small comparisons. `result` has them."""
    monkeypatch.setattr("gapfit.api.engine.plan_second_stage", lambda *_: [])


def test_the_default_candidates_all_finish_every_fold(result):
    pairs = result.records.groupby(["strategy", "learner"]).size()
    assert len(pairs) == 21
    assert set(pairs) == {5}
    assert set(result.records.status) == {"ok"}
    assert result.ranking.brier.is_monotonic_increasing
    assert result.verdict.useful


def test_what_is_evaluated_is_what_would_be_saved(result):
    held_out = gather_held_out(result.stored)
    test = held_out.folds[0] == 2
    X, y = COHORT.drop(columns="died"), COHORT.died
    for candidate, risks in zip(held_out.candidates, held_out.risks, strict=True):
        state = Cell(0, False, 0, 2, "none", 0.0).random_state(0)
        model = gapfit.RiskModel(candidate.strategy, candidate.learner, random_state=state).fit(X[~test], y[~test])
        np.testing.assert_allclose(model.predict_risk(X[test]), risks[0, test], atol=1e-12)


def test_a_blend_beside_its_parts_fits_nothing_more(monkeypatch):
    fits, fit = [], Forest.fit
    monkeypatch.setattr(Forest, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    found = gapfit.compare(COHORT, "died", **QUICK | {"strategies": "mean", "learners": ["forest", "blend"]})
    assert list(found.records.status) == ["ok"] * 10
    assert len(fits) == 5 + 1


def test_a_test_rows_values_reach_no_other_test_rows_risk():
    options = QUICK | {
        "strategies": ["mice", "knn", "missforest"],
        "learners": ["logistic", "forest"],
        "keep_all": True,
    }
    before = gather_held_out(gapfit.compare(COHORT, "died", **options).stored)
    changed, *others = np.flatnonzero(before.folds[0] == 0)
    altered = COHORT.copy()
    altered.loc[changed, ["sbp", "crp", "ward"]] = [400.5, 9000.5, "unheard of"]
    after = gather_held_out(gapfit.compare(altered, "died", **options).stored)
    np.testing.assert_array_equal(after.risks[:, 0, others], before.risks[:, 0, others])
    assert (after.risks != before.risks).any(axis=(1, 2)).all()


def test_the_model_is_the_recommendation_refitted_on_all_rows(result):
    X = COHORT.drop(columns="died")
    own = gapfit.RiskModel(result.verdict.strategy, result.verdict.learner, random_state=0).fit(X, COHORT.died)
    np.testing.assert_allclose(result.model.predict_risk(X), own.predict_risk(X))


def test_a_saved_folder_holds_everything_and_opens_again(result, tmp_path):
    folder = result.save(tmp_path / "out")
    expected = {"report.html", "summary.json", "records.csv", "study.toml", "model.gapfit", "tables", "figures"}
    assert expected <= {path.name for path in folder.iterdir()}
    summary = json.loads((folder / "summary.json").read_text())
    assert summary["recommended"] == {"strategy": result.verdict.strategy, "learner": result.verdict.learner}
    assert 0.5 < summary["performance"]["auroc"]["low"] < summary["performance"]["auroc"]["estimate"]
    opened = gapfit.open_results(folder)
    assert opened.summary == result.summary
    assert (opened.save(tmp_path / "copy") / "model.gapfit").read_bytes() == (folder / "model.gapfit").read_bytes()
    assert_frame_equal(opened.records, result.records)
    assert opened.model.assess(COHORT).equals(result.model.assess(COHORT))
    assert_frame_equal(gapfit.run(folder / "study.toml", COHORT, jobs=1).records, result.records)


def test_the_number_of_workers_changes_nothing():
    one, two = (gapfit.compare(COHORT, "died", **QUICK | {"learners": "blend", "jobs": jobs}) for jobs in (1, 2))
    assert_frame_equal(one.records, two.records, check_exact=True)


@pytest.mark.parametrize("by_id", [False, True])
def test_copies_of_patients_cannot_make_noise_look_predictable(by_id):
    noise = table(150, signal=0, gaps=0.05).assign(subject=np.arange(150))
    copies = noise.loc[np.repeat(noise.index, 3)].reset_index(drop=True)
    if by_id:
        copies["sbp"] += np.random.default_rng(0).normal(0, 0.1, 450)
    options = {"id": "subject"} if by_id else {"drop": "subject"}
    found = gapfit.compare(copies, "died", **QUICK | {"learners": ["forest"]}, **options)
    assert found.summary["patients"] == 150
    assert found.ranking.auroc.max() < 0.65


@pytest.mark.parametrize(("slope", "cohorts"), [(0.0, 10), (0.8, 4)])
def test_the_verdict_tells_noise_from_an_auroc_of_seven_tenths(slope, cohorts):
    useful, aurocs = [], []
    for seed in range(cohorts):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(500, 6))).add_prefix("x")
        frame = X.mask(rng.random(X.shape) < 0.05).assign(y=rng.random(500) < expit(-0.8 + slope * X.x0))
        found = gapfit.compare(frame, "y", **QUICK | {"strategies": ["mean", "mean+indicator"], "learners": None})
        useful.append(found.verdict.useful)
        aurocs.append(found.summary["performance"]["auroc"]["estimate"])
    assert useful.count(slope > 0) >= 0.9 * cohorts
    assert np.mean(aurocs) == pytest.approx(0.68 if slope else 0.5, abs=0.03)


class Broken(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        raise RuntimeError("out of order")

    def predict_proba(self, X):
        raise RuntimeError("never fitted")


def test_a_failing_candidate_is_recorded_and_the_rest_go_on(tmp_path):
    learners = [Broken(), "logistic", LogisticRegression(max_iter=999), LogisticRegression(tol=1e-2, max_iter=999)]
    found = gapfit.compare(COHORT, "died", **QUICK | {"learners": learners}, out=tmp_path)
    statuses = found.records.groupby("learner").status.unique().map(list).to_dict()
    assert statuses == {
        "Broken": ["failed"],
        "logistic": ["ok"],
        "LogisticRegression": ["ok"],
        "LogisticRegression-2": ["ok"],
    }
    assert "out of order" in (tmp_path / "report.html").read_text()
    with pytest.raises(gapfit.InputError, match=r"Every candidate failed.*out of order"):
        gapfit.compare(COHORT, "died", **QUICK | {"learners": Broken()})


def test_a_callers_own_imputers_are_compared_and_can_be_the_model():
    strategies = [gapfit.make_imputer("mice", m=2), SimpleImputer(strategy="median")]
    found = gapfit.compare(COHORT, "died", **QUICK | {"strategies": strategies})
    assert set(found.ranking.strategy) == {"MICEImputer", "SimpleImputer"}
    assert len(found.model.ensemble_.members) == {"MICEImputer": 2, "SimpleImputer": 1}[found.verdict.strategy]


def test_another_estimator_under_the_same_name_is_another_study(tmp_path):
    gapfit.compare(COHORT, "died", **QUICK | {"learners": LogisticRegression(max_iter=999)}, out=tmp_path)
    with pytest.raises(gapfit.InputError, match="another study"):
        gapfit.compare(COHORT, "died", **QUICK | {"learners": LogisticRegression(max_iter=998)}, out=tmp_path)


def test_a_winner_that_keeps_rows_is_saved_only_with_consent(tmp_path):
    options = QUICK | {"strategies": "knn", "out": tmp_path}
    gapfit.compare(COHORT, "died", **options)
    assert (tmp_path / "report.html").exists()
    assert not (tmp_path / "model.gapfit").exists()
    gapfit.compare(COHORT, "died", store_rows=True, **options)
    assert gapfit.load(tmp_path / "model.gapfit").holds_rows


def test_rows_with_no_outcome_are_left_out_and_counted():
    unknown = pd.concat([table(40, seed=5).assign(died=np.nan), COHORT], ignore_index=True)
    found, clean = (gapfit.compare(frame, "died", **QUICK) for frame in (unknown, COHORT))
    assert_frame_equal(found.ranking, clean.ranking)
    assert any("40" in finding for finding in found.summary["findings"])


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (COHORT[:20], {}, "need at least 10"),
        (COHORT, {"strategies": ["complete-case", "mean"]}, "cannot be ranked"),
        (COHORT, {"strategies": ["native"]}, "one of the learners 'xgboost'"),
        (COHORT, {"repeats": 0}, "repeats"),
        (COHORT, {"jobs": 0}, "--jobs"),
        (COHORT, {"dorp": ["age"]}, "Did you mean 'drop'"),
    ],
)
def test_bad_input_is_explained(frame, options, message):
    with pytest.raises(gapfit.InputError, match=message):
        gapfit.compare(frame, "died", **QUICK | options)
