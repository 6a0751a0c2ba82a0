import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.multitest import multipletests

from gapfit.stats.paired import corrected_t, holm

DIFFERENCES = np.random.default_rng(0).normal(0.01, 0.02, 15)


def test_with_negligible_overlap_it_is_the_paired_t_test():
    plain = stats.ttest_1samp(DIFFERENCES, 0)
    result = corrected_t(DIFFERENCES, np.full(15, 10), total_rows=10**12)
    assert_allclose(result, [DIFFERENCES.mean(), *plain.confidence_interval(), plain.pvalue], rtol=1e-6)


def test_three_repeats_of_five_folds_widen_the_interval_by_the_published_factor():
    plain = stats.ttest_1samp(DIFFERENCES, 0).confidence_interval()
    result = corrected_t(DIFFERENCES, np.full(15, 20), total_rows=100)
    assert (result.high - result.low) / (plain.high - plain.low) == pytest.approx(np.sqrt(1 + 15 / 4))


def test_splits_count_by_their_rows():
    assert corrected_t(np.array([0.0, 1.0]), np.array([30, 10]), 40).estimate == 0.25


def test_identical_candidates_show_no_evidence_of_a_difference():
    assert corrected_t(np.zeros(5), np.full(5, 20), 100) == (0, 0, 0, 1)


def test_one_split_gives_no_interval():
    assert np.isnan(corrected_t(np.array([0.3]), np.array([20]), 100)[1:]).all()


def test_holm_matches_statsmodels():
    p_values = np.array([0.04, 0.001, 0.6, 0.011, 0.01, 0.9, 0.04])
    assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])
    assert_allclose(holm(np.append(np.nan, p_values)), [np.nan, *holm(p_values)])
