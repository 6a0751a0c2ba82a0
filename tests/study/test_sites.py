import json
import re

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from commands import gapfit as command
from pandas.testing import assert_frame_equal
from scipy.special import expit
from simulated_comparisons import follow
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gapfit
from gapfit.data.bundled import HEART
from gapfit.study import second_stage
from gapfit.study.held_out import gather_held_out
from gapfit.study.sites import MOST_SPLITS, SITE_ARM
from gapfit.study.tasks import Cell

QUICK = {"strategies": ["mean", "mean+indicator"], "learners": ["logistic"], "repeats": 1, "jobs": 1}
MARKUP = '<b class="injected">'


@pytest.fixture(autouse=True)
def few_refits(monkeypatch):
    monkeypatch.setitem(second_stage._REFITS_A_FOLD, (False, False), 1)


def awkward():
    """Patients 0 to 19 are seen at two sites; one site has no event, one lacks crp, and some rows have no site."""
    frame = table(480).assign(mrn=np.arange(480) % 460, centre=np.repeat(["a", MARKUP, None, "d"], [160, 160, 30, 130]))
    frame.loc[frame.centre == "d", "died"] = 0
    frame.loc[frame.centre == "a", "crp"] = np.nan
    frame.loc[frame.centre != "a", "albumin"] = np.nan
    return frame


def test_each_site_is_scored_by_a_model_that_saw_neither_it_nor_its_patients():
    frame = awkward()
    result = gapfit.compare(frame, "died", site="centre", id="mrn", **QUICK)
    held_out, X = gather_held_out(result.stored, by_site=True), frame.drop(columns=["died", "mrn", "centre"])
    assert result.sites.group.tolist() == [MARKUP, "a", "d", "(not recorded)"]
    for fold, site in enumerate(result.sites.group):
        test = (frame.centre.fillna("(not recorded)") == site).to_numpy()
        train = ~frame.mrn.isin(frame.mrn[test])
        model = gapfit.RiskModel(
            "mean+indicator", "logistic", random_state=Cell(0, False, 0, fold, "", 0).random_state(0)
        )
        model.fit(X[train].dropna(axis=1, how="all"), frame.died[train], frame.mrn[train])
        np.testing.assert_allclose(held_out.risks[1, 0, test], model.predict_risk(X[test]), atol=1e-10)
    assert "Calibration is worst in site 'd': observed/expected 0.00" in result.verdict.sites
    findings = " ".join(result.summary["findings"])
    assert "The site is missing in 30 rows" in findings
    assert "same patient (20 patients)" in findings


def test_the_recommendation_rests_on_held_out_sites_and_cross_validation_is_as_without_them():
    """Each site lacks a test of its own, so indicators give its event rate away, but not another site's."""
    rng, site = np.random.default_rng(0), np.arange(900) % 3
    X = pd.DataFrame(rng.normal(size=(900, 3)).round(3), columns=["x", "p", "q"])
    frame = X.assign(p=X.p.mask(site == 1), q=X.q.mask(site != 0), centre=site)
    frame["y"] = rng.random(900) < expit(1.5 * X.x + np.array([0, -1.2, 1.2])[site])
    plain, held = (gapfit.compare(frame, "y", **QUICK, **{option: "centre"}) for option in ("drop", "site"))
    assert (plain.verdict.strategy, held.verdict.strategy) == ("mean+indicator", "mean")
    assert_frame_equal(held.records[held.records.arm != SITE_ARM], plain.records)
    assert_frame_equal(held.tables["mixed_ranking"], plain.ranking)
    assert "Mixing the sites would choose mean+indicator with logistic" in str(held.verdict).replace("\n", " ")
    assert held.size.table.cox_snell_r2[0] < plain.size.table.cox_snell_r2[0] - 0.05
    assert list(held.model.feature_names_in_) == ["x", "p", "q"]
    assert (plain.sites, plain.subgroups, plain.summary["rests_on"]) == (None, None, "cross-validation")


def test_indicators_in_a_barely_penalised_regression_miss_clevelands_event_rate_by_half():
    learner = make_pipeline(StandardScaler(), LogisticRegression(max_iter=999))
    options = QUICK | {"learners": [learner], "missing": {"chol": 0}, "event": [1, 2, 3, 4]}
    result = gapfit.compare(HEART, "num", site="dataset", **options)
    ratios = result.tables["site_candidates"].set_index(["strategy", "site"]).oe_ratio
    assert ratios["mean+indicator", "Cleveland"] == pytest.approx(1.5, abs=0.1)
    assert result.tables["mixed_ranking"].strategy[0] == "mean+indicator"
    harm = result.analysis.sites.learning_from_gaps
    assert "harmed calibration most in site 'Cleveland'" in harm
    assert f"{ratios['mean+indicator', 'Cleveland']:.2f}, where mean gives {ratios['mean', 'Cleveland']:.2f}" in harm
    assert "too few to predict how it would do at another" in result.verdict.validation


def test_two_sites_promise_nothing_of_a_third():
    result = gapfit.compare(table(300).assign(centre=np.arange(300) % 2), "died", site="centre", **QUICK)
    assert result.sites.group.tolist() == ["0", "1"]
    assert result.tables["new_site"].low.isna().all()
    assert "Too few sites" in result.verdict.validation
    assert result.verdict.useful


def test_very_many_sites_are_held_out_whole_in_sets():
    frame = table(600).assign(centre=np.arange(600) % 60)
    result = gapfit.compare(frame, "died", site="centre", **QUICK | {"strategies": "mean"})
    folds = pd.Series(gather_held_out(result.stored, by_site=True).folds[0])
    assert folds.value_counts().tolist() == [600 / MOST_SPLITS] * MOST_SPLITS
    assert (folds.groupby(frame.centre).nunique() == 1).all()
    assert len(result.sites) == 60
    assert result.verdict.sites == "Every site is too small to judge."


def test_censoring_that_differs_by_site_biases_neither_the_sites_nor_the_whole(tmp_path):
    rng, site = np.random.default_rng(0), np.minimum(np.arange(3040) // 1000, 3)
    x = rng.normal(size=3040) + 1.5 * (site == 0)
    event = rng.random(3040) < expit(1.3 * x - 1)
    seen = follow(rng, event, 0.1, haste=np.where(site == 0, 12, 1))
    # The last site closed before the horizon.
    time = np.where(site == 3, np.minimum(seen.time, 0.5), seen.time)
    frame = pd.DataFrame({"x": x, "t": time, "status": seen.cause * (time == seen.time), "centre": site})
    options = {"time": "t", "horizon": 1, "site": "centre", "subgroups": "x", "out": tmp_path}
    result = gapfit.compare(frame, "status", **QUICK | {"strategies": "mean", "learners": "cox"}, **options)
    np.testing.assert_allclose(result.sites.observed[:3], pd.Series(event).groupby(site).mean()[:3], atol=0.04)
    assert result.sites.loc[3, ["auroc", "oe_ratio", "oe_ratio_low"]].isna().all()
    risk = gather_held_out(result.stored, by_site=True).risks[0, 0]
    assert result.performance.set_index("metric").estimate["oe_ratio"] == pytest.approx(
        event.mean() / risk.mean(), abs=0.04
    )
    assert result.unmeasured.loss[0] > 0.1
    assert float(re.search(r"it was (\S+)%", result.verdict.follow_up)[1]) == pytest.approx(100 * event.mean(), abs=1.5)
    assert "observed risk" not in result.verdict.caution


def test_the_commands_write_a_folder_that_reruns_and_is_reported_without_the_data(here):
    awkward().to_csv("cohort.csv", index=False)
    line = "gapfit compare cohort.csv --outcome died --id mrn --site centre --subgroups ward,sbp --drop sbp"
    done = command(f"{line} --strategies mean,mice --learners logistic --repeats 1 --jobs 1 --out out")
    assert done.code == 0, done.err
    summary, page = json.loads((here / "out/summary.json").read_text()), (here / "out/report.html").read_text("utf-8")
    wards = {row["group"]: row["patients"] for row in summary["subgroups"] if row["column"] == "ward"}
    assert wards == awkward().fillna({"ward": "(not recorded)"}).groupby("ward").mrn.nunique().to_dict()
    assert "sbp" not in [row["column"] for row in summary["importance"]]
    first_screen = page[page.index('id="summary"') : page.index("</section>")]
    assert 'id="worst-site"' in first_screen
    assert 'id="worst-subgroup"' in first_screen
    assert MARKUP not in page
    assert "O/E, (not recorded)</th>" in page
    for name in ("sites", "missing_by_site", "subgroup_gaps", "unmeasured", "heavier_missingness", "instability"):
        assert len(pd.read_csv(f"out/tables/{name}.csv")) == len(summary[name]) > 0

    assert gapfit.run("out/study.toml", jobs=1).summary["sites"][0] == pytest.approx(summary["sites"][0])
    assert command(line.replace("ward,sbp", "ward") + " --out out").code == 2
    (here / "cohort.csv").unlink()
    (here / "out/summary.json").unlink()
    assert command("gapfit report out").code == 0
    assert json.loads((here / "out/summary.json").read_text()) == summary


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"site": "center"}, "Did you mean 'centre'"),
        ({"site": "died"}, "Both --outcome and --site"),
        ({"subgroups": ["wards"]}, "Did you mean 'ward'"),
        ({"subgroups": "codes", "drop": ["codes", "centre"]}, "holds lists"),
        ({"subgroups": "died"}, "Both --outcome and --subgroups"),
        ({"site": "centre"}, "Site 'a' cannot be held out: the other sites have 0 patients with the event"),
    ],
)
def test_bad_input_is_explained(options, message):
    frame = awkward().query("centre in ['a', 'd']").drop(columns="mrn")
    if "drop" in options:
        frame["codes"] = [[1, 2]] * len(frame)
    with pytest.raises(gapfit.InputError, match=message):
        gapfit.compare(frame, "died", **QUICK, keep_all=True, **options)


def test_a_simulation_refuses_a_site_that_it_would_not_hold_out():
    study = {"arms": {"main": {"strategies": ["mean"], "learners": ["logistic"]}}}
    with pytest.raises(gapfit.InputError, match="serve a recommendation"):
        gapfit.run(study, awkward(), outcome="died", site="centre")
