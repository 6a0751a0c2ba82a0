"""The metrics and estimators of censored outcomes agree with R, on times and risks that tie."""

from dataclasses import replace

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from gapfit import metrics
from gapfit.data.outcome import Timed


def close(found, expected, tolerance=1e-9):
    assert_allclose(found, expected, rtol=0, atol=tolerance)


@pytest.fixture(scope="module")
def cohorts(oracle_folder):
    found = {}
    for name, status in (("survival", "status"), ("competing", "event")):
        table = pd.read_csv(oracle_folder / f"{name}.csv")
        found[name] = Timed(table["time"].to_numpy(float), table[status].to_numpy(), 24.0), table["risk"], table
    return found


@pytest.mark.parametrize("section", ["survival", "competing"])
def test_kaplan_meier_weighted_scores(cohorts, oracle, section):
    outcome, risk, _ = cohorts[section]
    scores, r = metrics.score(outcome, risk), oracle[section]["ipcw_km"]
    close([scores["brier"], scores["scaled_brier"], scores["auroc"]], [r["brier"], r["ipa"], r["auc"]])
    close(metrics.null_brier(metrics.observed_risk(outcome)), r["brier_null"])
    assert list(scores)[-3:] == ["grouped_error", "harrell_c", "uno_c"]
    assert scores == pytest.approx({name: getattr(metrics, name)(outcome, risk) for name in scores})


@pytest.mark.parametrize("section", ["survival", "competing"])
def test_cox_weighted_scores(cohorts, oracle, section):
    outcome, risk, table = cohorts[section]
    weighted = replace(outcome, weights=metrics.cox_weights(outcome, table[["x1", "x2"]]))
    scores, r = metrics.score(weighted, risk), oracle[section]["ipcw_cox"]
    close([scores["brier"], scores["scaled_brier"], scores["auroc"]], [r["brier"], r["ipa"], r["auc"]], 1e-6)


def test_concordance(cohorts, oracle):
    outcome, risk, _ = cohorts["survival"]
    r = oracle["survival"]
    close(metrics.harrell_c(outcome, risk, truncate=False), r["harrell_c"]["c"])
    close(metrics.harrell_c(outcome, risk), r["harrell_c_truncated"]["c"])
    close(metrics.uno_c(outcome, risk), r["uno_c"]["c"])


@pytest.mark.parametrize(("key", "groups"), [("gnd_deciles", 10), ("gnd_quintiles", 5)])
def test_grouped_calibration(cohorts, oracle, key, groups):
    outcome, risk, _ = cohorts["survival"]
    r = oracle["survival"][key]
    table = pd.DataFrame(r["groups"])
    expected = table[["expected", "observed", "greenwood_se", "n", "events"]].T
    close(metrics.grouped_calibration(outcome, risk, groups), expected)
    close(metrics.gnd_test(outcome, risk, groups), [r["chisq"], r["df"], r["p"]], 1e-8)
    close(metrics.grouped_error(outcome, risk, groups), ((table["expected"] - table["observed"]) ** 2).mean())


def test_net_benefit(cohorts, oracle):
    outcome, risk, _ = cohorts["survival"]
    r = pd.DataFrame(oracle["survival"]["net_benefit"])
    close(metrics.net_benefit(outcome, risk, r["threshold"]), r[["model", "treat_all"]].T)


def test_kaplan_meier(cohorts, oracle):
    outcome, r = cohorts["survival"][0], pd.DataFrame(oracle["survival"]["km"])
    close(metrics.kaplan_meier(outcome, r["time"]), r[["time", "survival", "se"]].T)
    close(metrics.aalen_johansen(outcome, r["time"])[1:], [1 - r["survival"], r["se"]])
    followed = metrics.censoring_weights(outcome)[outcome.time > 24]
    close(1 / followed, r.set_index("time").loc[24, "censoring_survival"])


def test_aalen_johansen(cohorts, oracle):
    outcome, r = cohorts["competing"][0], pd.DataFrame(oracle["competing"]["aalen_johansen"])
    close(metrics.aalen_johansen(outcome, r["time"]), r[["time", "cause1", "cause1_se"]].T)
    swapped = Timed(outcome.time, -outcome.cause % 3, 24)
    close(metrics.aalen_johansen(swapped, r["time"]), r[["time", "cause2", "cause2_se"]].T)
    close(metrics.kaplan_meier(outcome, r["time"]).value, 1 - r["cause1"] - r["cause2"])
    close(metrics.observed_risk(outcome), r.set_index("time").loc[24, "cause1"])
