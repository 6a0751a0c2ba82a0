"""Everything that users can call has a benchmark, and the harness reports what it should."""

import inspect
import pkgutil
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

import gapfit.stats
from gapfit.ampute import MECHANISMS
from gapfit.cli import app
from gapfit.impute import IMPUTERS
from gapfit.learn import LEARNERS
from gapfit.metrics import METRICS


@pytest.fixture(autouse=True)
def importable(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1])


def subjects(*groups):
    return {contest.subject for group in groups for contest in import_module(f"benchmarks.{group}").CONTESTS}


def test_everything_registered_has_a_benchmark():
    assert set(IMPUTERS) - subjects("imputers") == set()
    assert set(LEARNERS) - subjects("learners") == set()
    assert set(METRICS) - subjects("metrics") == set()
    assert set(MECHANISMS) - subjects("analyses") == set()
    assert {command.callback.__name__ for command in app.registered_commands} - subjects("commands", "studies") == set()


def test_every_file_of_statistics_has_a_benchmark():
    names = {module.name for module in pkgutil.iter_modules(gapfit.stats.__path__)} - {"scores"}
    functions = {name: inspect.getmembers(import_module(f"gapfit.stats.{name}"), callable) for name in names}
    assert [name for name, members in functions.items() if not dict(members).keys() & subjects("stats")] == []


def test_scores_are_flagged_only_when_gapfit_is_behind_or_a_statistic_differs():
    from benchmarks.contest import Score, same

    accuracy, statistic = Score("accuracy", None), same()
    assert [accuracy.falls_short(ours, 0.5) for ours in (0.4, 0.49, 0.9, float("nan"))] == [True, False, False, True]
    assert [statistic.falls_short(ours, 0.5) for ours in (0.4, 0.5, 0.9)] == [True, False, True]


def test_the_table_has_the_worst_ratio_first_marks_bounds_and_names_absent_peers():
    from benchmarks.results import COLUMNS, in_order, markdown

    row = dict.fromkeys(COLUMNS, 1.0) | {"group": "g", "table": "t", "peer": "p", "score_name": "", "fastest": True}
    row |= {"status": "ok", "peer_status": "ok", "falls_short": False}
    rows = [
        row | {"operation": "quick", "ratio": 30.0, "peer_status": "stopped"},
        row | {"operation": "slow", "ratio": 0.5},
        row | {"operation": "slow", "ratio": float("nan"), "fastest": False, "peer_status": "not installed"},
    ]
    slow, quick, _, note = markdown(in_order(rows)).splitlines()[2:]
    assert "**0.50x**" in slow
    assert "| >30x |" in quick
    assert note == "- slow, p: not installed"


def test_tables_have_the_stated_share_of_gaps_and_change_with_the_seed():
    from benchmarks.tables import SMALL, generate

    for table in SMALL:
        assert generate(table).given.isna().mean(axis=None) == pytest.approx(table.missing / 100, abs=0.02)
        assert not generate(table).full.equals(generate(replace(table, seed=1)).full)
