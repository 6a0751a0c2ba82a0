"""A study with no learner."""

import numpy as np
import pandas as pd
import pytest
from analysis.simulation.small_studies import cohort, one, rows, run, said
from report.test_simulation import assert_no_stray_values
from scipy import stats

from gapfit.analysis.simulation.errors import _pooled

GAP = {"mechanisms": ["mcar"], "rates": [0.2]}
STACK = {"candidates": "ridge,knn", "base_learners": 1, "evaluations": 4, "particles": 2, "folds": 2}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    frame = cohort(rows=60).drop(columns="died").assign(e=np.random.default_rng(1).normal(size=60).round(3))
    arms = {
        "main": GAP | {"strategies": ["knn", "mean", "pso-stack"], "probes": ["timings", "inspection"]},
        "near": GAP | {"strategies": ["knn", "mean"], "imputer": {"knn": {"neighbours": [1, 2], "clip": False}}},
    }
    data, out = [pd.concat([frame] * 3, ignore_index=True)], tmp_path_factory.mktemp("imputers")
    settings = {"splits": {"also_apart": True}, "imputer": {"pso-stack": STACK}}
    return run(arms, [{"name": "cohort", "outcome": None}], data=data, out=out, **settings)


def test_errors_are_pooled_over_cells_not_averaged_over_splits():
    rng = np.random.default_rng(0)
    truths = [rng.normal(size=size) for size in (5, 50)]
    errors = [rng.normal(0, spread, len(truth)) for truth, spread in zip(truths, (2, 0.1), strict=True)]
    splits = [
        (len(each), np.sqrt(np.mean(each**2)), np.abs(each).mean(), 1 - np.mean(each**2) / truth.var())
        for each, truth in zip(errors, truths, strict=True)
    ]
    every, spread = np.concatenate(errors), sum(len(truth) * truth.var() for truth in truths)
    expected = {"rmse": np.sqrt(np.mean(every**2)), "mae": np.abs(every).mean(), "r2": 1 - every @ every / spread}
    assert _pooled(np.array(splits)[:, None]) == pytest.approx(expected | {"cells": 55, "repeats": 2})


def test_all_arms_are_one_comparison_under_short_names(study):
    table = rows(study.tables["imputers"], cohort="cohort")
    near = ["knn (near, neighbours=1)", "knn (near, neighbours=2)"]
    assert list(table["strategy"]) == ["knn", "mean", "pso-stack", *near]
    assert table["cells"].nunique() == 1
    assert list(table["seconds"].notna()) == [True, True, True, False, False]
    assert set(study.tables["imputation_accuracy"]["strategy"]) == set(table["strategy"])


def test_paired_differences_are_of_the_same_splits(study):
    wide = rows(study.records, cohort="cohort", arm="main").pivot_table("rmse", "repeat", "strategy")
    found, gaps = one(study.tables["imputers_paired"], cohort="cohort", against="mean"), wide["knn"] - wide["mean"]
    assert (found["low"], found["high"]) == pytest.approx(stats.t.interval(0.95, 2, gaps.mean(), gaps.sem()))
    assert found["corrected_low"] < found["low"]


def test_copies_flatter_a_neighbour_and_not_the_mean(study):
    near, mean = (one(study.tables["duplicates"], strategy=name) for name in ("knn (near, neighbours=1)", "mean"))
    assert near["apart"] < 0.7 * near["together"]
    assert mean["apart"] == pytest.approx(mean["together"], rel=0.25)
    assert "180 rows of cohort are 60 patients" in said(study.analysis, "duplicates")
    assert "both sides of a split" in str(study)
    best = rows(study.tables["imputers"], cohort="cohort").sort_values("rmse")["strategy"].iloc[0]
    assert study.analysis.title.startswith(f"{best} had")


def test_choices_and_searches_are_summarised(study):
    assert rows(study.tables["chosen_learners"], cohort="cohort")["share_chosen"].sum() == pytest.approx(1)
    progress = rows(study.tables["searches"], cohort="cohort", learner="ridge")
    last = rows(study.stored.probes["imputer_search"], cohort="cohort", learner="ridge").groupby("repeat")["best_error"]
    assert progress["lowest_error"].is_monotonic_decreasing
    assert progress["lowest_error"].iloc[-1] == pytest.approx(last.last().mean())
    assert {path.stem for path in study.folder.glob("figures/*")} == {"imputers", "searches"}
    assert_no_stray_values(study.folder / "report.html")
