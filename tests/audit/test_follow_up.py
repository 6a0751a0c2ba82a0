import numpy as np
import pandas as pd
import pytest
from pydantic import TypeAdapter

from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.audit.overview import Overview
from gapfit.data.bundled import PBC
from gapfit.errors import InputError

FIVE_YEARS = {"time": "time", "outcome": "status", "event": 2, "horizon": 1825}


@pytest.fixture
def pbc():
    return pd.read_csv(PBC)


def audit(frame, **options):
    return audit_cohort(frame, CohortOptions(**FIVE_YEARS | options))


def test_pbc_raises_no_question(pbc):
    result = audit(pbc, keep="time")
    assert not result.questions
    assert list(result.predictors) == list(pbc)[3:]
    assert result.events == len(pbc.query("status == 2 and time <= 1825"))
    assert "2 as the event (161 rows), 0 as censoring (232 rows), 1 as a competing" in result.findings[0].message


def test_rows_with_no_time_or_status_are_left_out(pbc):
    pbc.loc[:2, "time"] = -99
    pbc.loc[2:4, "status"] = np.nan
    result = audit(pbc, missing={"time": -99})
    assert result.rows.tolist() == list(range(5, 418))
    assert result.outcome.time.tolist() == pbc["time"][5:].tolist()
    assert [each.column for each in result.findings if each.kind == "no_outcome"] == ["status", "time"]


def test_a_code_among_the_times_is_questioned_but_zero_is_not(pbc):
    pbc.loc[:9, "time"] = [0] * 5 + [99999] * 5
    assert [each.answer for each in audit(pbc).questions] == ["--missing time=99999"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"horizon": None}, "Add --horizon"),
        ({"time": None}, "--horizon needs"),
        ({"time": None, "horizon": None, "censored": 0}, "--censored needs"),
        ({"outcome": None, "event": None}, "--time needs the status"),
        ({"time": "status"}, "one role"),
        ({"event": None}, "unclear which is the event"),
        ({"horizon": 5}, "Nobody had the event"),
        ({"horizon": np.inf}, "Nobody was followed"),
    ],
)
def test_incomplete_options_are_refused(pbc, options, cause):
    with pytest.raises(InputError, match=cause):
        audit(pbc, **options)


def test_hazards_need_no_horizon(pbc):
    options = CohortOptions(**FIVE_YEARS | {"horizon": None})
    assert not audit_cohort(pbc, options, needs_horizon=False).questions
    result = audit_cohort(pbc.assign(x=pbc["status"] == 2), options, needs_horizon=False)
    assert (result.events, [each.column for each in result.questions]) == (161, ["x"])
    assert Overview.of(result).censored == 232


LEAKS = {
    "months": lambda f: (f["time"] / 30.4).round(1),
    "noisy": lambda f: np.log(f["time"]) + np.random.default_rng(0).normal(0, 0.15, len(f)),
    "flag": lambda f: f["time"] > 2500,
    "bands": lambda f: pd.cut(f["time"], [0, 700, 2500, 9000], labels=["b", "c", "a"]).astype(str),
    "partial copy": lambda f: f["time"].where(f["id"] % 3 == 0, f["id"] % 40),
    "final event": lambda f: f["status"] == 2,
    "competing event": lambda f: f["status"] == 1,
    "any ending": lambda f: f["status"] > 0,
    "filled for the dead": lambda f: f["albumin"].where(f["status"] == 2),
}


@pytest.mark.parametrize("horizon", [200, 1825])
@pytest.mark.parametrize("leak", LEAKS)
def test_copies_of_the_time_or_status_are_questioned_under_any_name(pbc, leak, horizon):
    frame = pbc[["time", "status", "age"]].assign(x=LEAKS[leak](pbc))
    assert [each.answer for each in audit(frame, horizon=horizon).questions] == ["--drop x"]


def simulated(rng, rows, rate=0.1):
    marker, entry = rng.normal(size=rows), rng.uniform(0, 10, rows)
    time, last = rng.exponential(np.exp(-1.5 * marker) / rate), 10 - entry
    frame = pd.DataFrame({"marker": marker, "entry": entry, "time": np.minimum(time, last)})
    return frame.assign(status=2 * (time <= last)), time


@pytest.mark.parametrize("rate", [0.005, 0.1])
def test_a_strong_predictor_and_the_time_of_entry_are_honest(rng, rate):
    assert not audit(simulated(rng, 1500, rate)[0], horizon=5).questions


def test_strengths_and_gaps_are_those_that_complete_follow_up_would_show(rng):
    from sklearn.metrics import roc_auc_score

    frame, time = simulated(rng, 20_000)
    event, gaps = time <= 8, frame["marker"] > 1
    result = audit(frame.assign(entry=frame["entry"].mask(gaps)), horizon=8)
    strength = result.strengths.set_index("column").loc["marker", "auroc_values"]
    assert strength == pytest.approx(roc_auc_score(event, frame["marker"]), abs=0.012)
    share = Overview.of(result).missingness.by_column.loc[0, "share_events"]
    assert share == pytest.approx(gaps[event].mean(), abs=0.012)


def test_gaps_that_only_follow_the_time_of_entry_say_nothing_of_the_outcome(rng):
    frame, _ = simulated(rng, 20_000)
    gaps = rng.random(len(frame)) < np.where(frame["entry"] < 4, 0.9, 0.2)
    result = audit(frame.drop(columns="entry").assign(lab=frame["marker"].mask(gaps)), horizon=7)
    shares = Overview.of(result).missingness.by_column.loc[0, ["share_events", "share_non_events"]]
    assert shares.tolist() == pytest.approx([gaps.mean()] * 2, abs=0.025)
    assert result.strengths["auroc_missingness"].max() < 0.52


def test_tables_by_status_agree_with_pandas_and_survive_storage(pbc):
    stored = TypeAdapter(Overview)
    overview = stored.validate_python(stored.dump_python(Overview.of(audit(pbc))))
    names = pbc["status"].map({0: "censored", 1: "competing: 1", 2: "event"})
    groups = pbc.groupby(names.where(pbc["time"] <= 1825, "event-free"))
    sizes, tables = groups.size(), overview.by_status
    assert dict(tables.groups.to_numpy()) == {"overall": 418, **sizes}
    assert (overview.censored, overview.competing) == (sizes["censored"], sizes["competing: 1"])
    lines = tables.characteristics.set_index(["column", "level", "status"]).sort_index()
    missing = tables.missing.set_index(["column", "status"])["missing"]
    for status, rows in groups:
        assert lines.loc["chol", "", status][["mean", "sd"]].tolist() == pytest.approx(
            [rows["chol"].mean(), rows["chol"].std()]
        )
        assert lines.loc["sex", "m", status]["share"] == pytest.approx((rows["sex"] == "m").mean())
        assert missing["chol", status] == rows["chol"].isna().sum()


def test_median_follow_up_is_not_shortened_by_events(rng):
    assert Overview.of(audit(simulated(rng, 5000)[0], horizon=5)).median_follow_up == pytest.approx(5, abs=0.25)


def test_no_figure_can_be_traced_to_a_few_patients(pbc):
    pbc.loc[0, "status"] = 3
    pbc["origin"] = ["Atlantis", *["north"] * 200, *["south"] * 200, *["east"] * 17]
    tables = Overview.of(audit(pbc)).by_status
    age = tables.characteristics.query("column == 'age'")
    # The next smallest group too, or the overall mean would give the one patient's age by subtraction.
    assert set(age["status"][age["mean"].isna()]) == {"competing: 3", "competing: 1"}
    assert set(tables.missing["status"][tables.missing["missing"].isna()]) == {"competing: 3", "competing: 1"}
    assert set(tables.characteristics.query("column == 'origin'")["level"]) == {"north", "south", "(rarer levels)"}


def test_a_questioned_code_enters_no_mean(cohort):
    mean = cohort["chol"][20:].mean()
    cohort["chol"] = cohort["chol"].astype(object).mask(cohort.index < 20, "?")
    tables = Overview.of(audit_cohort(cohort, CohortOptions(outcome="y"))).by_status
    assert tables.groups["status"].tolist() == ["overall", "event", "no event"]
    assert tables.characteristics.query("column == 'chol'")["mean"].iloc[0] == pytest.approx(mean)
