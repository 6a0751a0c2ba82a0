"""A cohort at the edge of what can be analysed ends in a sound result, or in a refusal that says why."""

import re

import numpy as np
import pytest
from degenerate_cohorts import degenerate_cohorts

import gapfit

pytestmark = pytest.mark.filterwarnings("ignore::gapfit.errors.DataWarning", "error::RuntimeWarning")

COHORTS = degenerate_cohorts()
BINARY = {"outcome": "died", "drop": ["days"], "keep_all": True}
TIMED = {"outcome": "died", "time": "days", "horizon": 300, "keep_all": True}
STUDY = {
    "splits": {"method": "holdout", "repeats": 2},
    "ampute_all": True,
    "arms": {"main": {"mechanisms": ["mcar"], "rates": [0.2], "strategies": ["mean"], "learners": ["logistic"]}},
}


def profile(frame):
    found = gapfit.profile(frame, **BINARY)
    gaps = found.missing.set_index("column")["missing"]
    assert gaps.to_dict() == frame.drop(columns=["died", "days"]).isna().sum().to_dict()


def compare(frame, options=BINARY, learner="logistic"):
    candidates = {"strategies": ["mean+indicator", gapfit.make_imputer("mice", m=1, sweeps=1)], "learners": [learner]}
    result = gapfit.compare(frame, **options, **candidates, repeats=1, jobs=1)
    auroc = result.summary["performance"]["auroc"]
    assert 0 <= auroc["low"] <= auroc["estimate"] <= auroc["high"] <= 1
    assert result.summary["failed"] == []
    assert not re.search(r"\b(nan|inf|None)\b", str(result.verdict))
    if "x0" in frame:
        assert not result.verdict.useful


def compare_in_time(frame):
    compare(frame, TIMED, "cox")


def fit_and_predict(frame):
    from gapfit.api.fitting import fit

    fit(frame, **BINARY, strategy="pmm", learner="logistic").save("m.gapfit")
    assessed = gapfit.load("m.gapfit").assess(frame)
    withheld = assessed.note.str.startswith("Risk withheld")
    assert assessed.risk.isna().equals(withheld)
    assert assessed.risk[~withheld].between(0.001, 0.999).all()
    assert assessed.risk.mean() == pytest.approx(frame.died[~withheld].mean(), abs=0.1)


def impute(frame):
    filled = gapfit.complete(frame, "pmm").table
    assert filled.notna().all(axis=None)
    assert filled.where(frame.notna()).astype(str).equals(frame.astype(str))
    assert all(set(filled[name]) == set(frame[name].dropna()) for name in frame)


def effects(frame):
    terms = [name for name in ("age", "ward", "x0") if name in frame]
    table = gapfit.effects(frame, **BINARY, terms=terms, m=3).table.dropna(subset="low")
    assert len(table)
    assert ((table.low > 0) & (table.low < table.ratio) & (table.ratio < table.high) & np.isfinite(table.high)).all()


def run(frame):
    records = gapfit.run(STUDY, frame, **BINARY, jobs=1).records
    assert records.status.eq("ok").all()
    assert records.brier.between(0, 0.5).all()


REFUSED = {
    "one class": {
        **dict.fromkeys([profile, compare, fit_and_predict, effects, run], "only one class"),
        compare_in_time: "never has the event",
    },
    "five events": {**dict.fromkeys([compare, compare_in_time, run], "need at least 10"), effects: "under 5 a term"},
    "20 rows": {compare_in_time: r"only \d were followed past", effects: "under 5 a term"},
    "95% gaps": {effects: "'age' is observed in 0 patients"},
    "lone category": {effects: "isolation"},
}


@pytest.mark.parametrize("job", [profile, compare, compare_in_time, fit_and_predict, impute, effects, run])
@pytest.mark.parametrize("name", COHORTS)
def test_a_sound_result_or_a_clear_refusal(name, job, here):
    if reason := REFUSED.get(name, {}).get(job):
        with pytest.raises(gapfit.InputError, match=reason):
            job(COHORTS[name])
    else:
        job(COHORTS[name])
