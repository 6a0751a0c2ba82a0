import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapfit.stats.little import little_test


def gappy(rng, rows=200, columns=4, rate=0.15):
    values = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    return np.where(rng.random(values.shape) < rate, np.nan, values)


@pytest.mark.parametrize("case", ["mcar", "mar"])
def test_matches_naniar(oracle, oracle_folder, case):
    table = pd.read_csv(oracle_folder / "little.csv").filter(regex=f"^{case}")
    test, expected = little_test(table.to_numpy()), oracle["little"][case]
    assert test.statistic == pytest.approx(expected["statistic"], abs=2e-3)
    assert test.p == pytest.approx(expected["p.value"], rel=2e-3)
    assert (test.df, test.patterns) == (expected["df"], expected["missing.patterns"])


def test_holds_its_level_when_gaps_are_completely_at_random():
    rng = np.random.default_rng(0)
    p = np.array([little_test(gappy(rng)).p for _ in range(300)])
    assert 0.02 < (p < 0.05).mean() < 0.08
    assert p.mean() == pytest.approx(0.5, abs=0.05)


def test_constant_empty_and_redundant_columns_change_nothing():
    rng = np.random.default_rng(1)
    values = np.column_stack([rng.normal(size=200), gappy(rng)])
    extra = [np.ones(200), np.full(200, np.nan), 3 * values[:, 1] + 1, values[:, 0] - values[:, 2]]
    plain, padded = little_test(values), little_test(np.column_stack([values, *extra]))
    assert (padded.used, padded.df) == (plain.used, plain.df)
    assert padded.statistic == pytest.approx(plain.statistic)


@pytest.mark.parametrize(
    ("shape", "rate", "reason"),
    [((50, 3), 0, "no value is missing"), ((30, 200), 0.1, "too many"), ((50, 1), 0.2, "needs two")],
)
def test_says_why_it_cannot_be_computed(shape, rate, reason):
    test = little_test(gappy(np.random.default_rng(2), *shape, rate))
    assert test.p is None
    assert reason in test.reason


@given(st.integers(0, 10**6), st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_units_and_the_order_of_rows_and_columns_do_not_matter(seed, scale, shift):
    rng = np.random.default_rng(seed)
    values = gappy(rng)
    other = rng.permutation(values)[:, ::-1] * [scale, 1, 1, -1] + [0, shift, 0, 0]
    assert little_test(other).statistic == pytest.approx(little_test(values).statistic, rel=1e-6)
