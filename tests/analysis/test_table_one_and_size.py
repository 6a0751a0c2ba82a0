"""Table 1 and the sample size of a profile, against pandas and sums done by hand."""

import numpy as np
import pandas as pd
import pytest
from cohorts import table

import gapfit
from gapfit.data.bundled import HEART, PBC


@pytest.fixture(scope="module")
def heart():
    frame = pd.read_csv(HEART).drop(columns=["id", "dataset"]).replace({"chol": {0: np.nan}, "trestbps": {0: np.nan}})
    return frame, gapfit.profile(frame, "num", event=[1, 2, 3, 4])


def test_table_1_agrees_with_pandas(heart):
    frame, profile = heart
    lines = profile.table_1.set_index(["Predictor", "Measure or level"])
    groups = {"Overall": frame, "Event": frame[frame["num"] > 0], "No event": frame[frame["num"] == 0]}
    assert list(lines) == [f"{status} (n = {len(rows)})" for status, rows in groups.items()]
    for heading, rows in zip(lines, groups.values(), strict=True):
        cells, fixed = lines[heading].to_dict(), rows["thal"].dropna() == "fixed defect"
        assert cells["chol", "mean (SD)"] == f"{rows['chol'].mean():.1f} ({rows['chol'].std():.1f})"
        assert cells["thal", "fixed defect"] == f"{fixed.sum()} ({fixed.mean():.1%})"
        for name in frame.columns[frame.isna().any()]:
            assert cells[name, "(missing)"] == f"{rows[name].isna().sum()} ({rows[name].isna().mean():.1%})"


def test_a_questioned_code_enters_no_count():
    frame = table(200)
    frame.loc[:29, "ward"] = "?"
    profile = gapfit.profile(frame, "died")
    assert [question.column for question in profile.questions] == ["ward"]
    known = frame["ward"][frame["ward"] != "?"].dropna()
    overall, event, _ = profile.table_1.set_index(["Predictor", "Measure or level"]).loc["ward"].loc["day"]
    assert overall == f"{(known == 'day').sum()} ({(known == 'day').mean():.1%})"
    assert event == f"{(known[frame['died'] == 1] == 'day').mean():.1%}"


def test_table_1_describes_no_handful_of_patients():
    frame = table(100).assign(rare=[1.5, 2.5, 4.0, *[np.nan] * 97])
    lines = gapfit.profile(frame, "died").table_1.query("Predictor == 'rare'")
    assert lines.iloc[0, 1:].tolist() == ["too few to describe", *["\N{EN DASH}"] * 3]


def test_dummies_count_as_parameters(heart):
    size = heart[1].size
    # Nine numbers and flags; cp has four levels, and restecg, slope and thal three each.
    assert size.parameters == 9 + 3 + 2 + 2 + 2
    assert size.events_per_parameter == pytest.approx(509 / 18, rel=0.005)
    largest = 1 - ((509 / 920) ** 509 * (411 / 920) ** 411) ** (2 / 920)
    assert size.needed == {"convention": np.ceil(18 / (-0.1 * np.log(1 - 0.15 * largest / 0.9)))}
    assert size.answer.startswith("Perhaps not")


def test_copies_of_a_patient_do_not_make_a_cohort_bigger():
    frame = table(150).assign(mrn=[f"P{k}" for k in range(150)])
    once, thrice = (gapfit.profile(each, "died", id="mrn").size for each in (frame, pd.concat([frame] * 3)))
    assert thrice.answer == once.answer


def test_only_events_by_the_horizon_count():
    frame = pd.read_csv(PBC)
    size = gapfit.profile(frame, "status", time="time", event=[2], horizon=1825, id="id").size
    events = ((frame["status"] == 2) & (frame["time"] <= 1825)).sum()
    assert size.events_per_parameter == pytest.approx(events / 17)

    def arm(patients):
        exposure = frame["time"].clip(upper=1825).mean()
        rate = events / len(frame) / exposure
        return np.exp(-(rate - 1.96 * np.sqrt(rate / (patients * exposure))) * 1825) - np.exp(-rate * 1825)

    needed = size.table["overall_risk"].item()
    assert arm(needed) <= 0.05 < arm(needed - 1)


def test_without_an_outcome_there_is_a_table_but_no_size():
    profile = gapfit.profile(table(50))
    assert profile.size is None
    assert list(profile.table_1)[2:] == ["Overall (n = 50)"]
