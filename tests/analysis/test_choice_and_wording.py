"""The choice, the ties and the sentences, on candidates whose differences are set by hand."""

import numpy as np
import pytest
from scipy.special import expit
from simulated_comparisons import simulate_comparison

from gapfit.analysis.comparison.assembly import analyse_comparison
from gapfit.data.outcome import Binary
from gapfit.study.held_out import Candidate, HeldOut

ROWS = np.arange(1000)
EVENT = ROWS % 2 == 0


def scoring(scaled_brier, fold_swing=0.0):
    """Risks whose scaled Brier score is exactly this, give or take `fold_swing` in the outer folds."""
    gap = np.sqrt((1 - scaled_brier - fold_swing * (ROWS % 5 - 2) / 2) / 4)
    return np.where(EVENT, 1 - gap, gap)


def analyse(risks):
    """`risks` maps "strategy learner" to risks, from the simplest candidate up."""
    candidates = [Candidate(*name.split(), (position,)) for position, name in enumerate(risks)]
    stacked = np.array(list(risks.values()))[:, None]
    return analyse_comparison(HeldOut(candidates, stacked, ROWS[None] % 5, Binary(EVENT), ROWS), seed=0)


@pytest.mark.parametrize(("lead", "chosen"), [(0.00499, "mean"), (0.00501, "mice")])
def test_the_simpler_candidate_wins_only_within_the_margin(lead, chosen):
    analysis = analyse({"mean logistic": scoring(0.3), "mice logistic": scoring(0.3 + lead)})
    assert analysis.ranking["strategy"].tolist() == ["mice", "mean"]
    assert analysis.ranking["scaled_brier"].tolist() == pytest.approx([0.3 + lead, 0.3])
    assert (analysis.verdict.strategy, analysis.verdict.best.strategy) == (chosen, "mice")
    assert ("loses only 0.0049" in analysis.verdict.why_simpler) == (chosen == "mean")


def test_the_margin_is_measured_from_the_best_not_along_a_chain():
    risks = {"mean forest": scoring(0.3), "knn forest": scoring(0.304), "mice forest": scoring(0.308)}
    assert analyse(risks).verdict.strategy == "knn"


def test_the_same_is_told_from_the_unclear_and_the_worse():
    analysis = analyse(
        {
            "mean logistic": scoring(0.3),
            "median logistic": scoring(0.299, fold_swing=0.001),
            "knn logistic": scoring(0.29, fold_swing=0.1),
            "mice logistic": scoring(0.2, fold_swing=0.01),
        }
    )
    assert analysis.ranking["standing"].tolist() == ["recommended", "same", "unclear", "worse"]
    assert analysis.ranking["difference"].tolist() == pytest.approx([0, -0.001, -0.01, -0.1])
    assert [tie.strategy for tie in analysis.verdict.ties] == ["median", "knn"]
    assert analysis.verdict.tie_summary == (
        "It is practically the same as median with logistic. These data cannot tell it apart from "
        "knn with logistic. It did better than one other candidate."
    )


def test_a_dozen_ties_are_grouped_by_learner():
    strategies = ("mean", "median", "knn", "pmm", "mice")
    names = [f"{each} {learner}" for learner in ("logistic", "forest", "xgboost") for each in strategies]
    verdict = analyse({name: scoring(0.3 if i < 12 else 0.1) for i, name in enumerate(names)}).verdict
    assert verdict.best.strategy == "mean"
    assert verdict.tie_summary.startswith(
        "It is practically the same as 11 candidates: every other strategy with logistic; "
        "every strategy with forest; mean and median with xgboost."
    )


def test_a_gain_from_ensembling_is_not_credited_to_multiple_imputation():
    scores = {"mean forest": 0.3, "mean+bagged forest": 0.35, "mice forest": 0.35, "native xgboost": 0.2}
    analysis = analyse({name: scoring(value, fold_swing=value / 10) for name, value in scores.items()})
    assert analysis.contrasts[["strategy", "reference", "standing"]].to_numpy().tolist() == [
        ["mean+bagged", "mean", "better"],
        ["mice", "mean", "better"],
        ["mice", "mean+bagged", "same"],
    ]
    assert "mice with forest by 0.050" in analysis.contrast_sentences[0]
    assert analysis.contrast_sentences[1].startswith("Multiple imputation was not shown to add")


def test_a_contrast_that_holds_alone_is_not_claimed_among_many():
    pair = {"mean forest": scoring(0.3), "knn forest": scoring(0.32, fold_swing=0.012)}
    others = {f"other{i} forest": scoring(0.3, fold_swing=0.02) for i in range(8)}
    alone, among_many = analyse(pair), analyse(pair | others)
    assert alone.contrasts.loc[0, "standing"] == "better"
    assert among_many.contrasts.loc[0, "low"] > 0
    assert among_many.contrast_sentences[0].startswith("No strategy was shown to beat mean")


def test_noise_is_not_recommended_for_use():
    verdict = analyse_comparison(simulate_comparison(auroc=0.5), seed=0).verdict
    assert str(verdict).startswith("No model is useful")
    assert "Use the" not in str(verdict)
    assert "internal validation" in " ".join(verdict.sentences)


def test_good_ranking_with_harmful_risks_is_not_useful():
    log_odds = np.random.default_rng(0).normal(size=len(EVENT)) + EVENT
    verdict = analyse({"mean forest": expit(log_odds + 3)}).verdict
    assert not verdict.useful
    assert "ranks patients better than chance" in verdict.headline


@pytest.mark.parametrize(("stretch", "fault"), [(2, "too extreme"), (0.4, "too close to the average")])
def test_a_slope_clearly_off_is_pointed_out(stretch, fault):
    log_odds = 2 * np.random.default_rng(0).normal(size=len(EVENT)) + 4 * EVENT - 2
    assert fault in analyse({"mean forest": expit(stretch * log_odds)}).verdict.caution
