import shutil

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from scipy.special import expit

import gapfit
from gapfit.study.held_out import gather_held_out
from gapfit.study.tasks import Cell

QUICK = {"strategies": ["mean"], "learners": ["logistic"], "repeats": 1, "jobs": 1}
WEIGHTS = {"strong": 1.5, "weak": 0.7, "noise": 0.0, "static": 0.0}


def known(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4)), columns=list(WEIGHTS))
    return X.assign(y=rng.random(rows) < expit(X @ pd.Series(WEIGHTS)))


@pytest.fixture(scope="module")
def result():
    return gapfit.compare(known(1000), "y", **QUICK)


@pytest.mark.parametrize(("strategy", "learner"), [("mice", "logistic"), ("native", "xgboost")])
def test_the_cost_of_a_predictor_is_what_each_folds_model_loses_on_its_held_out_rows(strategy, learner):
    frame = table(200, gaps=0.1).assign(age=table(200, gaps=0).age)
    found = gapfit.compare(frame, "died", **QUICK | {"strategies": strategy, "learners": learner})
    folds, X, y, lost = gather_held_out(found.stored).folds[0], frame.drop(columns="died"), frame.died, 0
    for fold in range(5):
        test, state = folds == fold, Cell(0, False, 0, fold, "none", 0.0).random_state(0)
        model = gapfit.RiskModel(strategy, learner, random_state=state).fit(X[~test], y[~test])
        without, given = (model.predict_risk(rows) for rows in (X[test].assign(age=np.nan), X[test]))
        lost += ((without - y[test]) ** 2 - (given - y[test]) ** 2).sum()
    assert found.unmeasured.set_index("column").loss["age"] == pytest.approx(lost / 200 / y.var(ddof=0))


def test_importance_finds_the_true_order_in_every_fold_and_none_in_noise(result):
    importance = result.importance.set_index("column")
    assert importance.loc[["strong", "weak"], ["best_rank", "worst_rank"]].to_numpy().tolist() == [[1, 1], [2, 2]]
    assert importance.low["strong"] > 0
    assert importance.loss[["noise", "static"]].abs().max() < 0.01


def test_heavier_missingness_costs_what_the_true_model_would_lose(result):
    heavier, new = result.tables["heavier_missingness"], known(200_000, seed=1)
    X, luck = new[list(WEIGHTS)], np.random.default_rng(0).random((len(new), 4))
    errors = [
        ((expit(X.mask(luck < rate, 0) @ pd.Series(WEIGHTS)) - new.y) ** 2).mean() for rate in [0, *heavier.hidden]
    ]
    np.testing.assert_allclose(heavier.loss, (np.array(errors[1:]) - errors[0]) / 0.25, atol=0.035)
    np.testing.assert_allclose(heavier.missing, heavier.hidden, atol=0.02)


def test_instability_is_the_sampling_error_that_theory_gives(result):
    X = np.column_stack([np.ones(1000), known(1000)[list(WEIGHTS)]])
    risk = expit(X[:, 1:] @ list(WEIGHTS.values()))
    covariance = np.linalg.inv(0.8 * (X.T * risk * (1 - risk)) @ X)
    errors = risk * (1 - risk) * np.sqrt(np.einsum("ij,jk,ik->i", X, covariance, X))
    found = result.refits.instability
    assert found.mean_absolute_change == pytest.approx(np.sqrt(2 / np.pi) * errors.mean(), rel=0.2)
    assert (found.refits, result.instability.rows.sum()) == (40, 1000)


def test_the_second_stage_resumes_on_workers_and_stores_no_risk_that_would_give_a_value_away(tmp_path):
    frame = known(200)
    first = gapfit.compare(frame, "y", **QUICK, out=tmp_path)
    stored = {path: path.stat().st_mtime_ns for path in tmp_path.glob("predictions/*.npz")}
    assert {len(np.load(path)["risks"]) for path in stored} == {1}
    for path in [path for path in stored if "_f3_" in path.name and not path.name.startswith("c0_")]:
        path.unlink()
        del stored[path]
    with pytest.raises(gapfit.InputError, match="missing or damaged"):
        _ = gapfit.open_results(tmp_path).summary
    drawn_here = {path: path.read_bytes() for path in tmp_path.glob("figures/*.svg")}
    shutil.rmtree(tmp_path / "figures")
    again = gapfit.compare(frame, "y", **QUICK | {"jobs": 2}, out=tmp_path)
    assert drawn_here
    assert {path: path.read_bytes() for path in tmp_path.glob("figures/*.svg")} == drawn_here
    assert again.summary == first.summary
    assert stored == {path: path.stat().st_mtime_ns for path in stored}


def test_a_failed_second_stage_leaves_the_comparison_standing(monkeypatch, tmp_path):
    def fail(*_):
        raise MemoryError("out of memory")

    monkeypatch.setattr("gapfit.study.cells.stress", fail)
    found = gapfit.compare(known(200), "y", **QUICK, out=tmp_path)
    assert found.verdict.useful
    assert (found.unmeasured, found.importance) == (None, None)
    assert 'id="instability"' in (tmp_path / "report.html").read_text("utf-8")


def test_the_slowest_imputers_use_three_folds_of_a_large_table(monkeypatch):
    monkeypatch.setattr("gapfit.study.tasks._LARGE_TABLE", 100)
    found = gapfit.compare(known(500), "y", **QUICK | {"strategies": "knn"})
    assert set(found.importance.folds) == {3}
    assert (found.refits.instability.refits, found.instability.rows.sum()) == (3, 300)
    assert found.refits.instability.mean_absolute_change < 0.08
