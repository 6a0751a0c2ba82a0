"""Results as a notebook shows them."""

import io
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from cohorts import table
from matplotlib.figure import Figure
from PIL import Image

import gapfit

MARKUP = "<script>age</script>"
FRAME = table(150).rename(columns={"age": MARKUP})
ARM = {"mechanisms": ["mcar"], "rates": [0.2], "strategies": ["mean", "median"], "learners": ["logistic"]}
SWEEP = {"strategies": ["mean"], "sweep": {"base": ["logistic", "knn"], "meta": ["logistic"]}}


def study(arm):
    design = {"splits": {"method": "holdout", "repeats": 3}, "ampute_all": True, "arms": {"main": arm}}
    return gapfit.run(design, data=FRAME, outcome="died", jobs=1)


RESULTS = {
    "comparison": lambda: gapfit.compare(FRAME, "died", strategies="mean", learners="logistic", repeats=1, jobs=1),
    "profile": lambda: gapfit.profile(FRAME, "died"),
    "effects": lambda: gapfit.effects(FRAME, "died", m=3),
    "model": lambda: gapfit.describe(gapfit.fit(FRAME, "died", strategy="mean", learner="logistic")),
    "simulation": lambda: study(ARM),
    "sweep": lambda: study(SWEEP),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_shows_tables_and_draws_without_writing(kind, here):
    result = RESULTS[kind]()
    page = result._repr_html_()
    assert "<td>" in page
    assert "<script" not in page
    assert all(name in page for name in result.figures)
    assert isinstance(figure := result.plot(), Figure)
    assert figure.axes
    assert Image.open(io.BytesIO(figure._repr_png_())).width >= 600
    assert not list(here.iterdir())


def test_a_plot_is_the_reports_figure_and_the_callers_to_change():
    profile = gapfit.profile(FRAME, "died")
    with matplotlib.rc_context({"font.size": 30}):
        figure = profile.plot("missing_by_column")
        assert matplotlib.rcParams["font.size"] == 30
    (axes,) = figure.axes
    assert [bar.get_width() for bar in axes.patches] == sorted(FRAME.drop(columns="died").isna().mean(), reverse=True)
    before = figure._repr_png_()
    axes.set_title("Mine")
    assert figure._repr_png_() != before
    assert profile.plot("missing_by_column").axes[0].get_title() == ""


def test_a_model_is_described_by_its_training_rows():
    described = gapfit.describe(gapfit.fit(FRAME, "died", strategy="knn", learner="forest"))
    predictors = described.predictors.set_index("column")
    assert predictors["missing"].to_dict() == pytest.approx(FRAME.drop(columns="died").isna().mean().to_dict())
    assert predictors.loc["sbp", "values"] == f"{FRAME['sbp'].min():g} to {FRAME['sbp'].max():g}"
    assert "It keeps the training patients' rows" in repr(described)
    assert described.equation is None


def test_a_model_of_the_first_format_is_described_without_shares():
    described = gapfit.describe(Path(__file__).parent / "formats" / "1" / "mice-logistic.gapfit")
    assert described.predictors["missing"].isna().all()
    assert "intercept" in described._repr_html_()


def test_a_figure_that_does_not_exist_is_refused_by_name():
    with pytest.raises(gapfit.InputError, match="Did you mean 'strengths'"):
        gapfit.profile(FRAME, "died").plot("strength")
    with pytest.raises(gapfit.InputError, match="nothing to draw"):
        gapfit.profile(pd.DataFrame({"a": [1.5, 2.5, 3.1] * 9, "b": [0, 1, 1] * 9})).plot()
