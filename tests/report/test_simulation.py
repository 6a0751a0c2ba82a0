"""The report of a simulation study: for every shape of design, and in headless Chromium."""

import json
import re
from types import SimpleNamespace

import pandas as pd
import pytest
from analysis.simulation.small_studies import GAPS, censored, every_arm, planted, run
from report.test_browser import OVERFLOW, TEXT_OUTSIDE_FIGURE
from report.test_browser import test_the_page_stands_alone_and_fits_desktop_and_phone as check_page

from gapfit.report.simulation import write_simulation_report

MARKUP = '<b class="injected">$\\frac$ {{ 7*7 }}\n' + "W" * 40
PLAIN = {"strategies": ["mean", "median", "mice"], "learners": ["logistic"]}
ONE_GAP = {"mechanisms": ["mcar"], "rates": [0.3]}
ALWAYS = {"heatmap", "heatmap_slope", "calibration", "decision_curves"}
PAIRED = ALWAYS | {"paired", "decision_margins"}
TESTED = PAIRED | {"critical_differences", "posterior"}
DESIGNS = {
    "one repeat": (PLAIN | GAPS, {"repeats": 1}, PAIRED | {"by_rate", "by_mechanism"}),
    "three cohorts": (PLAIN | ONE_GAP, {"repeats": 2, "cohorts": "xyz"}, PAIRED | {"transfer", "transfer_ranks"}),
    "no gaps": (PLAIN | {"reference": True}, {"splits": {"method": "kfold", "folds": 2}}, PAIRED),
    "a rate of zero": (PLAIN | GAPS | {"rates": [0, 0.3]}, {}, TESTED | {"by_rate", "by_mechanism"}),
    "feature subsets": (PLAIN | ONE_GAP, {"select": {"features": [2, 4]}}, TESTED | {"posterior_by_learner"}),
    "no learner": (ONE_GAP | {"strategies": ["mean", "mice"]}, {}, {"imputers"}),
    "one strategy": (PLAIN | ONE_GAP | {"strategies": ["mean"], "rates": [0.1, 0.3]}, {}, ALWAYS | {"by_rate"}),
    "reference only": ({"learners": ["logistic"], "reference": True}, {}, set()),
    "complete cases only": (PLAIN | ONE_GAP | {"strategies": ["complete-case"]}, {}, set()),
    "grids": (
        PLAIN | ONE_GAP | {"imputer": {"mice": {"m": [2, 3]}}, "repair": {"calibration": ["none", "platt"]}},
        {"analysis": {"metric": "slope"}},
        TESTED - {"heatmap_slope"} | {"posterior_by_learner"},
    ),
}


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulation")
    return SimpleNamespace(result=every_arm(folder, MARKUP, MARKUP), folder=folder, page=folder / "report.html")


@pytest.fixture
def svg_only(monkeypatch):
    """The full study's figures are painted, and that is enough."""
    monkeypatch.setattr("gapfit.report.page.png_of", lambda figure: b"")


def assert_no_stray_values(page):
    text = re.sub(r"<style>.*?</style>|<[^>]*>", " ", page.read_text(), flags=re.DOTALL)
    assert not re.findall(r"\b(?:nan|None|inf)\b", text)


@pytest.mark.parametrize("design", DESIGNS)
def test_a_design_gets_the_figures_it_supports_and_says_what_it_lacks(design, tmp_path, svg_only):
    arm, study, figures = DESIGNS[design]
    result = run({"main": arm}, out=tmp_path, **study)
    page = (tmp_path / "report.html").read_text()
    assert {path.stem for path in tmp_path.glob("figures/*")} == figures
    assert page.count("<img") == len(figures)
    assert page.count("<dd>Needs ") == len(result.analysis.left_out) > 0
    assert_no_stray_values(tmp_path / "report.html")


@pytest.mark.parametrize("share", [0.3, 1])
def test_a_study_with_missing_scores_still_has_a_report(full, tmp_path, share, svg_only):
    records = full.result.records
    lost = records.index.isin(records.sample(frac=share, random_state=0).index)
    analysis = planted(full.result, **{name: records[name].mask(lost) for name in records.loc[:, "auroc":]})
    page = write_simulation_report(tmp_path, analysis)
    assert "gave no score" in page.read_text()
    assert_no_stray_values(page)


def test_another_analysis_leaves_nothing_of_the_last_behind(tmp_path, svg_only):
    result = run({"main": PLAIN | ONE_GAP | {"strategies": ["mean", "mice", "mice+single"]}}, out=tmp_path)
    assert {path.parent.name for path in tmp_path.glob("*/decomposition.*")} == {"tables", "figures"}
    write_simulation_report(tmp_path, planted(result, {"focus": "mean"}))
    assert not list(tmp_path.glob("*/decomposition*"))


def test_the_files_and_the_terminal_say_the_same(full):
    summary = json.loads((full.folder / "summary.json").read_text())
    assert sum(summary["statuses"].values()) == summary["records"] == len(full.result.records)
    assert set(str(full.result).splitlines()) < set(summary["findings"])
    assert {path.stem for path in full.folder.glob("tables/*")} == set(full.result.tables)
    saved = pd.read_csv(full.folder / "tables" / "paired.csv")
    assert list(saved["difference"]) == pytest.approx(list(full.result.tables["paired"]["difference"]), nan_ok=True)


def test_the_page_stands_alone_and_keeps_names_as_text(tab, full, tmp_path):
    check_page(tab, full, tmp_path)
    assert tab.locator(".injected").count() == 0
    assert MARKUP in tab.locator("#table-cohorts td").all_text_contents()
    assert set(full.result.findings) <= set(tab.locator("li, #caution, #finding-protocol dd").all_text_contents())


def test_the_first_screen_says_what_the_repeats_measure(tab, full):
    tab.goto(full.page.as_uri())
    caution = tab.locator("#caution")
    assert "simulation noise within these cohorts, not sampling error" in caution.inner_text()
    assert caution.bounding_box()["y"] + caution.bounding_box()["height"] < 720


def test_the_page_shows_the_numbers_of_its_tables(tab, full):
    tab.goto(full.page.as_uri())
    last = full.result.records.query(
        "arm == 'main' and strategy == 'complete' and cohort == 'two' and learner == 'xgboost'"
    )
    headings = tab.locator("#table-reference th").all_text_contents()
    shown = dict(zip(headings, tab.locator("#table-reference tr").last.locator("td").all_text_contents(), strict=True))
    assert shown["Brier score"] == f"{last['brier'].mean():.3f} ± {last['brier'].std():.3f}"


def test_no_label_is_cut_off_and_the_page_fits_paper(tab, full):
    for figure in full.folder.glob("figures/*.svg"):
        tab.goto(figure.as_uri())
        assert tab.evaluate(TEXT_OUTSIDE_FIGURE) == [], figure.name
    tab.goto(full.page.as_uri())
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 680, "height": 1000})
    assert tab.evaluate(OVERFLOW) == 0


def test_the_first_screen_states_the_protocol(tab, tmp_path, svg_only):
    study = censored(tmp_path)
    page = study.folder / "report.html"
    tab.goto(page.as_uri())
    protocol = tab.locator("#finding-protocol")
    assert protocol.bounding_box()["y"] + protocol.bounding_box()["height"] < 720
    for words in ("horizon, 0.5", "overstates risk", "Kaplan-Meier", "median"):
        assert words in protocol.inner_text()
    assert "imputed from themselves" not in protocol.inner_text()
    assert "overlap-corrected" in tab.locator("#finding-posterior").inner_text()
    assert "Competing: 2" in tab.locator("#patients-1").text_content()
    assert tab.locator("#table-outliers").count() == 1
    assert tab.evaluate(OVERFLOW) == 0
    assert_no_stray_values(page)
    for figure in study.folder.glob("figures/posterior*.svg"):
        tab.goto(figure.as_uri())
        assert tab.evaluate(TEXT_OUTSIDE_FIGURE) == [], figure.name
