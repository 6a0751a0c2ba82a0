"""The tables agree with each other and with the truth, however awkward the comparison."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from simulated_comparisons import CANDIDATES, follow, simulate_comparison

from gapfit.analysis import curves
from gapfit.analysis.comparison.assembly import analyse_comparison
from gapfit.analysis.comparison.choice import MARGIN
from gapfit.data.outcome import Binary
from gapfit.errors import InputError
from gapfit.metrics import METRICS, null_brier, observed_risk
from gapfit.study.held_out import HeldOut

pytestmark = pytest.mark.filterwarnings("error")


@st.composite
def awkward_comparisons(draw):
    """Few events, uneven folds with one class, shared patients, and risks that are constant or certain."""
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows, repeats, candidates = draw(st.integers(10, 80)), draw(st.integers(1, 2)), draw(st.integers(1, 4))
    event = rng.permutation(rows) < draw(st.integers(1, 9))
    groups = np.arange(rows) // draw(st.integers(1, 2))
    folds = np.array([rng.permutation(groups.max() + 1)[groups] % 5 for _ in range(repeats)])
    noise = rng.random((candidates, repeats, rows))
    risks = draw(st.sampled_from([noise, noise.round(), 0 * noise, 0 * noise + 0.2, (noise + event) / 2]))
    dtype = draw(st.sampled_from([np.float32, np.float64]))
    outcome = Binary(event)
    if draw(st.booleans()):
        outcome = follow(rng, event, draw(st.sampled_from([0.01, 0.5, 0.95])), draw(st.sampled_from([0, 0.3])))
        assume(outcome.cases.any() and (outcome.time > outcome.horizon).any())
    return HeldOut(CANDIDATES[:candidates], risks.astype(dtype), folds, outcome, groups)


@settings(max_examples=24)
@given(awkward_comparisons())
def test_tables_are_consistent(held_out):
    analysis = analyse_comparison(held_out, seed=0)
    ranking, performance = analysis.ranking, analysis.performance.set_index("metric")
    (chosen,) = ranking[ranking["recommended"]].itertuples()
    assert ranking["brier"].is_monotonic_increasing
    assert_allclose(ranking["difference"], ranking["scaled_brier"] - chosen.scaled_brier, atol=1e-9)
    assert ranking["difference"].max() < MARGIN
    for name, (estimate, low, high, uncorrected) in performance.iterrows():
        assert uncorrected == pytest.approx(getattr(chosen, name), nan_ok=True)
        lowest, highest = METRICS[name].bounds
        assert np.isnan([low, high]).all() or lowest <= low <= estimate <= high <= highest
    brier, scaled = performance.loc[["brier", "scaled_brier"], "estimate"]
    assert scaled == pytest.approx(1 - brier / null_brier(observed_risk(held_out.outcome)))
    assert scaled <= chosen.scaled_brier + 1e-9
    assert "nan" not in " ".join(analysis.verdict.sentences + analysis.contrast_sentences).split()
    assert "intervals are rough" in analysis.verdict.caution
    assert_allclose(analysis.risk_histogram[["with_event", "without_event"]].sum(), 1)


@pytest.mark.parametrize("censoring", [0, 0.6])
def test_the_area_under_the_roc_table_is_the_auroc_of_the_ranking(censoring):
    held_out = simulate_comparison(rows=1000, repeats=2, candidates=CANDIDATES[:1], censoring=censoring)
    analysis = analyse_comparison(held_out, 0)
    area = np.trapezoid(analysis.roc["sensitivity"], analysis.roc["false_positive_rate"])
    assert area == pytest.approx(analysis.ranking.loc[0, "auroc"], abs=0.003)


@pytest.mark.parametrize(("top", "censoring"), [(1, 0), (0.1, 0), (1, 0.5)])
def test_curves_recover_a_known_miscalibration_in_small_tables(top, censoring):
    rng = np.random.default_rng(0)
    risks = rng.uniform(0, top, (1, 100_000))
    outcome = Binary(rng.random(risks.size) < risks[0] / 2)
    if censoring:
        outcome = follow(rng, outcome.event, censoring, competing=0.2)
    bins = curves.calibration_bins(outcome, risks, np.arange(risks.size))
    for table in (curves.calibration_curve(outcome, risks), bins):
        assert 10 <= len(table) <= 101
        assert_allclose(table["observed"], table["predicted"] / 2, atol=0.02 * np.sqrt(top))
    assert bins["patients"].sum() == risks.size

    decisions = curves.decision_curve(outcome, risks)
    t = decisions["threshold"]
    true_positives, treated = (top**2 - t**2) / (4 * top), 1 - t / top
    expected = true_positives - (treated - true_positives) * t / (1 - t)
    assert_allclose(decisions["model"], expected, atol=0.02 * top, rtol=0.03)

    histogram = curves.risk_histogram(outcome, risks)
    assert_allclose(histogram["with_event"].cumsum(), (histogram["high"] / top) ** 2, atol=0.03)


def test_unusable_predictions_are_explained():
    held_out = simulate_comparison(candidates=CANDIDATES[:2])
    with pytest.raises(InputError, match="No candidate finished"):
        analyse_comparison(replace(held_out, candidates=[], risks=held_out.risks[:0]), 0)
    with pytest.raises(InputError, match="only one class"):
        analyse_comparison(replace(held_out, outcome=Binary(held_out.groups < 0)), 0)
    held_out.risks[1, 0, 7] = np.nan
    with pytest.raises(InputError, match=r"mean\+indicator with logistic are missing"):
        analyse_comparison(held_out, 0)
