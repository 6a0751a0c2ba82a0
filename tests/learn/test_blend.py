import numpy as np
import pytest
from cohorts import table
from scipy.special import expit, logit

import gapfit
from gapfit.learn import Blend

COHORT = table(150)
X = COHORT.drop(columns="died")
FOLLOW_UP = gapfit.TimeToEvent(np.random.default_rng(0).uniform(1, 10, len(X)), COHORT.died, horizon=7)


class Unshared(Blend):
    """Tunes and fits its own parts, as a blend inside a stack does."""


@pytest.mark.parametrize(("y", "regression"), [(COHORT.died, "logistic"), (FOLLOW_UP, "cox")])
def test_it_is_the_weighted_mean_log_odds_of_its_parts_fitted_alone(y, regression):
    def risks(learner):
        return gapfit.RiskModel("mean+indicator", learner, random_state=0).fit(X, y).predict_risk(X)

    expected = expit(logit(risks(regression)) / 2 + logit(risks("forest")) / 4 + logit(risks("xgboost")) / 4)
    np.testing.assert_allclose(risks("blend"), expected, atol=1e-12)
    np.testing.assert_allclose(risks(Unshared()), expected, atol=1e-12)


def test_it_needs_an_imputer():
    with pytest.raises(gapfit.InputError, match="Blend cannot learn from them"):
        gapfit.RiskModel("native", "blend").fit(X, COHORT.died)
