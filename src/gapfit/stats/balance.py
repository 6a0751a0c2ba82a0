"""Whether a column is alike in the parts of a split."""

import warnings

import numpy as np


def balance_p_value(values: np.ndarray, parts: np.ndarray, is_category: bool) -> float:
    """A chi-square test for a category; for a number, Welch's t-test, or with more than two parts an F-test.

    Gaps are left out. A column with nothing to test, such as a constant, scores one.
    """
    from scipy import stats

    seen = ~np.isnan(values)
    values, parts = values[seen], parts[seen]
    samples = [values[parts == part] for part in np.unique(parts)]
    if len(samples) < 2 or values.min() == values.max():
        return 1.0
    if is_category:
        return float(stats.chi2_contingency(stats.contingency.crosstab(parts, values).count).pvalue)
    with warnings.catch_warnings(action="ignore"):
        if len(samples) == 2:
            moments = [moment for each in samples for moment in (each.mean(), each.std(ddof=1), len(each))]
            test = stats.ttest_ind_from_stats(*moments, equal_var=False)
        else:
            test = stats.f_oneway(*samples)
    return float(np.nan_to_num(test.pvalue, nan=1.0))
