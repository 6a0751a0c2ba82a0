"""Degenerate rows give NaN, bad input gives an explanation, and row order changes nothing."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from gapfit import metrics
from gapfit.data.outcome import Binary
from gapfit.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")

JOINT = {"slope", "intercept_joint"}
NEED_BOTH_CLASSES = JOINT | {"auroc", "auprc", "scaled_brier", "intercept", "balanced_accuracy"}
RISKS = st.sampled_from([0.0, 0.2, 0.5, 1.0]) | st.floats(0, 1).map(lambda risk: round(risk, 6))
ROWS = st.lists(st.tuples(st.booleans(), RISKS), min_size=1, max_size=40)


def score(event, risk):
    return metrics.score(Binary(np.array(event, dtype=bool)), risk)


@pytest.mark.parametrize(
    ("event", "risk", "undefined"),
    [
        ([0] * 6, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], NEED_BOTH_CLASSES),
        ([1] * 6, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], NEED_BOTH_CLASSES),
        ([0, 1] * 3, [0.3] * 6, JOINT),
        ([0, 1] * 3, [0.3, 0.3, 0.1 + 0.2, 0.1 + 0.2, 0.3, 0.3], JOINT),
        ([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], JOINT),
        ([1, 1, 1, 0, 0, 0], [0.1, 0.2, 0.3, 0.4, 0.5, 0.6], JOINT),
        ([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.4, 0.4, 0.5, 0.6], JOINT),
        ([0, 1] * 3, [0.0] * 6, JOINT | {"oe_ratio"}),
        ([0, 1, 0, 1, 0, 1], [0, 0, 0.3, 0.6, 1, 1], set()),
        ([], [], set(metrics.metrics_for(Binary))),
    ],
)
def test_exactly_the_undefined_metrics_are_nan(event, risk, undefined):
    too_few_rows = {"grouped_error"}
    assert {name for name, value in score(event, risk).items() if math.isnan(value)} == undefined | too_few_rows


def test_constant_risk_is_judged_against_the_event_rate():
    scores = score([1] * 4 + [0] * 6, [0.3] * 10)
    assert scores["auroc"] == 0.5
    assert [scores["binned_error"], scores["ici"]] == pytest.approx([0.1, 0.1])


def test_auroc_takes_any_real_scores():
    assert metrics.auroc([0, 1, 0, 1], [-np.inf, -3, 250, np.inf]) == 0.75


@given(ROWS, st.randoms(use_true_random=False))
def test_scores_ignore_row_order_and_stay_in_range(rows, random):
    scores = score(*zip(*rows, strict=True))
    shuffled = score(*zip(*random.sample(rows, len(rows)), strict=True))
    assert shuffled == pytest.approx(scores, rel=1e-6, abs=1e-6, nan_ok=True)
    for name, value in scores.items():
        lowest, highest = metrics.METRICS[name].bounds
        assert math.isnan(value) or lowest - 1e-12 <= value <= highest + 1e-12


@given(ROWS)
def test_a_slope_is_found_whenever_the_classes_overlap(rows):
    event, risk = map(np.array, zip(*rows, strict=True))
    cases, others = risk[event], risk[~event]
    overlap = cases.max(initial=0) > others.min(initial=1) and others.max(initial=0) > cases.min(initial=1)
    assert math.isnan(metrics.slope(event, risk)) != overlap
    if overlap:
        x = logit(risk.clip(1e-8, 1 - 1e-8))
        residual = event - expit(metrics.intercept_joint(event, risk) + metrics.slope(event, risk) * x)
        assert [residual.sum(), residual @ x] == pytest.approx([0, 0], abs=1e-5)


def test_directions_follow_from_the_ideal():
    directions = [metrics.METRICS[name].direction for name in ("auroc", "brier", "slope", "oe_ratio")]
    assert directions == ["higher", "lower", "nearer", "nearer"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.brier([0, 1], [0.5]), "one risk per row"),
        (lambda: metrics.brier([1, 2], [0.5, 0.5]), "include '2'"),
        (lambda: metrics.brier([0, 1], [20, 80]), "not percentages"),
        (lambda: metrics.auroc([0, 1], [0.5, np.nan]), "1 of 2 risks are missing"),
        (lambda: metrics.auroc([0, 1], [0.2, 0.5], within=[0, -1]), "each row's fold"),
        (lambda: metrics.net_benefit([0, 1], [0.2, 0.5], [0.5, 1]), "thresholds 1.0"),
        (lambda: metrics.binned_error([0, 1], [0.2, 0.5], bins=0), "at least one"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()
