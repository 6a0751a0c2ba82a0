"""The tests of repeated scores against R, scipy and statsmodels, and on input that allows no test."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from gapfit.stats.anova import repeated_anova
from gapfit.stats.friedman import friedman, nemenyi
from gapfit.stats.mean_difference import minimum_detectable_difference, paired_t, tost
from gapfit.stats.median_difference import median_difference
from gapfit.stats.paired import holm
from gapfit.stats.scores import midranks
from gapfit.stats.spearman import spearman
from gapfit.stats.wilcoxon import wilcoxon

pytestmark = pytest.mark.filterwarnings("error")

TIED = st.integers(-4, 4).map(float)
TABLES = arrays(float, st.tuples(st.integers(3, 12), st.integers(3, 6)), elements=TIED, fill=st.nothing())


@pytest.fixture(scope="module")
def results(oracle_folder):
    return pd.read_csv(oracle_folder / "results.csv")


def by_strategy(results, score):
    return results.query("mechanism == 'mar' and rate == 'r30'").pivot(index="seed", columns="strategy", values=score)


@pytest.mark.parametrize(("key", "score"), [("friedman", "auc"), ("friedman_ties", "score")])
def test_friedman_and_nemenyi_match_r(oracle, results, key, score):
    expected, wide = oracle["comparison"][key], by_strategy(results, score)
    omnibus, pairs = friedman(wide.to_numpy()), nemenyi(wide.to_numpy())
    assert omnibus[:3] == pytest.approx([expected["chisq"], expected["df"], expected["p"]], abs=1e-7)
    assert dict(zip(wide, omnibus.mean_ranks, strict=True)) == pytest.approx(expected["mean_rank"], abs=1e-7)
    assert pairs.critical_difference == pytest.approx(expected["critical_difference"], abs=1e-7)
    p_values = pd.DataFrame(pairs.p_values, wide.columns, wide.columns)
    for pair in expected["nemenyi"]:
        assert p_values.loc[pair["a"], pair["b"]] == pytest.approx(pair["p"], abs=1e-7)


@pytest.mark.parametrize(
    ("key", "score", "exact"), [("wilcoxon_exact", "auc", True), ("wilcoxon_ties_normal", "score", False)]
)
def test_wilcoxon_and_holm_match_r(oracle, results, key, score, exact):
    expected, wide = pd.DataFrame(oracle["comparison"][key]), by_strategy(results, score)
    found = pd.DataFrame([wilcoxon(wide[a] - wide[b]) for a, b in zip(expected.a, expected.b, strict=True)])
    assert (found.exact == exact).all()
    assert_array_equal(found.statistic, expected.v)
    assert_allclose(found.p_value, expected.p, atol=1e-9, rtol=0)
    assert_allclose(holm(found.p_value.to_numpy()), expected.p_holm, atol=1e-9, rtol=0)


def test_tost_matches_r(oracle, results):
    wide = by_strategy(results, "auc")
    for pair in oracle["comparison"]["tost"]:
        expected = [pair[key] for key in ("difference", "lower90", "upper90", "p_lower", "p_upper", "p")]
        assert tost(wide[pair["a"]] - wide[pair["b"]], pair["margin"])[:6] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("key", "rows", "factors"),
    [
        ("anova_two_way", "mechanism == 'mar'", ["strategy", "rate"]),
        ("anova_three_way", "seed > 0", ["strategy", "mechanism", "rate"]),
    ],
)
def test_anova_matches_r(oracle, results, key, rows, factors):
    cells = results.query(rows).set_index(["seed", *factors]).auc.sort_index()
    terms = repeated_anova(cells.to_numpy().reshape(cells.index.levshape), factors)
    assert list(terms) == [term["term"] for term in oracle["comparison"][key]]
    for expected in oracle["comparison"][key]:
        term = terms[expected["term"]]
        for name in ("df1", "df2", "f", "partial_eta2", "gg_epsilon", "gg_p", "mauchly_w"):
            assert getattr(term, name) == pytest.approx(expected[name], abs=1e-7)
        assert term.p_value == pytest.approx(expected["p"], rel=1e-7, abs=0)
        assert term.mauchly_p == pytest.approx(expected["mauchly_p"], abs=2e-3)


def test_anova_of_four_factors_matches_statsmodels():
    from statsmodels.stats.anova import AnovaRM

    scores, factors = np.random.default_rng(0).normal(size=(5, 2, 3, 4, 2)), list("abde")
    index = pd.MultiIndex.from_product(map(range, scores.shape), names=["seed", *factors])
    long = pd.DataFrame({"y": scores.ravel()}, index).reset_index()
    expected = AnovaRM(long, "y", "seed", factors).fit().anova_table
    terms = repeated_anova(scores, factors)
    assert set(terms) == set(expected.index)
    for name, term in terms.items():
        assert_allclose([term.f, term.df1, term.df2, term.p_value], expected.loc[name], rtol=1e-7)


def test_greenhouse_geisser_holds_its_level_with_fewer_subjects_than_contrasts():
    noise = np.random.default_rng(0).normal(size=(1000, 10, 13)) * np.r_[6, np.ones(12)]
    terms = pd.DataFrame([repeated_anova(scores, ["method"])["method"] for scores in noise])
    assert (terms.p_value < 0.05).mean() > 0.1
    assert 0.02 < (terms.gg_p < 0.05).mean() < 0.08
    assert terms.mauchly_p.isna().all()
    centring = np.eye(13) - 1 / 13
    covariance = centring @ np.cov(noise[0].T) @ centring
    assert terms.gg_epsilon[0] == pytest.approx(np.trace(covariance) ** 2 / (12 * np.sum(covariance**2)))


def test_a_factor_of_two_levels_is_a_paired_t_test_and_one_of_one_level_has_no_term():
    scores = np.random.default_rng(1).normal(size=(8, 2, 1))
    terms = repeated_anova(scores, ["arm", "rate"])
    assert list(terms) == ["arm"]
    assert terms["arm"].gg_p == pytest.approx(stats.ttest_rel(*scores[:, :, 0].T).pvalue)
    assert np.isnan(terms["arm"].mauchly_p)


def test_identical_levels_leave_f_but_not_mauchly():
    term = repeated_anova(np.random.default_rng(2).normal(size=(10, 2))[:, [0, 0, 1]], ["arm"])["arm"]
    assert term.gg_epsilon == pytest.approx(0.5)
    assert np.isfinite(term.gg_p)
    assert np.isnan(term.mauchly_w)


def test_anova_refuses_names_that_do_not_match_the_axes():
    with pytest.raises(ValueError, match="need 2 factor names"):
        repeated_anova(np.zeros((5, 2, 2)), ["arm"])


@pytest.mark.parametrize("methods", [2, 6, 40])
def test_nemenyi_matches_scipys_studentized_range(methods):
    scores = np.random.default_rng(3).normal(size=(12, methods)) + np.linspace(0, 3, methods)
    ranks, error = stats.rankdata(scores, axis=1).mean(axis=0), np.sqrt(methods * (methods + 1) / 144)
    ranges, found = stats.studentized_range(methods, np.inf), nemenyi(scores, alpha=0.1)
    assert_allclose(found.p_values[0], ranges.sf(abs(ranks - ranks[0]) / error), atol=1e-9)
    assert found.critical_difference == pytest.approx(ranges.isf(0.1) * error)


def test_nemenyi_keeps_its_digits_far_in_the_tail():
    p_value = nemenyi(np.tile([1.0, 0.0], (100, 1))).p_values[0, 1]
    assert p_value == pytest.approx(2 * stats.norm.sf(10), rel=1e-8, abs=0)


@given(TABLES)
def test_ranks_friedman_and_spearman_match_scipy_under_ties(scores):
    assert_array_equal(midranks(scores), stats.rankdata(scores, axis=1))
    if np.ptp(scores, axis=1).any():
        assert friedman(scores).p_value == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    if np.ptp(scores[:, :2], axis=0).all():
        assert spearman(*scores.T[:2]) == pytest.approx(stats.spearmanr(*scores.T[:2]).statistic)


@given(st.integers(3, 70), st.integers(0, 1000), st.sampled_from([1, 12]))
def test_paired_tests_match_scipy(count, seed, digits):
    differences = np.random.default_rng(seed).normal(0.3, size=count).round(digits)
    exact = count < 50 and differences.all() and len(set(abs(differences))) == count
    expected = stats.wilcoxon(differences, method="exact" if exact else "asymptotic", correction=True)
    if exact or np.count_nonzero(differences) >= 10:
        assert wilcoxon(differences)[1:3] == (pytest.approx(expected.pvalue), exact)
    t = stats.ttest_1samp(differences, 0)
    assert paired_t(differences)[1:5] == pytest.approx([*t.confidence_interval(), t.statistic, t.pvalue])


def test_differences_that_tie_but_for_rounding_count_as_ties():
    first, second = np.array([[8, 3, 5, 9, 4, 7, 6], [7, 2, 6, 6, 2, 3, 6]])
    assert wilcoxon(first / 10 - second * 0.1) == wilcoxon(first - second)


def test_the_minimum_detectable_difference_is_detected_four_times_in_five():
    noise = np.random.default_rng(4).normal(size=(2000, 100))
    shift = np.mean([minimum_detectable_difference(row) for row in noise])
    assert (stats.ttest_1samp(noise + shift, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.03)


@pytest.mark.parametrize("count", [5, 10, 15, 40])
def test_the_median_interval_is_that_of_resampling_the_repeats(count):
    rng = np.random.default_rng(count)
    differences = rng.exponential(size=count)
    medians = np.median(rng.choice(differences, (100_000, count)), axis=1)
    found = median_difference(differences, seed=0, resamples=100_000)
    assert found.estimate == np.median(differences)
    for end, share in ((found.low, 0.025), (found.high, 0.975)):
        assert np.quantile(medians, share - 0.002) <= end <= np.quantile(medians, share + 0.002)


def test_the_median_interval_follows_its_seed():
    differences = np.random.default_rng(5).normal(size=50)
    first, again, other = (median_difference(differences, seed, resamples=200) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("column", "reason"),
    [
        ([], "at least"),
        ([0.1], "at least"),
        ([0.1, 0.3], "at least"),
        ([0.1, np.nan, 0.3, 0.2, 0.5, 0.4], "missing"),
        ([0.1, np.inf, -np.inf, 0.2, 0.5, 0.4], "infinite"),
    ],
)
def test_too_few_or_missing_scores_give_nan_and_a_reason(column, reason):
    column = np.array(column)
    table = column[:, None] * [1, 2, 4]
    for result in (wilcoxon(column), paired_t(column), tost(column, 0.01), friedman(table)):
        assert np.isnan(result.p_value)
        assert reason in result.reason
    term, pairs = repeated_anova(table, ["arm"])["arm"], nemenyi(table)
    median = median_difference(column, 0)
    assert all(reason in result.reason for result in (term, pairs, median))
    assert np.isnan([term.f, term.gg_p, pairs.critical_difference, median.low, median.high]).all()
    assert np.isnan([minimum_detectable_difference(column), spearman(column, column)]).all()


@pytest.mark.parametrize("gap", [0, 0.1])
def test_a_difference_that_never_varies_gives_no_statistic_made_of_rounding_error(gap):
    first = np.random.default_rng(6).uniform(0.3, 0.9, 10)
    second = (first + gap + 3) - 3
    differences = second - first
    assert np.ptp(differences) > 0
    term = repeated_anova(np.c_[first, second], ["arm"])["arm"]
    for result in (paired_t(differences), tost(differences, 0.01), term):
        assert np.isnan(result.p_value)
        assert "the same in every repeat" in result.reason
    assert np.isnan([minimum_detectable_difference(differences), spearman(first, differences)]).all()


def test_identical_methods_show_no_difference():
    scores = np.tile(np.linspace(0.6, 0.9, 10)[:, None], 3)
    assert wilcoxon(scores[:, 0] - scores[:, 1]).p_value == 1
    assert friedman(scores).reason == "all methods tie in every repeat"
    assert_array_equal(friedman(scores).mean_ranks, 2)
    assert friedman(scores[:, :1]).reason == "it needs at least 2 methods"


@pytest.mark.parametrize("differences", [[1, 1, 1, 1, 2], [1, 1, -1, 2, 2, 3, 0, 4], [3, 3, 3, 3, 3, 3]])
def test_wilcoxon_with_ties_among_few_repeats_flips_every_sign(differences):
    expected = stats.wilcoxon(differences, method=stats.PermutationMethod())
    assert wilcoxon(np.array(differences)).p_value == pytest.approx(expected.pvalue)
