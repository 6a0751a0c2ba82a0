import tomllib

import numpy as np
import pandas as pd
import pytest
from cohorts import table
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import gapfit
from gapfit.learn import Forest
from gapfit.study.checks import check_study
from gapfit.study.entries import Catalogue
from gapfit.study.files import read_study, study_text
from gapfit.study.spec import Study
from gapfit.validated import validated

COHORT = table(240, gaps=0)
ARM = {"mechanisms": ["mcar", "mnar"], "rates": [0.3], "strategies": ["mean", "mice"], "learners": ["logistic"]}


def design(arm=(), cohort=(), **changes):
    return {
        "splits": {"method": "holdout", "repeats": 2},
        "cohorts": [{"name": "ward", "outcome": "died", **dict(cohort)}],
        "arms": {"main": ARM | dict(arm)},
    } | changes


def run(study, data=COHORT, **options):
    return gapfit.run(study, data, jobs=1, **options)


def test_the_factorial_recipe_spells_out_the_published_grid():
    catalogue = Catalogue(read_study("factorial"))
    per_seed = {name: sum(map(len, catalogue.entries(name).values())) for name in catalogue.study.enabled_arms}
    assert {name: 2 * 10 * count for name, count in per_seed.items()} == {"main": 2940, "four-arm": 1080}


def test_the_recipes_reference_is_what_scikit_learn_gives_on_its_own_split():
    study = tomllib.loads(study_text("factorial")) | {"analysis": {}}
    study["arms"] = {"main": {"learners": ["logistic"], "reference": True}}
    records = run(study, outcome="died", repeats=3).records
    X = COHORT.drop(columns="died").apply(lambda c: c if c.dtype.kind == "f" else c.astype("category").cat.codes)
    for seed, auroc in enumerate(records.auroc):
        X_train, X_test, y_train, y_test = train_test_split(X, COHORT.died, stratify=COHORT.died, random_state=seed)
        model = LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X_train, y_train)
        assert auroc == pytest.approx(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
    assert records[["mechanism", "rate", "strategy"]].drop_duplicates().to_numpy().tolist() == [["none", 0, "complete"]]


def test_conditions_are_paired_and_more_gaps_cost_more():
    stored = run(design({"mechanisms": ["mcar"], "rates": [0.1, 0.8], "reference": True}), table(1200, gaps=0)).stored
    tested = {(stored.records.repeat[index], *found.rows) for index, found in stored.predictions(stored.records)}
    assert len(tested) == 2
    assert stored.records.groupby("rate").auroc.mean().is_monotonic_decreasing
    counts = stored.probes["missingness"].groupby("rate")[["hidden", "observed"]].sum()
    np.testing.assert_allclose(counts.hidden / counts.observed, [0.1, 0.8], atol=0.015)


@pytest.mark.parametrize("mechanism", ["mcar", "mar", "mnar", "correlated", "panel"])
def test_every_mechanism_runs_on_categories_and_existing_gaps_in_k_fold(mechanism):
    study = design({"mechanisms": [mechanism]}, {"ampute": ["ward", "crp"], "driver": "age"}, splits={"repeats": 1})
    stored = run(study, table(400)).stored
    assert stored.records.status.tolist() == ["ok"] * 10
    counts = stored.probes["missingness"][["hidden", "observed"]].sum()
    assert counts.hidden / counts.observed == pytest.approx(0.3, abs=0.04)


def test_arms_share_their_fits_and_do_not_change_each_others_records(monkeypatch):
    main = ARM | {"learners": ["forest"], "learner": {"forest": {"trees": 20}}}
    alone = run(design(main)).records
    fits, fit = [], Forest.fit
    monkeypatch.setattr(Forest, "fit", lambda *given: fits.append(1) or fit(*given))
    both = run(design(arms={"again": main | {"strategies": ["mean", "mice+single"]}, "main": main})).records
    assert_frame_equal(both[both.arm == "main"].reset_index(drop=True), alone, check_exact=True)
    assert len(fits) == 2 * 2 * (1 + 5)


def test_lists_of_settings_make_a_grid():
    arm = {"imputer": {"mice": {"m": [2, 3]}}, "learner": {"logistic": {"penalty": [1.0, 900.0]}}}
    records = run(design(arm)).records
    assert set(records.settings[records.strategy == "mice"]) == {
        f"m={m} penalty={p}" for m in (2, 3) for p in (1.0, 900.0)
    }
    slopes = records[records.strategy == "mean"].groupby("settings").slope.mean()
    assert slopes["penalty=900.0"] > 3 * slopes["penalty=1.0"]


def test_a_leak_enters_only_the_arm_that_asks_for_it():
    frame = COHORT.assign(days=np.random.default_rng(0).exponential(np.where(COHORT.died, 5, 200)))
    leak = {"learners": ["logistic"], "reference": True, "leaks": True}
    records = run(design(cohort={"leaks": ["days"]}, arms={"main": ARM, "leak": leak}), frame).records
    aurocs = records.groupby(["arm", "settings"]).auroc.mean()
    assert aurocs["leak", "with=days"] > 0.9 > 0.85 > max(aurocs["leak", ""], aurocs["main", ""])


def test_complete_cases_are_untrainable_when_almost_none_are_left():
    stored = run(design({"mechanisms": ["mcar"], "rates": [0.1, 0.7], "strategies": ["complete-case"]})).stored
    assert stored.records.groupby("rate").status.unique().map(list).tolist() == [["ok"], ["untrainable"]]
    kept = stored.probes["complete_cases"].query("rate == 0.1").test_complete.tolist()
    assert [
        np.isfinite(found.risk).sum() for _, found in stored.predictions(stored.records.query("rate == 0.1"))
    ] == kept


def test_probes_find_the_predictors_that_matter_and_chains_that_settle():
    arm = {"learners": ["xgboost"], "reference": True, "probes": ["shap", "traces"], "mechanisms": ["mcar"]}
    probes = run(design(arm), table(1500, gaps=0)).stored.probes
    importance = probes["shap"].query("strategy == 'complete'").groupby("column").importance.mean()
    assert set(importance.nlargest(2).index) <= {"age", "crp", "albumin"}
    last = probes["traces"].query("sweep == 5 and column == 'sbp'")
    assert len(last) == 2 * 5
    assert abs(last["mean"].mean()) < 0.1
    assert last.sd.mean() == pytest.approx(1, abs=0.1)


def test_one_outcome_never_predicts_another():
    frame = COHORT.assign(worse=COHORT.died.where(np.arange(240) % 9 > 0, 1))
    records = run(design(), frame, outcome=["died", "worse"]).records
    assert set(records.outcome) == {"died", "worse"}
    assert set(records.features) == {6}


def test_a_study_files_outcomes_do_not_predict_each_other_either():
    frame = COHORT.assign(worse=COHORT.died.where(np.arange(240) % 9 > 0, 1))
    cohorts = [{"name": "ward", "outcome": outcome} for outcome in ("died", "worse")]
    assert set(run(design(cohorts=cohorts), frame).records.features) == {6}


def test_the_resolved_study_file_gives_the_same_records(tmp_path):
    first = run(design({"imputer": {"mice": {"sweeps": [2, 3], "m": [2, 3]}}, "mechanisms": ["mar"]}), out=tmp_path)
    path = tmp_path / "study.toml"
    path.write_text(commented := f"# Agreed with the statistician.\n{path.read_text()}")
    assert_frame_equal(run(path).records, first.records, check_exact=True)
    manifest = first.stored.manifest
    assert manifest.cohorts[0].driver == "age"
    manifest.write(tmp_path)
    assert path.read_text() == commented
    for seed in (1, 2):
        manifest.study = manifest.study.model_copy(update={"seed": seed})
        manifest.write(tmp_path)
        assert read_study(path).seed == seed
    assert [each.read_text() for each in tmp_path.glob("study-edited-*.toml")] == [commented]


def test_questions_about_every_cohort_come_at_once():
    cohorts = [COHORT.assign(days_to_death=COHORT.age * 2), COHORT.assign(sbp=COHORT.sbp.mask(COHORT.age > 75, -999))]
    with pytest.raises(gapfit.InputError, match=r"(?s)days_to_death.*-999"):
        run(design(), cohorts, outcome="died")
    assert len(run(design(), cohorts, outcome="died", drop="days_to_death", missing={"sbp": -999}).records) == 16


@pytest.mark.parametrize(
    ("study", "message"),
    [
        (design(sede=1), "no key 'sede'. Did you mean 'seed'"),
        (design(splits={"repeets": 2}), "no key 'splits.repeets'. Did you mean 'repeats'"),
        (design(splits={"method": "holdot"}), "'splits.method' cannot be 'holdot'. Did you mean 'holdout'"),
        (design(cohort={"ampoute": []}), r"'cohorts\[0\].ampoute'. Did you mean 'ampute'"),
        (design(cohort={"ampute": ["agee"]}), "Did you mean 'age'"),
        (design({"rates": [30]}), r"'arms.main.rates\[0\]' cannot be 30. It should be less than 1"),
        (design({"rates": []}), "'arms.main' has mechanisms or rates, but not both"),
        (design({"mechanisms": ["mnarr"]}), "'arms.main.mechanisms'.*Did you mean 'mnar'"),
        (design({"strategies": ["misforest"]}), "'arms.main.strategies'.*Did you mean 'missforest'"),
        (design({"learners": ["xgb"]}), "'arms.main.learners'.*Did you mean 'xgboost'"),
        (design({"cohorts": ["wart"]}), "'arms.main.cohorts'.*Did you mean 'ward'"),
        (design({"probes": ["shap"]}), "'arms.main.probes'.*needs the learner 'xgboost'"),
        (design(imputer={"mice": {"sweep": 3}}), "'imputer.mice'.*Did you mean 'sweeps'"),
        (design(learner={"forest": {"trees": "many"}}), "'learner.forest'.*trees='many'"),
        (design(analysis={"metric": "auc"}), "'analysis.metric'.*Did you mean 'auroc'"),
        (design(goal="recommend"), "'goal'"),
        (design({"mechanisms": ["mcar", "mar"], "rates": [0.3, 0.85]}), "'arms.main.rates'.*cannot reach"),
        (design(mechanism={"mcar": {"rate": 0.5}}), "'mechanism.mcar'.*'rates'"),
        (design(imputer={"mice": {"name": "x"}}), "'imputer.mice'.*no setting 'name'"),
        (design({"reference": True}, analysis={"baseline": "complete"}), "'analysis.baseline'"),
    ],
)
def test_a_wrong_study_is_refused_by_key_before_any_work(study, message, tmp_path):
    with pytest.raises(gapfit.InputError, match=message):
        run(study, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def places(table, above=()):
    items = table.items() if isinstance(table, dict) else enumerate(table) if isinstance(table, list) else []
    return [place for key, value in items for place in [(*above, key), *places(value, (*above, key))]]


@given(st.data(), st.sampled_from([0, -1, 2.5, "", "x", True, [], [[1]], {}, {"x": {}}, pd.Timestamp(0).date()]))
def test_any_change_to_a_recipe_is_accepted_or_refused_in_words(data, value):
    study = part = tomllib.loads(study_text("factorial"))
    *path, last = data.draw(st.sampled_from(places(study)))
    for key in path:
        part = part[key]
    part[last] = value
    try:
        check_study(Catalogue(validated(Study, study)))
    except gapfit.InputError as error:
        refusal = str(error)
    else:
        return
    assert "key" in refusal.lower()


def test_a_cohort_that_only_a_later_arm_runs_is_named_as_not_compared():
    cohorts = [{"name": name, "outcome": "died"} for name in ("north", "south")]
    arms = {name: ARM | {"cohorts": [name]} for name in ("north", "south")}
    assert "leaves out south" in str(run(design(cohorts=cohorts, arms=arms), [COHORT, table(200, seed=1)]))


def test_two_tables_under_one_name_are_refused_rather_than_mixed_up(here):
    cohorts = []
    for seed, outcome in enumerate(["died", "relapsed"]):
        table(100, seed=seed).rename(columns={"died": outcome}).to_csv(f"{outcome}.csv", index=False)
        cohorts.append({"name": "ward", "data": f"{outcome}.csv", "outcome": outcome})
    study = {"cohorts": cohorts, "arms": {"main": {"strategies": ["mean"], "learners": ["logistic"]}}}
    with pytest.raises(gapfit.InputError, match="same name but different data"):
        gapfit.run(study, jobs=1)
