"""Reports of real audits and analyses, on cohorts that stretch the page in different ways."""

import os
import shutil
from functools import cache
from importlib.resources import files
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from scipy.special import expit

from gapfit.analysis.comparison.assembly import analyse_comparison
from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.audit.overview import Overview
from gapfit.data.reading import read_table
from gapfit.report.cohort import write_profile_report
from gapfit.report.comparison import RunFacts, write_comparison_report
from gapfit.study.held_out import Candidate, HeldOut

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
STRATEGIES = ["mean", "mean+indicator", "mean+bagged", "mice", "missforest"]
LEARNERS = ["logistic", "forest", "xgboost"]
MARKUP = '<img src="x.png"><b class="injected">'
ODD_NAMES = [MARKUP, r"cost $\frac$ & {{ 7*7 }}", "收缩压（毫米汞柱）", "=1+1", "bell\x07", "W" * 150]  # noqa: RUF001


def simulated(names, rows, gaps):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, len(names))).round(3), columns=names)
    event = rng.random(rows) < expit(frame.iloc[:, 0] - 1)
    return frame.mask(rng.random(frame.shape) < gaps).assign(outcome=event.astype(int))


def held_out(audit, signal, strategies, learners):
    """Risks that are calibrated for the first learner, and noisier for each later one."""
    rng = np.random.default_rng(1)
    event = audit.outcome.cases
    score = signal * (event - 0.5) + rng.normal(size=len(event))
    truth = signal * score + np.log(event.mean() / (1 - event.mean()))
    candidates, risks = [], []
    for i, learner in enumerate(learners):
        for j, strategy in enumerate(strategies):
            candidates.append(Candidate(strategy, learner, (i, j)))
            risks.append(expit(truth + rng.normal(0, 0.04 + 0.3 * i, (1, len(event)))))
    folds = (rng.permutation(audit.patients) % 5)[audit.groups][None]
    return HeldOut(candidates, np.array(risks), folds, audit.outcome, audit.groups)


def comparison(frame, options, signal=1.5, strategies=STRATEGIES, learners=LEARNERS, failures=(), cohort="a.csv"):
    audit = audit_cohort(frame, options)
    analysis = analyse_comparison(held_out(audit, signal, strategies, learners), seed=0)
    glossary = {name: f"A plain line about {name}." for name in [*strategies, *learners]}
    failed = pd.DataFrame(list(failures), columns=["strategy", "learner", "reason"] if failures else None)
    run = RunFacts(cohort, 5, 1, 0, failed, glossary, {"numpy": np.__version__, "pandas": pd.__version__})
    inputs = {"audit": Overview.of(audit), "analysis": analysis, "run": run}
    return write_comparison_report, inputs


def profile(frame, options):
    audit = audit_cohort(frame, options)
    return write_profile_report, {"audit": Overview.of(audit), "cohort": "a.csv"}


def heart_table():
    return read_table(files("gapfit.data") / "cohorts" / "heart_uci_920.csv")


def heart():
    missing = {"chol": 0, "trestbps": 0}
    options = CohortOptions(outcome="num", event=[1, 2, 3, 4], drop="dataset", missing=missing)
    return comparison(heart_table(), options, cohort="heart_uci_920.csv")


def pbc():
    options = CohortOptions(outcome="status", time="time", event=[2], horizon=1825)
    return comparison(read_table(files("gapfit.data") / "cohorts" / "pbc.csv"), options, cohort="pbc.csv")


def crowded():
    """Odd names, few events, repeated patients, twenty dropped columns and a failure, all at once."""
    dropped = [f"measurement number {k} taken on the morning of admission" for k in range(20)]
    frame = simulated([*ODD_NAMES, "days to death", *dropped], rows=140, gaps=0.2)
    frame["mrn"] = [f"MRN-{7000 + row // 2}" for row in range(len(frame))]
    frame["outcome"] = frame["outcome"].mask(frame.index < 3)
    frame = frame.rename(columns={"outcome": f"outcome {MARKUP}"})
    options = CohortOptions(outcome=f"outcome {MARKUP}", id="mrn", drop=dropped, keep_all=True)
    return comparison(frame, options, 1.2, failures=[("native", "xgboost", MARKUP)], cohort=MARKUP * 6)


def noise():
    return comparison(simulated(list("abc"), 150, 0), CohortOptions(outcome="outcome"), 0, ["mean"], ["forest"])


CASES = {
    "heart": heart,
    "pbc": pbc,
    "crowded": crowded,
    "noise": noise,
    "questions": lambda: profile(heart_table(), CohortOptions(outcome="num", event=[1, 2, 3, 4])),
    "wide": lambda: profile(simulated([f"gene {k}" for k in range(500)], 60, 0.1), CohortOptions()),
}


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    """Gives a case's `page`, its `folder`, the function that wrote it and that function's `inputs`."""

    @cache
    def build(case):
        write, inputs = CASES[case]()
        folder = tmp_path_factory.mktemp(case)
        return SimpleNamespace(page=write(folder, **inputs), folder=folder, write=write, inputs=inputs, **inputs)

    return build


@pytest.fixture(params=CASES)
def any_report(request, report):
    return report(request.param)


@pytest.fixture(scope="session")
def odd_names():
    return ODD_NAMES


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield launched
        launched.close()


@pytest.fixture
def tab(browser):
    opened = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    yield opened
    opened.close()
