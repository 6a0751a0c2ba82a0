"""The hierarchical model, against lme4 and against a plain sampler of the same posterior."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gapfit.stats.hierarchical import fit_hierarchical


def test_it_matches_the_mixed_model(oracle, oracle_folder):
    wide = pd.read_csv(oracle_folder / "results.csv").pivot_table("auc", "seed", ["strategy", "mechanism", "rate"])
    dummies = pd.get_dummies(wide.columns.to_frame(), prefix_sep="", drop_first=True, dtype=float)
    found, expected = fit_hierarchical(wide.to_numpy(), dummies.to_numpy()), oracle["comparison"]["mixed_reml"]
    estimates, errors = (np.array([expected[key][name] for name in dummies]) for key in ("fixed", "se"))
    assert (np.abs(found.mean - estimates) < 0.15 * errors).all()
    assert found.sd == pytest.approx(errors, rel=0.1)
    assert found.residual_variance == pytest.approx(expected["var_residual"], rel=0.05)
    assert found.repeat_variance == pytest.approx(expected["var_seed"], rel=0.35)


def test_where_the_priors_matter_it_matches_weighted_draws_from_them():
    scores, x = np.array([[0.1, 0.9], [0.6, 0.7], [-0.4, 0.8]]), np.array([0.0, 1.0])
    rng, unit, count = np.random.default_rng(0), scores.std(ddof=1), 300_000
    slope = rng.normal(0, 2.5 * unit / np.tile(x, 3).std(ddof=1), count)
    level = rng.normal(scores.mean(), 2.5 * unit, count)
    sigma, tau = rng.exponential(unit, (2, count))
    errors = scores - level[:, None, None] - slope[:, None, None] * (x - x.mean())
    # A repeat's sum and difference are independent.
    weights = stats.norm.pdf(errors.sum(axis=2).T, scale=np.sqrt(2 * sigma**2 + 4 * tau**2)).prod(axis=0)
    weights *= stats.norm.pdf(np.diff(errors)[..., 0].T, scale=np.sqrt(2) * sigma).prod(axis=0)

    found = fit_hierarchical(scores, x[:, None])
    assert found.mean[0] == pytest.approx(np.average(slope, weights=weights), abs=0.02)
    assert found.below(0)[0] == pytest.approx(np.average(slope < 0, weights=weights), abs=0.01)
    assert np.average(slope < found.quantile(0.9)[0], weights=weights) == pytest.approx(0.9, abs=0.015)
    grid = np.linspace(-8, 0, 2001)
    assert np.trapezoid(found.density(grid[None])[0], grid) == pytest.approx(found.below(0)[0], abs=1e-4)


def test_scores_without_noise_have_no_posterior():
    x = np.array([[0.0], [1.0]])
    assert fit_hierarchical(np.full((4, 2), 0.7), x) is None
    assert fit_hierarchical(np.array([[0.7, 0.8], [0.2, 0.3], [0.5, 0.6]]), x) is None
    assert fit_hierarchical(np.array([[0.7, 0.8]]), x) is None
