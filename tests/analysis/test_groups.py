from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit, logit
from simulated_comparisons import follow
from sklearn.metrics import brier_score_loss, roc_auc_score

from gapfit.analysis.comparison.groups import describe_worst, groups_of, score_groups
from gapfit.analysis.comparison.subgroups import analyse_subgroups
from gapfit.audit.grouping import Grouping
from gapfit.data.outcome import Binary
from gapfit.stats.between_sites import prediction_interval, site_t
from gapfit.stats.paired import corrected_t
from gapfit.study.held_out import Candidate, HeldOut

CANDIDATES = [Candidate("mean", "logistic", (0,)), Candidate("mice", "logistic", (1,))]


def cohort(sizes, seed=0, censoring=0.0):
    """Risks that are true in every group, the outcome, and the groups."""
    rng = np.random.default_rng(seed)
    codes = np.repeat(np.arange(len(sizes)), sizes)
    risk = expit(rng.normal(-0.7, 1.2, len(codes)))
    event = rng.random(len(codes)) < risk
    outcome = follow(rng, event, censoring) if censoring else Binary(event)
    return risk, outcome, Grouping("g", list("abcdefghijklmnopqrstuvwxyz"[: len(sizes)]), codes)


def held_out(outcome, *risks, patients=None, folds=1):
    rows = np.arange(len(outcome))
    patients = rows if patients is None else patients
    return HeldOut(CANDIDATES[: len(risks)], np.array(risks)[:, None], rows[None] % folds, outcome, patients)


def scored(risk, outcome, grouping, **options):
    return score_groups([groups_of(held_out(outcome, risk, **options), grouping, seed=0)], 0).set_index("group")


def test_each_groups_scores_are_those_of_its_own_rows():
    risk, outcome, grouping = cohort([200, 120])
    table = scored(risk, outcome, grouping)
    for label, rows in grouping.members().items():
        event = outcome.event[rows]
        wilson = stats.binomtest(int(event.sum()), len(rows)).proportion_ci(method="wilson")
        expected = [roc_auc_score(event, risk[rows]), brier_score_loss(event, risk[rows])]
        expected += list(np.array([event.mean(), *wilson]) / risk[rows].mean())
        found = table.loc[label, ["auroc", "brier", "oe_ratio", "oe_ratio_low", "oe_ratio_high"]]
        assert found.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("censoring", [0, 0.4])
def test_intervals_cover_the_truth_and_chance_is_not_called_a_fault(censoring):
    risk, outcome, _ = cohort([200_000], seed=99)
    truths = {"auroc": roc_auc_score(outcome.event, risk), "oe_ratio": 1, "slope": 1}
    tables = [scored(*cohort([160] * 20, seed, censoring)) for seed in range(3)]
    table = pd.concat(tables)
    for metric, truth in truths.items():
        assert ((table[f"{metric}_low"] <= truth) & (truth <= table[f"{metric}_high"])).mean() >= 0.88
    assert (table.auroc_high - table.auroc_low).mean() < 0.22
    assert sum("Both could be chance" in describe_worst(each, "site", lambda row: row.name) for each in tables) >= 2


def test_copies_of_a_patient_narrow_no_interval():
    risk, outcome, grouping = cohort([150, 150])
    rows = np.arange(300).repeat(4)
    copied = scored(risk[rows], outcome.take(rows), Grouping("g", ["a", "b"], grouping.codes[rows]), patients=rows)
    limits = [name for name in copied if name.endswith(("_low", "_high"))]
    np.testing.assert_allclose(copied[limits], scored(risk, outcome, grouping)[limits], rtol=1e-5)


def test_small_groups_are_marked_and_a_large_one_with_no_event_is_the_worst():
    risk, outcome, grouping = cohort([300, 100, 14, 3])
    table = scored(risk, Binary(outcome.event & (grouping.codes != 1)), grouping)
    assert table.too_small.tolist() == [False, True, True, True]
    assert table.auroc_low.notna().tolist() == [True, False, False, False]
    assert table.loc["d", ["events", "observed", "expected", "brier"]].isna().all()
    assert "worst in b: observed/expected 0.00 (0.00 to" in describe_worst(table, "site", lambda row: row.name)


@pytest.mark.parametrize("harm", [0.0, 0.9])
def test_a_strategy_that_fails_one_group_changes_the_gap_and_even_noise_does_not(harm):
    risk, outcome, grouping = cohort([700, 500])
    rng = np.random.default_rng(1)
    other = np.where((grouping.codes == 1) & (rng.random(1200) < harm), 0.2, risk * rng.uniform(0.9, 1, 1200))
    found = analyse_subgroups(held_out(outcome, risk, other, folds=10), [grouping], chosen=0, seed=0)
    gaps = found.subgroup_gaps.set_index("metric")
    assert gaps.changed.tolist() == [harm > 0] * 2
    a, b = (roc_auc_score(outcome.event[rows], other[rows]) for rows in grouping.members().values())
    assert gaps.gap["auroc"] == pytest.approx(b - a, abs=0.01)
    assert ("The strategy changes the gap" in found.headline) == (harm > 0)


@pytest.mark.parametrize("by_site", [False, True])
def test_the_luck_of_each_fit_is_not_credited_to_its_strategy(by_site):
    """Each fold's second model is off in one group, by an error whose mean is zero."""
    alarms = []
    for seed in range(8):
        risk, outcome, grouping = cohort([200, 150], seed)
        luck = np.random.default_rng(seed).normal(0, 0.5, 5)[np.arange(350) % 5] * grouping.codes
        both = replace(held_out(outcome, risk, expit(logit(risk) + luck), folds=5), by_site=by_site)
        alarms.append(analyse_subgroups(both, [grouping], chosen=0, seed=0).subgroup_gaps.changed.any())
    assert sum(alarms) <= 1


@pytest.mark.parametrize("censoring", [0, 0.3])
def test_a_group_that_is_one_site_shows_no_change_of_gap(censoring):
    risk, outcome, grouping = cohort([100, 100, 100], censoring=censoring)
    both = replace(held_out(outcome, risk, risk ** (1 + grouping.codes)), folds=grouping.codes[None], by_site=True)
    assert "too few folds or sites" in analyse_subgroups(both, [grouping], chosen=0, seed=0).gap_summary


def test_sites_of_one_size_are_as_folds():
    differences, rows = np.array([0.1, 0.3, -0.05, 0.2]), np.full(4, 50)
    assert site_t(differences, rows) == pytest.approx(corrected_t(differences, rows, 200))


@pytest.mark.parametrize("sizes", [[100, 100], [300, 290, 120, 200], [5000, 300, *[20] * 10]])
@pytest.mark.parametrize("between", [0, 0.3])
def test_an_interval_over_sites_covers_however_few_or_uneven_they_are(sizes, between):
    rng, rows = np.random.default_rng(0), np.array(sizes)
    found = [site_t(each, rows) for each in rng.normal(0, np.sqrt(between**2 + 1 / rows), (600, len(rows)))]
    assert np.mean([each.low < 0 < each.high for each in found]) >= 0.94


def test_a_prediction_interval_holds_the_next_site():
    values = np.random.default_rng(0).normal(size=(2000, 5))
    low, high = np.transpose([prediction_interval(each[1:]) for each in values])
    assert np.mean((low < values[:, 0]) & (values[:, 0] < high)) == pytest.approx(0.95, abs=0.015)
    assert np.isnan(prediction_interval(values[0, :2])).all()
