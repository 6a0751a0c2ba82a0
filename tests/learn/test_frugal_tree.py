import numpy as np
import pandas as pd
import pytest
from cohorts import as_matrix, cohort
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from gapfit import RiskModel, load
from gapfit.data.outcome import Binary
from gapfit.learn import FrugalTree, Training
from gapfit.learn.frugal_tree import fan, rank_cues


def training(frame, event):
    return Training(*as_matrix(frame), Binary(np.asarray(event) == 1), np.arange(len(frame)))


def fitted(frame, event, **settings):
    return FrugalTree(**settings).fit(training(frame, event), None, 0)


def as_r_writes(tree):
    return (
        ";".join(f"v{cue.column + 1}" for cue in tree.cues),
        ";".join(">" if cue.above else "<=" for cue in tree.cues),
        ";".join(str(cue.threshold) for cue in tree.cues),
        ";".join([*(str(int(answer)) for answer in tree.leaving), "0.5"]),
    )


def test_cues_trees_and_accuracies_are_those_of_fftrees(oracle, oracle_folder):
    expected, table = oracle["fftrees"], pd.read_csv(oracle_folder / "classify.csv")
    train, test = (training(rows.filter(like="v"), rows["y"]) for _, rows in table.groupby("split", sort=False))
    cues = rank_cues(train, 10)
    for cue, theirs in zip(sorted(cues, key=lambda cue: cue.column), expected["cues"], strict=True):
        assert (cue.threshold, cue.above) == (theirs["threshold"], theirs["direction"] == ">")
        assert cue.accuracy == pytest.approx(theirs["bacc"], abs=1e-9)

    ours = {as_r_writes(tree): tree for tree, _ in fan(cues[:4], train.values, train.outcome.event)}
    theirs = {(t["cues"], t["directions"], t["thresholds"], t["exits"]): t for t in expected["trees"]}
    assert ours.keys() == theirs.keys()
    for key, tree in ours.items():
        for rows, name in [(train, "train_bacc"), (test, "test_bacc")]:
            accuracy = balanced_accuracy_score(rows.outcome.event, tree.decisions[tree.exits(rows.values)])
            assert accuracy == pytest.approx(theirs[key][name], abs=1e-9)
    assert theirs[as_r_writes(FrugalTree().fit(train, None, 0).tree_)]["tree"] == expected["best_tree"]


@given(st.integers(0, 10_000), st.sampled_from([0, 0.3]), st.integers(1, 5))
def test_a_risk_is_the_event_rate_of_those_who_left_by_the_same_exit(seed, gaps, cues):
    frame, died, _ = cohort(120, seed, gaps)
    values, learner = as_matrix(frame)[0], fitted(frame, died, cues=cues)
    risks, exits = learner.predict_risk(values), learner.tree_.exits(values)
    assert ((risks > 0) & (risks < 1)).all()
    for exit in set(exits) - {len(learner.tree_.cues) + 1}:
        rate = died[exits == exit].mean()
        assert risks[exits == exit] == pytest.approx(rate, abs=1e-12 if 0 < rate < 1 else 0.25)


def test_a_missing_cue_passes_to_the_next_and_the_last_to_the_commoner_outcome():
    first, second = np.repeat([1, 0, 0], [30, 20, 50]), np.repeat([0, 1, 0], [30, 20, 50])
    died = np.repeat([1, 0, 1, 0, 1, 0], [27, 3, 15, 5, 5, 45])
    learner = fitted(pd.DataFrame({"first": first, "second": second}), died)
    new = np.array([[1, np.nan], [np.nan, 1], [np.nan, 0], [0, np.nan], [np.nan, np.nan]])
    assert learner.predict_risk(new) == pytest.approx([27 / 30, 15 / 20, 5 / 50, 20 / 70, 20 / 70])
    assert learner.tree_.decisions[learner.tree_.exits(new)].tolist() == [True, True, False, False, False]


def test_a_category_asks_for_its_best_set_of_levels():
    rng = np.random.default_rng(0)
    ward = rng.choice(list("abcde"), 2000, p=[0.3, 0.25, 0.2, 0.15, 0.1])
    died = rng.random(2000) < np.where(np.isin(ward, ["b", "e"]), 0.7, 0.1)
    assert fitted(pd.DataFrame({"ward": ward}), died).tree_.cues[0].levels == [1, 4]


def test_with_no_usable_cue_everyone_has_the_cohorts_rate():
    learner = fitted(pd.DataFrame({"same": np.full(20, 2.5)}), np.arange(20) < 5)
    assert learner.predict_risk(np.array([[1.0], [np.nan]])).tolist() == [0.25, 0.25]


def test_it_learns_from_gaps_and_is_saved_without_rows(tmp_path):
    frame, died, _ = cohort(300)
    model = RiskModel("native", "frugal-tree").fit(frame, died)
    model.save(tmp_path / "tree.gapfit")
    np.testing.assert_array_equal(load(tmp_path / "tree.gapfit").predict_risk(frame), model.predict_risk(frame))


def test_columns_that_are_right_by_luck_on_four_patients_do_not_crowd_out_the_others():
    frame, died, _ = cohort(200)
    sparse = pd.DataFrame(np.nan, frame.index, list("abcd"))
    for place in range(4):
        rows = [np.flatnonzero(died == side)[2 * place + step] for side in (0, 1) for step in (0, 1)]
        sparse.iloc[rows, place] = [1.3, 2.4, 5.1, 6.2]
    with_them, without = (
        RiskModel("native", "frugal-tree").fit(each, died).predict_risk(each) for each in (frame.join(sparse), frame)
    )
    np.testing.assert_array_equal(with_them, without)
