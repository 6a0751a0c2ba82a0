"""Each score-based learner against R or scikit-learn, and on tables that break careless arithmetic."""

import numpy as np
import pandas as pd
import pytest
from cohorts import as_matrix, cohort
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit, logit
from scipy.stats import gaussian_kde
from sklearn.cross_decomposition import PLSRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import gapfit
from gapfit import RiskModel, make_learner, metrics
from gapfit.data.outcome import Binary
from gapfit.data.schema import Layout
from gapfit.errors import InputError
from gapfit.kernels.machines import solve_margin
from gapfit.kernels.network import fit_network
from gapfit.learn import Training
from gapfit.learn.scorer import Link, limited_rows
from gapfit.registry import check_settings

FAMILIES = ["naive-bayes", "sda", "pls", "knn", "svm", "mlp"]
CALIBRATED = {name: {"calibrate": True} if name == "sda" else {} for name in FAMILIES}
VARIANTS = [*CALIBRATED.items(), ("naive-bayes", {"kernel": True}), ("sda", {"shrinkage": 0.0, "calibrate": True})]

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def fitted(name, values, event, layout=None, groups=None, **chosen):
    layout = layout or Layout.of_numbers(values.min(axis=0), values.max(axis=0))
    rows = Training(values, layout, Binary(event == 1), np.arange(len(values)) if groups is None else groups)
    learner = make_learner(name, **chosen)
    return learner.fit(rows, learner.tune(rows, 0), 0)


def correlated(rows, width=4, seed=0):
    rng = np.random.default_rng(seed)
    level = rng.normal(size=rows)
    return level[:, None] + rng.normal(size=(rows, width)), rng.random(rows) < expit(-0.7 + 1.5 * level)


@pytest.fixture(scope="module")
def classify(oracle_folder):
    table = pd.read_csv(oracle_folder / "classify.csv")
    train, test = (table[table.split == part].drop(columns="split") for part in ("train", "test"))
    return train.drop(columns="y").to_numpy(), train.y.to_numpy(), test.drop(columns="y").to_numpy()


@pytest.mark.parametrize("form", ["full", "diagonal"])
def test_sda_is_rs(oracle, classify, form):
    (X, y, new), expected = classify, oracle["sda"][form]
    raw, sda = (fitted("sda", X, y, diagonal=form == "diagonal", **chosen) for chosen in ({}, {"calibrate": True}))
    np.testing.assert_allclose(raw.predict_risk(new), expected["test_posterior"], atol=1e-9)
    np.testing.assert_allclose(expit(sda.raw_score(new)), expected["test_posterior"], atol=1e-9)
    assert sda.shrinkage_ == pytest.approx(expected["shrinkage"]["lambda"])
    assert sda.variance_shrinkage_ == pytest.approx(expected["shrinkage"]["lambda.var"])


def test_a_risk_model_of_plain_sda_gives_rs_risks_within_the_training_range(oracle, classify):
    X, y, new = classify
    inside = ((new >= X.min(axis=0)) & (new <= X.max(axis=0))).all(axis=1)
    risks = RiskModel("mean", "sda").fit(X, y).predict_risk(new)
    assert inside.sum() == 19
    np.testing.assert_allclose(risks[inside], np.array(oracle["sda"]["full"]["test_posterior"])[inside], atol=1e-9)


def test_sda_on_a_wide_table_inverts_the_shrunken_correlations():
    values, event = correlated(30, 80)
    sda = fitted("sda", values, event)
    gap = values[event].mean(axis=0) - values[~event].mean(axis=0)
    centred = values - values[~event].mean(axis=0) - np.outer(event, gap)
    variances = np.square(centred).sum(axis=0) / 28
    sd = np.sqrt(variances + sda.variance_shrinkage_ * (np.median(variances) - variances))
    correlations = (1 - sda.shrinkage_) * np.corrcoef(centred.T) + sda.shrinkage_ * np.eye(80)
    assert 0.05 < sda.shrinkage_ < 0.95
    np.testing.assert_allclose(sda.coefficients_[1:], np.linalg.solve(correlations * np.outer(sd, sd), gap))


def test_pls_is_rs(oracle, classify):
    X, y, new = classify
    response = fitted("pls", X, y, components=2, tame=False).raw_score(new)
    np.testing.assert_allclose(response, oracle["plsda"]["test_response"], atol=1e-8)
    np.testing.assert_allclose(expit(2 * response - 1), oracle["plsda"]["test_softmax"], atol=1e-8)


@pytest.mark.parametrize(("rows", "width", "components"), [(200, 12, 1), (200, 12, 10), (30, 90, 6)])
def test_pls_is_scikit_learns(rows, width, components):
    (values, event), new = correlated(rows, width), correlated(50, width, seed=1)[0]
    ours = fitted("pls", values, event, components=components, tame=False).raw_score(new)
    np.testing.assert_allclose(ours, PLSRegression(components).fit(values, event).predict(new), atol=1e-7)


def test_pls_components_beyond_the_rank_change_nothing():
    values, event = correlated(100, 2)
    values = np.hstack([values, values, 3 * values])
    few, many = (fitted("pls", values, event, components=count).predict_risk(values) for count in (2, 6))
    np.testing.assert_allclose(few, many, atol=1e-7)


def test_naive_bayes_is_scikit_learns_on_numbers_and_categories():
    frame, died, _ = cohort(400, gaps=0)
    values, layout = as_matrix(frame)
    ours = fitted("naive-bayes", values, died, layout, laplace=2.0, tame=False).evidence(values)
    parts = [
        (GaussianNB(priors=[0.5, 0.5], var_smoothing=0), values[:, layout.levels == 0]),
        (CategoricalNB(alpha=2.0, fit_prior=False), values[:, layout.levels > 0]),
    ]
    theirs = sum(np.diff(peer.fit(part, died).predict_log_proba(part))[:, 0] for peer, part in parts)
    np.testing.assert_allclose(ours, theirs, atol=1e-8)


@pytest.mark.parametrize("bandwidth", [1.0, 2.0])
def test_kernel_densities_are_scipys(bandwidth):
    rng = np.random.default_rng(0)
    event = rng.random(2000) < 0.4
    x, new = rng.normal(size=2000) + event * rng.choice([-1.5, 2.0], 2000), np.linspace(-1.8, 1.8, 30)
    ours = fitted("naive-bayes", x[:, None], event, kernel=True, bandwidth=bandwidth, tame=False).evidence(new[:, None])
    cases, others = (
        gaussian_kde(x[rows], lambda kde: bandwidth * kde.silverman_factor()).logpdf(new) for rows in (event, ~event)
    )
    np.testing.assert_allclose(ours, cases - others, atol=0.06)


def test_knn_counts_scikit_learns_neighbours():
    (values, event), new = correlated(700), correlated(500, seed=1)[0]
    scaler = StandardScaler().fit(values)
    share = KNeighborsClassifier(15).fit(scaler.transform(values), event).predict_proba(scaler.transform(new))[:, 1]
    ours = expit(fitted("knn", values, event, neighbours=15, tame=False).raw_score(new))
    # Now and then a sixteenth row is tied with the fifteenth, to single precision.
    assert np.isclose(ours, (15 * share + event.mean()) / 16, atol=1e-4).mean() > 0.99


def test_knn_keeps_a_sample_of_a_large_cohort_and_gives_the_cohorts_risks():
    values, event = correlated(50_000, 2)
    order = np.argsort(values[:, 0])
    knn = fitted("knn", values[order], event[order])
    assert len(knn.points_) == 20_000
    assert knn.events_ == pytest.approx(20_000 * event.mean(), abs=1)
    risks = knn.predict_risk(values[:1000])
    assert risks.mean() == pytest.approx(event.mean(), abs=0.03)
    assert metrics.slope(event[:1000], risks) == pytest.approx(1, abs=0.25)


def test_knn_counts_all_tied_rows_whatever_their_order():
    flag, event = np.repeat([0.0, 1.0], 100)[:, None], np.arange(200) % 100 < np.repeat([20, 60], 100)
    risks = expit(fitted("knn", flag, event, neighbours=5).raw_score(np.array([[0.0], [1.0]])))
    assert risks == pytest.approx([0.2, 0.6], abs=0.005)


@pytest.mark.parametrize(("cost", "weight", "sigma"), [(1.0, 1.0, 0.2), (0.1, 3.0, 0.05), (20.0, 0.5, 1.0)])
def test_the_margin_is_libsvms(cost, weight, sigma):
    (values, event), new = correlated(250), correlated(100, seed=1)[0]
    weights, similarity = np.zeros(250), rbf_kernel(values, gamma=sigma).astype(np.float32)
    intercept = solve_margin(similarity, cost * np.where(event, weight, -1.0), 1e-6, weights)
    peer = SVC(C=cost, gamma=sigma, class_weight={True: weight, False: 1.0}, tol=1e-6).fit(values, event)
    ours = rbf_kernel(new, values, gamma=sigma) @ weights + intercept
    np.testing.assert_allclose(ours, peer.decision_function(new), atol=1e-3)


@pytest.mark.parametrize(("weight", "peer_weight"), [(None, "balanced"), (1.0, None)])
def test_svm_scores_follow_scikit_learns(weight, peer_weight):
    (values, event), new = correlated(400), correlated(200, seed=1)[0]
    svm, scaler = fitted("svm", values, event, event_weight=weight, reach=0.5, tame=False), StandardScaler().fit(values)
    standard = scaler.transform(values)
    assert 1 / svm.sigma_ == pytest.approx(np.median(np.square(standard[:, None] - standard).sum(axis=2)), rel=0.2)
    peer = SVC(C=svm.cost, gamma=svm.sigma_, class_weight=peer_weight).fit(standard, event)
    assert np.abs(svm.raw_score(new) - peer.decision_function(scaler.transform(new))).mean() < 0.08


def test_the_network_reaches_a_minimum_of_its_stated_loss():
    values, event = correlated(150, 2)
    design, signs = np.column_stack([np.ones(150), values]), np.where(event, 1.0, -1.0)

    def loss(flat):
        output = np.tanh(design @ flat[:9].reshape(3, 3).T) @ flat[9:12] + flat[12]
        return np.logaddexp(0, -signs * output).sum() + 0.25 * flat[:12] @ flat[:12]

    parameters = np.random.default_rng(0).normal(0, 0.5, (1, 13))
    inputs = parameters[0, :9].reshape(3, 3)
    reached = fit_network(design, design.T.copy(), signs, 0.5, 1e-10, 2000, parameters, inputs)
    assert reached == pytest.approx(loss(parameters[0]), abs=1e-5)
    assert minimize(loss, parameters[0]).fun > reached - 1e-4


@pytest.mark.parametrize("name", ["mlp", "svm", "knn"])
def test_an_interaction_is_learned_about_as_well_as_by_scikit_learns_network(name):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 3))
    event = rng.random(3000) < expit(3 * values[:, 0] * values[:, 1])
    ours = fitted(name, values[:800], event[:800]).predict_risk(values[800:])
    peer = MLPClassifier((5,), "tanh", solver="lbfgs", alpha=1.0, max_iter=1000, random_state=0)
    theirs = peer.fit(values[:800], event[:800]).predict_proba(values[800:])[:, 1]
    assert metrics.auroc(event[800:], ours) > metrics.auroc(event[800:], theirs) - 0.03 > 0.8


def test_a_link_learned_on_a_case_control_sample_gives_the_cohorts_risks():
    rng = np.random.default_rng(0)
    level = rng.normal(size=60_000)
    event = rng.random(60_000) < expit(-4 + level)
    rows = limited_rows(event, 4000, 0)
    assert len(rows) == 4000
    assert event[rows].sum() == event.sum()
    link = Link.learn(500 + 0.01 * level[rows], event, rows)
    assert logit(link.risk(500 + 0.01 * np.array([-1.0, 2.0]))) == pytest.approx([-5, -2], abs=0.15)


AWKWARD = {
    "one column": lambda x, event: x[:, :1],
    "constant": lambda x, event: np.column_stack([x[:, :3], np.full(len(x), 0.1)]),
    "collinear": lambda x, event: np.column_stack([x[:, 0], x[:, 0], 2 * x[:, 0] + 1, x[:, 1], x[:, 0] + x[:, 1]]),
    "wide": lambda x, event: x,
    "separating": lambda x, event: np.column_stack([x[:, 0], event]),
    "far from zero": lambda x, event: x[:, :3] + 1e9,
    "tiny units": lambda x, event: x[:, :3] * 1e-9,
}


@pytest.mark.parametrize("table", AWKWARD)
def test_awkward_tables_give_useful_risks(table):
    x, event = correlated(560, 150)
    values = np.ascontiguousarray(AWKWARD[table](x, event))
    for name, chosen in VARIANTS:
        risks = fitted(name, values[:60], event[:60], **chosen).predict_risk(values[60:])
        assert 0 < risks.min() < risks.max() < 1, name
        assert metrics.auroc(event[60:], risks) > 0.6, name
        assert metrics.scaled_brier(event[60:], risks) > 0, name


@pytest.mark.parametrize(("name", "chosen"), VARIANTS)
def test_columns_that_say_nothing_give_about_the_event_rate(name, chosen):
    rng, event = np.random.default_rng(0), np.arange(200) < 50
    flat = fitted(name, np.ones((200, 2)), event, **chosen).predict_risk(rng.normal(size=(5, 2)))
    assert flat == pytest.approx(0.25, abs=0.03)
    noise = fitted(name, rng.normal(size=(200, 30)), event, **chosen).predict_risk(rng.normal(size=(500, 30)))
    assert np.abs(noise - 0.25).mean() < 0.07


@settings(max_examples=25)
@given(st.integers(2, 30), st.integers(1, 6), st.integers(0, 1000))
def test_any_small_table_gives_each_row_one_risk_strictly_between_0_and_1(rows, width, seed):
    rng = np.random.default_rng(seed)
    values = np.round(rng.standard_cauchy((rows, width)) * rng.choice([0.01, 1, 100], width))
    event = rng.permutation(rows) < rng.integers(1, rows)
    new = np.vstack([values[:3], rng.normal(size=(2, width)), np.full((1, width), 1e30)])
    for name, chosen in VARIANTS:
        learner = fitted(name, values, event, **chosen)
        risks = learner.predict_risk(new)
        assert ((risks > 0) & (risks < 1)).all(), name
        assert [learner.predict_risk(row[None])[0] for row in new] == risks.tolist(), name


@pytest.mark.parametrize("name", FAMILIES)
def test_calibration_never_sees_another_row_of_the_patient(name):
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    values, event = rng.normal(size=(100, 40))[patient], patient % 2 == 0
    chosen = {"neighbours": 5} if name == "knn" else CALIBRATED[name]
    grouped, leaky = (
        fitted(name, values, event, groups=groups, **chosen).predict_risk(rng.normal(size=(300, 40))).std()
        for groups in (patient, None)
    )
    assert grouped < 0.1 < 0.15 < leaky
    with pytest.raises(InputError, match="one patient"):
        fitted("svm", values, event, groups=0 * patient)


@pytest.mark.parametrize("name", FAMILIES)
def test_settings_to_try_start_from_the_defaults_and_each_makes_a_difference(name):
    values, event = correlated(300, 10)
    learner = make_learner(name)
    tried = learner.settings_to_try(10, 10)
    assert tried[0].items() <= learner.get_params().items()
    assert [learner.settings_to_try(length, 10) for length in range(1, 11)] == [tried[:end] for end in range(1, 11)]
    models = [fitted(name, values, event, **chosen) for chosen in tried]
    assert len({model.predict_risk(values).tobytes() for model in models}) == 10
    for model in models:
        check_settings(model)
    assert len(learner.settings_to_try(3, 2)) == (2 if name == "pls" else 3)


@pytest.mark.parametrize(("name", "chosen"), VARIANTS[:-1])
def test_a_saved_model_gives_the_same_risks_and_owns_up_to_keeping_rows(name, chosen, tmp_path):
    (frame, died, _), path = cohort(150), tmp_path / "model.gapfit"
    model = RiskModel("mean+indicator", make_learner(name, **chosen), random_state=0).fit(frame, died)
    assert model.holds_rows == (name in ("knn", "svm"))
    model.save(path, store_rows=model.holds_rows)
    np.testing.assert_array_equal(gapfit.load(path).predict_risk(frame), model.predict_risk(frame))


def test_tuning_by_repeated_folds_rejects_a_setting_that_cannot_fit():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sodium": rng.normal(size=400)})
    event = np.sin(4 * frame.sodium) > 0
    options = {"tune_by": "kappa", "tune_folds": 5, "tune_repeats": 2, "tune_length": 3, "random_state": 0}
    assert RiskModel("mean", "naive-bayes", tune=True, **options).fit(frame, event).ensemble_.members[0].kernel


@pytest.mark.parametrize("name", FAMILIES)
def test_each_is_a_base_learner_and_a_meta_learner(name):
    (frame, died, _), (new, _, truth) = cohort(300, signal=2), cohort(500, seed=1, signal=2)
    model = RiskModel("mean", make_learner("stack", base=[name, "logistic"], meta=name), random_state=0)
    assert np.corrcoef(model.fit(frame, died).predict_risk(new), truth)[0, 1] > 0.85
    assert model.holds_rows == (name in ("knn", "svm"))
