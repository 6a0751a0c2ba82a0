import io
import json
import shlex

import pandas as pd
import pytest
from commands import gapfit

from gapfit.data.bundled import PBC

OPTIONS = ["--time", "time", "--outcome", "status", "--event", "2", "--horizon", "1825"]


def test_profile_reports_follow_up_and_tables_by_status(here):
    done = gapfit("profile", PBC, *OPTIONS, "--out", "out")
    assert "418 rows, 115 events by time 1825" in done.out
    summary = json.loads((here / "out/summary.json").read_text())
    rows = pd.read_csv("out/tables/rows_by_status.csv", index_col="status")["rows"]
    assert (summary["censored"], summary["competing"]) == (rows["censored"], rows["competing: 1"])
    age = pd.read_csv(PBC)["age"]
    assert f"<td>{age.mean():.1f} ({age.std():.1f})</td>" in (here / "out/report.html").read_text(encoding="utf-8")


def test_a_fitted_model_says_what_its_risk_is_of(here):
    assert gapfit("fit", PBC, *OPTIONS, "--strategy", "mean", "--learner", "cox", "--out", "m.gapfit").code == 0
    done = gapfit("predict", "m.gapfit", PBC)
    assert "Risk of status = 2 by time 1825." in done.err
    risks = pd.read_csv(io.StringIO(done.out))
    assert list(risks) == ["id", "risk", "note"]
    # Aalen-Johansen's estimate is 0.29.
    assert risks["risk"].mean() == pytest.approx(0.29, abs=0.03)


def test_the_command_that_answers_questions_keeps_the_follow_up(here):
    pd.read_csv(PBC).eval("months = time / 30").to_csv("leaky.csv", index=False)
    model = ["--strategy", "mean", "--learner", "cox", "--out", "m.gapfit"]
    asked = gapfit("fit", "leaky.csv", *OPTIONS, "--censored", "0,1", *model)
    assert asked.code == 2
    again = gapfit(*shlex.split(asked.err.splitlines()[-1])[1:])
    assert again.code == 0
    assert "0 or 1 as censoring" in again.err


def test_the_second_demo_compares_risks_in_time(here):
    done = gapfit("demo", "--cohort", "pbc", "--out", "demo")
    assert done.code == 0, done.err
    summary = json.loads((here / "demo/summary.json").read_text())
    assert (summary["rows"], summary["events"]) == (418, 115)
    assert 0.85 < summary["performance"]["auroc"]["estimate"] < 0.93
    assert 'id="cohort"' in (here / "demo/report.html").read_text(encoding="utf-8")
