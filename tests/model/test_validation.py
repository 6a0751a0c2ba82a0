import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, table
from commands import gapfit as command
from scipy.special import expit, logit
from scipy.stats import ks_2samp
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

import gapfit
from gapfit import InputError, validate
from gapfit.analysis.validation import scores
from gapfit.data.bundled import PBC
from gapfit.data.outcome import Binary

TRAINING, NEW = table(800), table(700, seed=1)
STORED = Path(__file__).parents[1] / "formats" / "1"


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(scores, "_MOST_RESAMPLES", 40)
    monkeypatch.setattr(scores, "_FEWEST_RESAMPLES", 40)


@cache
def model():
    return gapfit.fit(TRAINING, "died", strategy="mean", learner="logistic")


def estimates(result):
    return result.performance.set_index("metric").estimate


def miscalibrated(seed):
    X, _, risk = cohort(1500, seed=seed)
    return X.assign(died=(np.random.default_rng(seed + 99).random(1500) < expit(0.8 + 0.5 * logit(risk))).astype(int))


def test_scores_are_scikit_learns():
    result, risk = validate(model(), NEW), model().assess(NEW).risk
    scored = risk.notna()
    assert estimates(result).auroc == pytest.approx(roc_auc_score(NEW.died[scored], risk[scored]))
    assert estimates(result).brier == pytest.approx(brier_score_loss(NEW.died[scored], risk[scored]))
    assert result.analysis.overlaps == {"training": "none"}
    assert not result.shift[["shifted", "gaps_shifted"]].any(axis=None)
    assert "auroc" in result._repr_html_()


def test_intervals_count_each_patient_once(monkeypatch):
    monkeypatch.setattr(scores, "_MOST_RESAMPLES", 300)
    _, died, risk = cohort(150)
    rows = np.repeat(np.arange(150), 4)
    brier = scores.bootstrapped_scores(Binary(died[rows] == 1), risk[rows], rows, 0).set_index("metric").loc["brier"]
    assert brier.high - brier.low == pytest.approx(2 * 1.96 * np.std((died - risk) ** 2) / np.sqrt(150), rel=0.15)
    visits = NEW[:300].assign(person=np.arange(300) // 3)
    assert validate(model(), visits, id="person").summary["patients"] == 100


def test_the_shift_is_found_where_it_was_put():
    moved = NEW.assign(
        age=NEW.age + 6, crp=NEW.crp.mask(np.arange(700) % 2 == 0), ward=NEW.ward.replace("day", "acute")
    )
    shift = validate(model(), moved).shift.set_index("column")
    assert set(shift.index[shift.shifted]) == {"age", "ward"}
    assert shift.index[shift.gaps_shifted].tolist() == ["crp"]
    assert shift.distance.age == pytest.approx(ks_2samp(TRAINING.age.dropna(), moved.age.dropna())[0], abs=0.02)
    assert shift.training.crp == pytest.approx(TRAINING.crp.mean())
    assert shift.missing_new.crp == pytest.approx(moved.crp.isna().mean())


def test_withheld_rows_are_counted(here):
    faulty = NEW.assign(ward=NEW.ward.mask(NEW.index < 50, "<b>moon"), died=NEW.died.mask(NEW.index >= 690))
    result = validate(model(), faulty, out="out")
    summary, page = json.loads(Path("out/summary.json").read_text()), Path("out/report.html").read_text()
    assert summary["withheld"] == model().assess(faulty[:690]).risk.isna().sum() >= 50
    assert (summary["no_outcome"], summary["rows"] + summary["withheld"]) == (10, 690)
    assert result.withheld.iloc[0].tolist() == ["ward", "an unknown category", 50]
    assert "an unknown category" in page
    assert "moon" not in page
    with pytest.raises(InputError, match="withholds the risk of 700 of 700"):
        validate(model(), NEW.assign(ward="moon"))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (TRAINING[::-1], "is the training data"),
        (TRAINING[:720], "share many"),
        (pd.concat([TRAINING, NEW[:150]]), "share many"),
    ],
)
def test_training_patients_are_recognised(data, words):
    assert words in validate(model(), data).verdict.headline


@pytest.mark.parametrize("kind", ["intercept", "slope"])
def test_recalibration_is_the_logistic_fit_and_is_not_scored_on_its_own_rows(kind, here):
    local, before = miscalibrated(2), model().predict_risk(NEW)
    result = validate(model(), local, recalibrate=kind)
    assert "too low and too extreme" in result.verdict.headline
    result.recalibrated.save("new.gapfit")
    updated, scored = gapfit.load("new.gapfit"), local[result.predictions.risk.notna()]
    assert updated.predict_risk(scored).mean() == pytest.approx(scored.died.mean(), abs=1e-5)
    log_odds = logit(model().predict_risk(scored))[:, None]
    if kind == "slope":
        expected = LogisticRegression(C=1e9, tol=1e-8).fit(log_odds, scored.died).predict_proba(log_odds)[:, 1]
        np.testing.assert_allclose(updated.predict_risk(scored), expected, atol=1e-4)
    else:
        assert np.ptp(logit(updated.predict_risk(scored)) - log_odds[:, 0]) < 1e-6
    np.testing.assert_array_equal(model().predict_risk(NEW), before)
    again = validate(updated, local)
    assert "recalibrated on it" in again.verdict.headline
    assert result._earlier_risk == f"In training it was {TRAINING.died.mean():.1%}."
    assert again._earlier_risk == f"Where the model was recalibrated it was {local.died.mean():.1%}."
    assert "Recalibrate it" in gapfit.equation(updated).steps[-1]


def test_a_reversed_outcome_is_pointed_out():
    assert "backwards" in validate(model(), NEW.assign(died=1 - NEW.died)).verdict.cautions[0]


def test_a_recalibration_that_would_harm_is_refused():
    with pytest.raises(InputError, match="no rising line"):
        validate(model(), NEW.assign(died=1 - NEW.died), recalibrate="slope")
    with pytest.raises(InputError, match="is the training data"):
        validate(model(), TRAINING, recalibrate="slope")


def test_the_outcome_and_codes_are_remembered_and_can_be_overridden():
    def coded(frame):
        return frame.assign(died=(frame.died + 1).mask(frame.index < 5, 9), sbp=frame.sbp.fillna(-9))

    options = {"event": 2, "missing": {"died": 9, "sbp": -9}}
    own = gapfit.fit(coded(TRAINING), "died", strategy="mean", learner="logistic", **options)
    expected = estimates(validate(own, coded(NEW)))
    assert expected.auroc == pytest.approx(estimates(validate(model(), NEW[5:])).auroc, abs=0.01)

    other = NEW[5:].assign(dead=NEW.died.map({0: "alive", 1: "dead"}), sbp=NEW.sbp.fillna(999)).drop(columns="died")
    with pytest.raises(InputError, match="no column 'died'"):
        validate(own, other)
    with pytest.raises(InputError, match="which training never had"):
        validate(own, other, outcome="dead")
    assert estimates(validate(own, other, outcome="dead", event="dead", missing={"sbp": 999})).equals(expected)
    assert estimates(validate(model(), NEW.assign(died=NEW.died == 1))).equals(estimates(validate(model(), NEW)))


def test_a_time_to_event_is_read_as_in_training():
    pbc = gapfit.read_table(PBC)
    pbc = pbc.assign(status=pbc.status.map({0: "alive", 1: "transplant", 2: "dead"}))
    options = {"time": "time", "horizon": 1825, "event": "dead", "censored": "alive", "keep_all": True}
    own, new = gapfit.fit(pbc[:312], "status", strategy="mean", learner="cox", **options), pbc[312:]
    outcome = gapfit.TimeToEvent(new.time, new.status, 1825, "dead", "alive")
    found, expected = estimates(validate(own, new)), gapfit.metrics.score(outcome, own.predict_risk(new))
    assert found.to_dict() == pytest.approx({name: expected[name] for name in found.index})

    in_years = validate(own, new.assign(years=new.time / 365), time="years", horizon=5, recalibrate="intercept")
    assert estimates(in_years).to_numpy() == pytest.approx(found.to_numpy())
    assert "same length of time" in in_years.verdict.cautions[0]
    assert in_years.recalibrated.target_ == "status = dead by years 5"
    with pytest.raises(InputError, match="'lost', which training never had"):
        validate(own, new.assign(status=new.status.replace("transplant", "lost")))


def followed(seed, days, unit=1.0, hazard=1.0):
    """A study that ends after so many `days`, with its times in a `unit` of days. Most events come early."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=600)
    event = 500 * (rng.exponential(size=600) / hazard / np.exp(0.7 * x)) ** 2
    end = rng.uniform(days / 2, days, 600)
    return pd.DataFrame({"x": x, "t": np.minimum(event, end) / unit, "died": (event < end).astype(int)})


@pytest.mark.parametrize(("trained", "other"), [(1, 7), (1, 365), (30, 1), (30, 7), (365, 30), (30, 365)])
def test_follow_up_in_another_unit_is_refused_until_the_horizon_is_given(trained, other):
    options = {"strategy": "mean", "learner": "cox", "time": "t", "horizon": 90 / trained}
    own, new = gapfit.fit(followed(0, 1000, trained), "died", **options), followed(1, 1000, other)
    with pytest.raises(InputError, match="'t' may be in another unit"):
        validate(own, new)
    assert estimates(validate(own, new, horizon=90 / other)).oe_ratio == pytest.approx(1, abs=0.2)


def test_a_longer_or_shorter_study_or_another_risk_is_no_other_unit():
    own = gapfit.fit(followed(0, 1000), "died", strategy="mean", learner="cox", time="t", horizon=90)
    for days, hazard in [(20_000, 1), (150, 1), (1000, 0.3), (1000, 2), (150, 0.3)]:
        ratio = estimates(validate(own, followed(1, days, hazard=hazard))).oe_ratio
        assert np.log(ratio) == pytest.approx(0.8 * np.log(hazard), abs=0.3)


def test_the_command_writes_a_report_and_never_replaces_its_model(here):
    model().save("m.gapfit")
    NEW.to_csv("new.csv", index=False)
    done = command("gapfit validate m.gapfit new.csv --recalibrate intercept --out v")
    assert (done.code, "no score of it is given" in done.out) == (0, True)
    assert {"report.html", "recalibrated.gapfit", "calibration.svg", "shift.csv"} <= {
        p.name for p in Path("v").rglob("*")
    }
    again = command("gapfit validate v/recalibrated.gapfit new.csv --recalibrate slope --out v")
    assert (again.code, "would overwrite the input" in again.err) == (2, True)


def test_a_model_without_summaries_is_scored_but_asks_to_be_refitted(here):
    with pytest.raises(InputError, match="--outcome"):
        validate(STORED / "mice-logistic.gapfit", STORED / "cohort.csv")
    result = validate(STORED / "mice-logistic.gapfit", STORED / "cohort.csv", outcome="died", out="out")
    assert estimates(result).auroc > 0.6
    assert "Refit it" in Path("out/report.html").read_text()
    with pytest.raises(InputError, match="Refit it"):
        _ = result.shift
