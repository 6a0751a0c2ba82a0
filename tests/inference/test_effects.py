"""`gapfit effects` and its library call, as users meet them."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from cohorts import table
from commands import gapfit
from numpy.testing import assert_allclose

from gapfit import InputError
from gapfit.api.effects import effects
from gapfit.inference.shifts import tipping_points


@pytest.fixture(scope="module")
def cohort():
    return table(400)


def test_complete_cases_match_statsmodels_in_the_tables_own_units(cohort):
    staged = cohort.assign(stage=np.arange(400) * 7 % 11 % 3 + 9)
    options = {"reference": {"ward": "Day", "stage": 10}, "per": {"age": 10}}
    result = effects(staged, "died", terms=["age", "crp", "smoker", "ward", "stage"], m=2, **options)
    formula = "died ~ I(age / 10) + crp + smoker + C(ward, Treatment('day')) + C(stage, Treatment(10))"
    fit, order = smf.logit(formula, staged).fit(disp=0), [6, 7, 1, 2, 3, 4, 5]
    contrasts = ["per 10", "per 1", "yes vs no", "acute vs day", "general vs day", "9 vs 10", "11 vs 10"]
    assert list(result.table["contrast"]) == contrasts
    assert_allclose(result.table["cc_ratio"], np.exp(fit.params.iloc[order]), rtol=1e-6)
    assert_allclose(result.table[["cc_low", "cc_high"]], np.exp(fit.conf_int().iloc[order]), rtol=1e-6)
    assert (result.auxiliaries, result.complete_rows) == (["sbp", "albumin"], fit.nobs)
    assert list(result.joint["column"]) == ["ward", "stage"]


@pytest.mark.parametrize("horizon", [None, 0.4])
def test_cause_specific_hazard_ratios_match_statsmodels_and_stop_at_the_horizon(oracle_folder, horizon):
    frame = pd.read_csv(oracle_folder / "competing.csv")[["x1", "x2", "time", "event"]].eval("time = time / 60")
    result = effects(frame, "event", event=1, time="time", horizon=horizon)
    counted = (frame["event"] == 1) & (frame["time"] <= (horizon or np.inf))
    fit = smf.phreg("time ~ x1 + x2", frame, status=counted.to_numpy(int), ties="efron").fit()
    assert (result.measure, result.m, result.cohort.events) == ("cause-specific hazard ratio", 0, counted.sum())
    assert_allclose(result.table[["estimate", "se", "p"]].T, [fit.params, fit.bse, fit.pvalues], atol=1e-6)


def test_more_missing_information_brings_more_imputations(cohort):
    full = table(400, gaps=0)[["age", "crp", "died"]]
    few, many = (effects(full.assign(age=full["age"].where(full.index >= gaps)), "died") for gaps in (8, 240))
    assert few.m == 20
    assert 50 < many.m <= 200
    again = effects(full.assign(age=full["age"].where(full.index >= 240)), "died", m=many.m)
    pd.testing.assert_frame_equal(again.table, many.table)


def test_a_patients_id_reaches_the_standard_errors(cohort):
    full = table(300, gaps=0).assign(mrn=np.arange(300))
    once, thrice = effects(full, "died", id="mrn"), effects(pd.concat([full] * 3), "died", id="mrn")
    assert (thrice.table["se"] / once.table["se"]).between(1, 1.5).all()


def hidden(values, seed=5):
    return pd.Series(values).mask(np.random.default_rng(seed).random(len(values)) < 0.2)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (lambda t: {"sign": hidden(np.where((t.died == 1) & (t.index < 60), "yes", "no"))}, {}, "'yes'.*separation"),
        (lambda t: {"score": hidden(t.died + t.index * 37 % 100 / 101)}, {}, "'score' separates"),
        (
            lambda t: {"a": hidden(np.sin(t.index)), "b": t.died + np.cos(t.index) / 3 - np.sin(t.index)},
            {},
            "separation by .*'a', 'b'",
        ),
        (lambda t: {"kpa": hidden((t.sbp / 7.5).round(1))}, {"method": "pmm"}, "'kpa' is collinear with 'sbp'"),
        (lambda t: {"total": hidden(t.age + t.sbp)}, {}, "'total' is collinear with 'age', 'sbp'"),
        (lambda t: {"age": t.age[:200], "crp": t.crp[200:]}, {}, "never observed in the same row"),
        (lambda t: {"died": t.died * (t.index < 60)}, {}, "7 terms and only .* patients with the event"),
        (lambda t: {"crp": t.crp[:9]}, {}, "'crp' is observed in .* too few"),
        (lambda t: {}, {"method": "missforest"}, "no proper multiple imputer"),
        (lambda t: {}, {"method": "pnm"}, "Did you mean 'pmm'"),
        (lambda t: {}, {"term": "age"}, "Did you mean 'terms'"),
        (lambda t: {}, {"site": "ward"}, "unadjusted"),
        (lambda t: {}, {"m": 1}, "'m' cannot be 1"),
        (lambda t: {}, {"terms": "agee"}, "Did you mean 'age'"),
        (lambda t: {}, {"terms": "died"}, "part of the outcome"),
        (lambda t: {"site": 1}, {"terms": "site"}, "only one value"),
        (lambda t: {}, {"reference": {"ward": "night"}}, "no level 'night'"),
        (lambda t: {}, {"reference": {"sbp": 120}}, "different numbers"),
        (lambda t: {}, {"per": {"ward": 2}}, "no units"),
        (lambda t: {}, {"delta": "smoker"}, "category or a yes/no"),
        (lambda t: {}, {"delta": "crp", "terms": "age"}, "not in the model"),
        (lambda t: {"age": t.age.fillna(60)}, {"delta": "age"}, "has no gap"),
        (lambda t: {}, {"delta": {"age": ["much"]}}, "cannot be 'much'"),
    ],
)
def test_what_cannot_be_estimated_is_refused(cohort, columns, options, message):
    with pytest.raises(InputError, match=message):
        effects(cohort.assign(**columns(cohort)), "died", **{"keep_all": True, "m": 2, **options})


def test_a_leak_is_questioned_as_a_term_but_may_help_the_imputation(cohort):
    later = cohort.assign(days_to_death=np.arange(400) * 7 % 31)
    with pytest.raises(InputError, match="days_to_death"):
        effects(later, "died", m=2)
    assert "days_to_death" in effects(later, "died", terms="age", m=2).auxiliaries


def test_a_column_that_is_hardly_observed_is_no_auxiliary(cohort):
    assert effects(cohort.assign(crp=cohort["crp"][:9]), "died", terms=["age", "ward"], m=2).auxiliaries == [
        "sbp",
        "albumin",
        "smoker",
    ]


def test_a_level_in_which_a_column_was_never_measured_brings_a_caution(cohort):
    result = effects(cohort.assign(crp=cohort["crp"].mask(cohort["ward"] == "day")), "died", m=2)
    assert any("is 'day', 'crp' is never observed" in caution for caution in result.cautions)


def test_too_few_complete_rows_give_a_reason_instead_of_a_ratio():
    result = effects(table(400, gaps=0.4), "died", m=2)
    assert result.table["cc_ratio"].isna().all()
    assert result.table["ratio"].notna().all()
    assert result.no_complete_case in " ".join(str(result).split())


def test_the_tipping_point_is_the_first_shift_that_changes_the_conclusion():
    paths = pd.DataFrame({"delta": [-1, 0, 1, 2, 3], "low": [1.3, 1.2, 1.1, 0.9, 0.5], "high": [3, 3, 2, 2, 0.9]})
    lower, higher = tipping_points(paths.assign(shifted="x", term="x")).to_dict("records")
    assert (lower["holds_to"], np.isnan(lower["tips_at"])) == (-1, True)
    assert [higher[name] for name in ("conclusion", "holds_to", "tips_at", "becomes")] == [
        "above 1",
        1,
        2,
        "includes 1",
    ]


def test_the_command_writes_a_folder_and_replaces_only_its_own(cohort, here):
    cohort.rename(columns={"crp": "=<b>crp"}).to_csv("cohort.csv", index=False)
    command = "gapfit effects cohort.csv --outcome died -m 3 --terms 'age,=<b>crp,ward' --per age=10 --out "
    done = gapfit(command + "out --delta age=-5,5")
    assert done.code == 0, done.err
    summary, page = json.loads((here / "out/summary.json").read_text()), (here / "out/report.html").read_text()
    assert (summary["kind"], summary["m"], summary["format_version"] > 0) == ("effects", 3, True)
    shown = "{ratio:.2f} ({low:.2f} to {high:.2f})".format(**summary["effects"][2])
    assert shown in done.out
    assert shown in page
    assert "<b>crp" not in page
    assert "\n'=<b>crp" in (here / "out/tables/effects.csv").read_text()
    unshifted = pd.read_csv("out/tables/sensitivity.csv").query("delta == 0")
    assert_allclose(unshifted["ratio"], [row["ratio"] for row in summary["effects"]])
    assert "age, per 10" in (here / "out/figures/shift_1.svg").read_text()
    assert "age, per 10" in page.partition("Not shifted")[2]

    assert gapfit(command + "out").code == 0
    assert {path.name for path in (here / "out/figures").iterdir()} == {"forest.svg", "forest.png"}
    (here / "other").mkdir()
    (here / "other/report.html").write_text("mine")
    assert gapfit(command + "other").code == 2
    assert (here / "other/report.html").read_text() == "mine"
    assert gapfit("gapfit profile cohort.csv --out out").code == 2


def test_proportional_hazards_are_tested_as_in_r(oracle_folder):
    frame = pd.read_csv(oracle_folder / "survival.csv")[["x1", "x2", "grade", "time", "status"]]
    result = effects(frame, "status", time="time")
    # cox.zph(coxph(Surv(time, status) ~ x1 + x2 + grade))
    assert_allclose(result.proportionality.eval("f * df1"), [0.862674062, 0.000253264, 0.155626016], atol=1e-6)
    assert not result.cautions
    visits = pd.concat([frame.assign(mrn=frame.index)] * 4)
    assert effects(visits, "status", time="time", id="mrn").proportionality["f"][0] < 1.2


def test_a_hazard_ratio_that_fades_brings_a_caution(here):
    rng = np.random.default_rng(0)
    surgery, age = rng.random(500) < 0.5, rng.normal(size=500)
    time = (rng.exponential(size=500) / np.exp(0.5 * age)) ** np.where(surgery, 2, 1)
    frame = pd.DataFrame({"surgery": surgery, "age": hidden(age), "time": np.minimum(time, 2), "died": time < 2})
    result = effects(frame, "died", time="time", m=5, out="out")
    assert [caution.partition(",")[0] for caution in result.cautions] == [
        "The hazard ratio of 'surgery' changes with time"
    ]
    assert "Do the hazard ratios change with time?" in (here / "out/report.html").read_text()


def test_a_value_from_a_patients_other_row_is_not_imputed():
    full = table(300, gaps=0)[["age", "smoker", "died"]].assign(mrn=np.arange(300))
    visits = pd.concat([full] * 3, ignore_index=True)
    gappy = visits.assign(age=visits["age"].where(visits.index >= 300))
    assert_allclose(*(effects(each, "died", id="mrn").table[["estimate", "se"]] for each in (gappy, visits)))
