"""What a report writes, and what it must not."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gapfit.analysis.printed import fixed, percent
from gapfit.data.reading import read_table
from gapfit.report.canvas import short_label
from gapfit.report.effects import _p_clause


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def figure_names(folder):
    return {path.stem for path in folder.glob("figures/*.svg")}


def labels(figure):
    return [text.text for text in ElementTree.parse(figure).iter("{http://www.w3.org/2000/svg}text")]


def words(page):
    return " ".join(re.sub(r"<[^>]*>", " ", page.read_text(encoding="utf-8").partition("<body>")[2]).split())


def test_every_table_of_the_analysis_is_saved_in_full(report):
    made = report("heart")
    for name, table in made.analysis.tables().items():
        saved = pd.read_csv(made.folder / "tables" / f"{name}.csv")
        pd.testing.assert_frame_equal(saved, table, check_dtype=False)


def test_the_ranking_shows_each_candidate_with_its_own_scores(report):
    made = report("heart")
    text = words(made.page)
    for row in made.analysis.ranking.itertuples():
        scores = f"{row.brier:.4f} {row.scaled_brier:.4f} {row.auroc:.3f} {row.slope:.2f}"
        assert f"{row.rank} {row.strategy} {row.learner} {row.standing} {scores}" in text


def test_only_a_censored_outcome_is_reported_with_its_horizon_and_weights(report):
    timed, binary = (words(report(case).page) for case in ("pbc", "heart"))
    for phrase in (
        "by time 1825",
        "competing event by then (17 patients)",
        "89 patients (21.3%)",
        "Kaplan-Meier",
        "Uno",
    ):
        assert phrase in timed
        assert phrase not in binary


def test_no_undefined_value_is_printed_as_a_number(any_report):
    assert not re.search(r"\b(nan|None|inf)\b", words(any_report.page))


def test_no_file_holds_a_patients_id(report):
    made = report("crowded")
    assert [each.column for each in made.audit.findings if each.kind == "identifier"] == ["mrn"]
    assert not any(b"MRN-" in data for data in contents(made.folder).values())


def test_odd_names_stay_text_in_figures_and_tables(report, odd_names):
    folder = report("crowded").folder
    assert set(odd_names[1:4]) <= set(labels(folder / "figures" / "strengths.svg"))
    assert "\n'=1+1," in (folder / "tables" / "strengths.csv").read_text(encoding="utf-8")
    assert set(odd_names) <= set(read_table(folder / "tables" / "strengths.csv")["column"])


def test_a_useless_model_is_not_called_recommended(report):
    made = report("noise")
    text = words(made.page)
    assert "No model is useful" in text
    assert "recommended" not in text.replace("not recommended", "")


def test_a_cohort_without_gaps_says_so_and_clears_earlier_figures(report, tmp_path):
    made = report("noise")
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "missing_patterns.svg").touch()
    assert "No predictor has a missing value" in words(made.write(tmp_path, **made.inputs))
    assert figure_names(tmp_path) == {"calibration", "roc", "decision_curve", "risk_spread", "strengths"}


def test_curves_that_could_not_be_drawn_leave_the_rest_of_the_page(report, tmp_path):
    made = report("noise")
    undefined = made.analysis.performance.assign(estimate=float("nan"), low=float("nan"), high=float("nan"))
    empty = {name: getattr(made.analysis, name).iloc[:0] for name in ("roc", "calibration_curve")}
    analysis = replace(made.analysis, performance=undefined, **empty)
    text = words(made.write(tmp_path, **made.inputs | {"analysis": analysis}))
    assert "AUROC \N{EN DASH} no interval" in text
    assert figure_names(tmp_path) == figure_names(made.folder) - {"roc"}


def test_a_profile_asks_the_open_questions(report):
    made = report("questions")
    assert "Suggested: --missing chol=0" in words(made.page)
    assert "missing_by_outcome" in figure_names(made.folder)


def test_hundreds_of_columns_give_short_figures_and_full_tables(report):
    made = report("wide")
    assert figure_names(made.folder) == {"missing_by_column", "missing_patterns"}
    for figure in made.folder.glob("figures/*.svg"):
        assert sum(label.startswith("gene") for label in labels(figure)) == 20
    assert "(any other column)" in labels(made.folder / "figures" / "missing_patterns.svg")
    assert len(pd.read_csv(made.folder / "tables" / "missing_by_column.csv").query("missing > 0")) == 500


def test_output_neither_depends_on_nor_changes_the_callers_matplotlib(report, tmp_path):
    made = report("questions")
    settings = {"text.usetex": True, "font.size": 30, "axes.facecolor": "black", "svg.fonttype": "path"}
    with matplotlib.rc_context(settings):
        made.write(tmp_path, **made.inputs)
        assert {name: matplotlib.rcParams[name] for name in settings} == settings
    assert contents(tmp_path) == contents(made.folder)


@pytest.mark.parametrize(
    ("share", "text"), [(0, "0.0%"), (0.0002, "<0.1%"), (0.553, "55.3%"), (0.9999, ">99.9%"), (1, "100.0%")]
)
def test_a_share_is_never_rounded_to_none_or_all(share, text):
    assert percent(share) == text


@given(st.floats(-1, 1))
def test_a_printed_number_is_its_value_rounded(value):
    printed = fixed(value).replace("\N{MINUS SIGN}", "-")
    assert float(printed) == round(value, 3)
    assert printed != "-0.000"


@given(st.text(max_size=200))
def test_any_name_becomes_a_short_printable_label(name):
    label = short_label(f"a{name}z")
    assert label.isprintable()
    assert len(label) <= 35
    assert label[0] + label[-1] == "az"


@pytest.mark.parametrize(("p", "text"), [(0.0496, "p = 0.049"), (0.0504, "p = 0.050"), (0.0004, "p < 0.001")])
def test_an_effects_p_value_is_never_rounded_across_the_limit(p, text):
    assert _p_clause(p) == text
