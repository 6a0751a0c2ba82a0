import numpy as np
import pandas as pd
import pytest

from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.audit.overview import Overview


def missingness(audit):
    return Overview.of(audit).missingness


def test_tables_agree_with_pandas(heart):
    options = CohortOptions(outcome="num", event=[1, 2, 3, 4], id="id", keep_all=True, keep="trestbps")
    profile = missingness(audit_cohort(heart, options))
    gaps = heart.drop(columns=["id", "num"]).isna()
    table = profile.by_column.set_index("column")
    assert table.index[0] == "ca"
    assert table["missing"].to_dict() == gaps.sum().to_dict()
    assert table["share_events"].to_dict() == pytest.approx(gaps[heart["num"] > 0].mean().to_dict())
    assert table["share_non_events"].to_dict() == pytest.approx(gaps[heart["num"] == 0].mean().to_dict())
    counts = gaps.apply(lambda row: tuple(row.index[row]), axis=1).value_counts()
    assert list(zip(profile.patterns["columns"], profile.patterns["rows"], strict=True))[:5] == [*counts[:5].items()]
    assert (profile.other_patterns, profile.other_rows) == (len(counts) - 12, counts[12:].sum())
    assert profile.complete_rows == len(heart.dropna())
    assert profile.little.p < 0.001
    assert "thal" in profile.little_left_out
    assert "cannot tell missing at random from missing not at random" in profile.little_summary


def test_a_complete_table_with_no_outcome_is_described(cohort):
    audit = audit_cohort(cohort)
    profile = missingness(audit)
    assert (audit.outcome, audit.events, len(audit.strengths)) == (None, None, 0)
    assert profile.patterns.to_numpy().tolist() == [[(), 600, 1.0]]
    assert profile.by_column["share_events"].isna().all()
    assert "no value is missing" in profile.little_summary


def test_neither_copies_nor_questioned_codes_inflate_littles_test(cohort, rng):
    gappy = cohort.assign(sbp=cohort["sbp"].mask(rng.random(600) < 0.2))
    coded = gappy.assign(sbp=gappy["sbp"].astype(object).fillna("?"))
    expected = missingness(audit_cohort(gappy)).little.statistic
    for table in (pd.concat([gappy] * 3), coded):
        assert np.isclose(missingness(audit_cohort(table)).little.statistic, expected)
