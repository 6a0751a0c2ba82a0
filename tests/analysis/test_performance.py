"""The corrected performance is judged against truths that simulation makes known."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from scipy.special import expit
from simulated_comparisons import CANDIDATES, judge_analysis, simulate_comparison
from sklearn.metrics import brier_score_loss, roc_auc_score

from gapfit.analysis.comparison.assembly import analyse_comparison
from gapfit.data.outcome import Binary
from gapfit.metrics import score
from gapfit.study.held_out import HeldOut


def performance(held_out, seed=0):
    return analyse_comparison(held_out, seed).performance.set_index("metric")


def test_pure_noise_scores_one_half_and_is_not_called_useful():
    auroc = judge_analysis(40, rows=500, auroc=0.5, prevalence=0.3).loc["auroc"]
    assert auroc["estimate"] == pytest.approx(0.5, abs=0.02)
    assert auroc["uncorrected"] - auroc["estimate"] > 0.005
    assert auroc["useful"] <= 0.1


@pytest.mark.parametrize("prevalence", [0.2, 0.5])
def test_a_modest_signal_is_found_and_the_intervals_cover_the_truth(prevalence):
    means = judge_analysis(30, rows=500, auroc=0.7, prevalence=prevalence)
    assert means.loc["auroc", "useful"] >= 0.9
    assert means.loc["auroc", "estimate"] == pytest.approx(means.loc["auroc", "truth"], abs=0.02)
    assert means.loc["auroc", "high"] - means.loc["auroc", "low"] < 0.17
    assert means["covered"].min() >= 0.85


def test_the_luckiest_of_many_guessers_loses_its_luck():
    rng = np.random.default_rng(0)
    rows = np.arange(300)
    tables = []
    for _ in range(30):
        risks = rng.uniform(0.3, 0.7, (len(CANDIDATES), 1, len(rows)))
        tables.append(performance(HeldOut(CANDIDATES, risks, rows[None] % 5, Binary(rows < 150), rows)))
    auroc = sum(tables).loc["auroc"] / len(tables)
    assert auroc["uncorrected"] > 0.54
    assert auroc["estimate"] == pytest.approx(0.5, abs=0.012)


def test_one_candidate_gets_its_full_sample_scores_averaged_over_repeats():
    held_out = simulate_comparison(rows=150, repeats=3, candidates=CANDIDATES[:1])
    table, event = performance(held_out), held_out.outcome.event
    by_repeat = [score(held_out.outcome, risk) for risk in held_out.risks[0]]
    for name in table.index.drop("auroc"):
        assert table.loc[name, "estimate"] == pytest.approx(np.mean([each[name] for each in by_repeat]))
    assert table.loc["brier", "estimate"] > brier_score_loss(event, held_out.risks[0].mean(axis=0)) + 1e-4


def test_copying_patients_or_repeats_does_not_narrow_the_intervals():
    once = simulate_comparison(candidates=CANDIDATES[:1])
    rows = np.tile(once.groups, 4)
    risks, folds = np.tile(once.risks, (1, 2, 4)), np.tile(once.folds, (2, 4))
    copied = HeldOut(once.candidates, risks, folds, once.outcome.take(rows), rows)
    names = ["auroc", "brier", "slope", "oe_ratio"]
    assert_frame_equal(performance(copied).loc[names], performance(once).loc[names])
    assert_allclose(*(analyse_comparison(each, 0).calibration_bins["low"] for each in (once, copied)), atol=0.02)


def test_fold_intercepts_do_not_count_against_a_shrunk_model():
    held_out = simulate_comparison(candidates=CANDIDATES[:1])
    shrunk = expit(0.001 * held_out.risks + 0.02 * held_out.folds - 0.9)
    assert roc_auc_score(held_out.outcome.event, shrunk[0, 0]) < 0.6
    assert_allclose(*(performance(each).loc["auroc"] for each in (held_out, replace(held_out, risks=shrunk))))


def test_the_seed_moves_only_the_bootstrap():
    held_out = simulate_comparison()
    first, again, other = (analyse_comparison(held_out, seed) for seed in (1, 1, 2))
    for name, table in first.tables().items():
        assert table.equals(again.tables()[name])
        assert table.equals(other.tables()[name]) == (name != "performance")
