"""Comparisons of censored outcomes, judged against truths that simulation makes known."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from simulated_comparisons import CANDIDATES, cross_validate, draw_cohort, follow, judge_analysis, simulate_comparison

import gapfit
from gapfit.analysis import curves
from gapfit.analysis.comparison.assembly import analyse_comparison
from gapfit.analysis.follow_up import censoring_cautions
from gapfit.data.outcome import Timed
from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.metrics import observed_risk, score
from gapfit.model.prognosis import allow_for_censoring
from gapfit.study.held_out import gather_held_out

pytestmark = pytest.mark.filterwarnings("error")


def test_pure_noise_is_not_called_useful_under_heavy_censoring():
    auroc = judge_analysis(12, rows=400, auroc=0.5, prevalence=0.3, censoring=0.75).loc["auroc"]
    assert auroc["useful"] < 0.1
    assert auroc["estimate"] == pytest.approx(0.5, abs=0.04)


def test_a_signal_is_found_and_the_intervals_cover_the_truth():
    means = judge_analysis(12, rows=500, auroc=0.75, prevalence=0.3, censoring=0.5, competing=0.2)
    assert means.loc["auroc", "useful"] >= 0.9
    assert means["covered"].min() >= 0.8
    assert means.loc["auroc", "high"] - means.loc["auroc", "low"] < 0.2


def test_predicting_only_who_is_censored_is_not_useful():
    rng = np.random.default_rng(0)
    x, event = draw_cohort(rng, 2000, 0.5, 0.3)
    held_out = cross_validate(x, follow(rng, event, 0.6, haste=np.exp(x[:, 0])), candidates=CANDIDATES[:1])
    analysis = analyse_comparison(held_out, 0)
    assert analysis.performance.set_index("metric").loc["auroc", "low"] > 0.5
    assert not analysis.verdict.useful
    assert "lowers the AUROC" in analysis.verdict.caution


@pytest.mark.parametrize("related", [False, True])
def test_censoring_that_depends_on_risk_is_cautioned_with_the_true_observed_risk(related):
    rng = np.random.default_rng(0)
    x = rng.normal(size=4000)
    risk = expit(1.5 * x - 1.8)
    event = rng.random(4000) < risk
    seen = follow(rng, event, 0.5, haste=np.exp(-0.8 * x * related))
    found = censoring_cautions(seen, risk[None], np.zeros((1, 4000), int))
    assert len(found) == related
    if related:
        before, after = map(float, re.search(r"observed risk from (\S+)% to (\S+)%", found[0]).groups())
        assert before - 2 > 100 * event.mean() == pytest.approx(after, abs=1)
        assert float(re.search(r"observed/expected from \S+ to ([\d.]+\d)", found[0])[1]) == pytest.approx(1, abs=0.06)


def test_the_ranking_holds_the_weighted_scores_of_the_whole_cohort():
    held_out = simulate_comparison(candidates=CANDIDATES[:1], censoring=0.5, competing=0.2)
    row, scores = analyse_comparison(held_out, 0).ranking.iloc[0], score(held_out.outcome, held_out.risks[0, 0])
    for name in ("brier", "scaled_brier", "slope", "oe_ratio"):
        assert row[name] == pytest.approx(scores[name])
    assert {"harrell_c", "uno_c"} <= set(row.index)
    assert not {"kappa", "grouped_error"} & set(row.index)


def test_the_intervals_of_calibration_bins_cover_under_censoring():
    rng, covered = np.random.default_rng(0), []
    for _ in range(100):
        risk = expit(rng.normal(-0.5, 1.5, 400))
        bins = curves.calibration_bins(follow(rng, rng.random(400) < risk, 0.6), risk[None], np.arange(400))
        covered += bins["predicted"].between(bins["low"], bins["high"]).tolist()
    assert 0.93 < np.mean(covered) < 0.99


def test_the_verdict_names_the_horizon_the_competing_events_and_the_censoring():
    held_out = simulate_comparison(rows=150, candidates=CANDIDATES[:1], censoring=0.6, competing=0.3)
    time, cause = held_out.outcome.time, held_out.outcome.cause
    verdict = analyse_comparison(replace(held_out, outcome=Timed(1825 * time, cause, 1825.0)), 0).verdict
    assert "by time 1825." in verdict.follow_up
    assert f"competing event by then ({(cause == 2).sum()} patients)" in verdict.follow_up
    assert f"too soon to tell for {((cause == 0) & (time <= 1)).sum()} patients" in verdict.follow_up
    assert f"Only {(time > 1).sum()} patients stayed in follow-up past the horizon" in verdict.caution


@pytest.mark.parametrize(("horizon", "fact"), [(1e-9, "had the event by"), (5, "was followed past")])
def test_a_horizon_outside_the_follow_up_is_explained(horizon, fact):
    held_out = simulate_comparison(candidates=CANDIDATES[:1], censoring=0.5)
    with pytest.raises(InputError, match=fact):
        analyse_comparison(replace(held_out, outcome=replace(held_out.outcome, horizon=horizon)), 0)


def test_a_validation_allows_for_censoring_and_counts_no_censored_patient_as_free_of_the_event():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 1))
    event = rng.random(400) < expit(1.5 * x[:, 0] - 1)
    seen = follow(rng, event, 0.6, haste=np.exp(-x[:, 0]))
    frame = pd.DataFrame({"x": x[:, 0], "t": seen.time, "status": seen.cause})
    train = frame[:200]
    model = gapfit.RiskModel("mean", "cox").fit(train[["x"]], gapfit.TimeToEvent(train.t, train.status, 1))
    found = gapfit.validate(model, frame[200:], outcome="status", time="t")
    cautions, plain = " ".join(found.verdict.cautions), observed_risk(seen.take(np.arange(200, 400)))
    assert f"Only {seen.controls[200:].sum()} patients stayed in follow-up without the event" in cautions
    assert found.summary["weighted_by_risk"]
    assert abs(found.summary["observed_risk"] - event[200:].mean()) < (plain - event[200:].mean()) / 2
    assert found._earlier_risk == ""


def test_a_comparison_stores_and_states_weights_that_remove_the_bias_of_censoring_by_risk(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2500, 2))
    event = rng.random(2500) < expit(1.5 * x[:, 0] - 1.8)
    seen = follow(rng, event, 0.5, haste=np.exp(-0.8 * x[:, 0]))
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "t": seen.time, "status": seen.cause})
    options = {"time": "t", "horizon": 1, "event": 1, "strategies": "mean", "learners": "cox", "repeats": 1, "jobs": 1}
    result = gapfit.compare(frame, "status", out=tmp_path, **options)
    held_out = gather_held_out(gapfit.open_results(tmp_path).stored)
    truth = score(event, held_out.risks[0, 0])
    assert observed_risk(seen) - 0.03 > event.mean() == pytest.approx(observed_risk(held_out.outcome), abs=0.012)
    for found in (result.ranking.iloc[0], result.records[["brier", "auroc"]].mean()):
        assert found["brier"] == pytest.approx(truth["brier"], abs=0.008)
        assert found["auroc"] == pytest.approx(truth["auroc"], abs=0.02)
    assert "the weights allow for that" in result.verdict.follow_up
    assert "modelled on a prognostic score" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_predictor_that_tells_who_cannot_reach_the_horizon_does_not_bias_the_weights():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=8000), rng.random(8000)])
    time, closing = rng.exponential(5 * np.exp(1.5 * (x[:, 1] - 0.5) - x[:, 0])), 2 * (1 - x[:, 1])
    seen, truth = Timed(np.minimum(time, closing), (time <= closing).astype(np.int64), 1.0), (time <= 1).mean()
    weighted = allow_for_censoring(seen, x, Layout.of_numbers(x.min(axis=0), x.max(axis=0)), np.arange(8000))
    assert observed_risk(seen) - 0.015 > truth == pytest.approx(observed_risk(weighted), abs=0.012)
