import json

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from hypothesis import given
from hypothesis import strategies as st

from gapfit import InputError
from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort
from gapfit.audit.grouping import NOT_RECORDED, RARER, read_sites, read_subgroups
from gapfit.data.bundled import HEART
from gapfit.data.reading import read_table

COHORT = table(600).assign(centre=np.repeat(list("abc"), 200))


def test_the_heart_cohorts_gaps_tell_the_hospital_and_its_id_tells_the_hungarian_outcome():
    frame = read_table(HEART)
    options = CohortOptions(outcome="num", event=[1, 2, 3, 4], site="dataset", missing={"chol": 0})
    audit = audit_cohort(frame, options)
    assert not {"id", "dataset"} & set(audit.predictors)
    assert not audit.questions
    assert audit.by_site.gaps_tell_site
    leaks = audit.by_site.leaks[["site", "column", "predictor", "auroc_values"]]
    assert leaks.to_numpy().tolist() == [["Hungary", "id", False, 1.0]]
    shares = audit.by_site.missing.query("column == 'ca'").set_index("site").share
    assert shares.to_dict() == pytest.approx(frame.ca.isna().groupby(frame.dataset).mean().to_dict())


def test_gaps_at_random_do_not_tell_the_site():
    audit = audit_cohort(COHORT, CohortOptions(outcome="died", site="centre"))
    assert audit.by_site.told_by_gaps == pytest.approx(1 / 3, abs=0.07)
    assert not audit.by_site.gaps_tell_site
    assert audit.by_site.leaks.empty


def test_a_predictor_that_leaks_at_one_site_only_is_questioned():
    noise = np.random.default_rng(0).normal(size=600)
    frame = COHORT.assign(marker=noise + 7 * (COHORT.died - 0.5) * (COHORT.centre == "b") + 30 * (COHORT.centre == "a"))
    frame["marker"] -= 30 * (frame.centre == "c")
    assert not audit_cohort(frame, CohortOptions(outcome="died", drop="centre")).questions
    (question,) = audit_cohort(frame, CohortOptions(outcome="died", site="centre")).questions
    assert (question.column, question.answer) == ("marker", "--drop marker")
    assert "Within site 'b'" in question.message
    assert not audit_cohort(frame, CohortOptions(outcome="died", site="centre", keep="marker")).questions


def test_spellings_are_one_site_and_tiny_or_missing_sites_are_pooled():
    cells = pd.Series(["Leeds"] * 4 + ["leeds "] * 4 + [10] * 5 + [2.0] * 5 + ["x", "y", None, ""], name="site")
    sites = read_sites(cells, np.arange(len(cells)))
    sizes = {label: len(rows) for label, rows in sites.members().items()}
    assert list(sizes.items()) == [("2", 5), ("10", 5), ("Leeds", 8), (RARER, 2), (NOT_RECORDED, 2)]


@pytest.mark.parametrize("read", [read_sites, read_subgroups])
@pytest.mark.parametrize("values", [["a"] * 30, [f"MRN-{row}" for row in range(30)], [None] * 30])
def test_a_column_that_makes_no_groups_is_refused_without_quoting_it(read, values):
    with pytest.raises(InputError, match="'ward'") as error:
        read(pd.Series(values, name="ward"), np.arange(30))
    assert "MRN" not in str(error.value)


@given(st.integers(0, 99), st.sampled_from([1e-4, 1, 1e5]), st.sampled_from([0, 0.5, 0.8]))
def test_every_number_lies_in_the_band_that_its_label_names(seed, scale, zeros):
    rng = np.random.default_rng(seed)
    numbers = scale * rng.lognormal(size=200) * (rng.random(200) >= zeros)
    numbers[:10] = np.nan
    members = read_subgroups(pd.Series(numbers, name="x"), np.arange(200)).members()
    assert members.pop(NOT_RECORDED).tolist() == list(range(10))
    assert 2 <= len(members) <= 3
    for label in members.keys() - {RARER}:
        low, _, high = label.removesuffix(" or more").replace(" to ", "").partition("under ")
        inside = (numbers >= json.loads(low or "-1")) & (numbers < json.loads(high or "1e99"))
        assert members[label].tolist() == np.flatnonzero(inside).tolist()


def test_codes_that_are_still_in_question_are_no_gaps_at_a_site():
    missing = audit_cohort(read_table(HEART), CohortOptions(site="dataset")).by_site.missing
    assert missing.set_index(["column", "site"]).share["chol", "Switzerland"] == 0
