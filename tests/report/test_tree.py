import html
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from cohorts import cohort, table
from commands import gapfit

from gapfit import InputError, RiskModel, compare
from gapfit.api.rule import rule


def holds(condition, patient):
    """Read a printed condition as a clinician would."""
    name, relation, rest = condition.split(" ", 2)
    value = patient[name]
    if rest in ("missing", "recorded"):
        return pd.isna(value) == (rest == "missing")
    if pd.isna(value):
        return False
    if relation == "is":
        return (str(value) in rest.removeprefix("not ").split(" or ")) != rest.startswith("not ")
    return (value > float(rest)) == (relation == ">")


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("strategy", ["native", "native+indicator"])
def test_following_the_printed_conditions_gives_the_models_risk(strategy, seed):
    frame, died, _ = cohort(200, seed)
    bands = pd.cut(frame["age"], [0, 50, 58, 66, 74, 200], labels=["youngest", "young", "middle", "old", "oldest"])
    frame = frame.assign(age=bands, crp=frame["crp"].mask((died == 1) & (np.arange(200) % 2 == 0)))
    model = RiskModel(strategy, "frugal-tree", calibration="platt" if seed == 0 else None).fit(frame, died)
    exits = rule(model).table.to_dict("records")
    read = [next(e["risk"] for e in exits if holds(e["condition"], row)) for row in frame.to_dict("records")]
    assert read == pytest.approx(model.predict_risk(frame))


def test_the_sentences_and_the_drawing_use_the_tables_own_words(tmp_path):
    name = "<b>Na $x$ (mmol/L)"
    frame = pd.DataFrame({name: np.repeat([128.5, 141.0, 141.0], [30, 20, 50])})
    frame["ward"] = np.repeat(["day", "ICU", "day"], [30, 20, 50])
    died = pd.Series(np.repeat([1, 0, 1, 0, 1, 0], [27, 3, 15, 5, 5, 45]), name="died")
    found = rule(RiskModel("median", "frugal-tree").fit(frame, died))
    assert str(found).splitlines() == [
        "The risk of died = 1:",
        f"  If {name} ≤ 128.5: higher risk, 90.0% (27 of 30 in training).",
        "  Otherwise, if ward is ICU: higher risk, 75.0% (15 of 20 in training).",
        "  Otherwise, if ward is day: lower risk, 10.0% (5 of 50 in training).",
        "  A missing value is first filled in by the strategy median.",
    ]
    found.save(tmp_path / "tree.svg")
    drawn = " ".join(text.text for text in ElementTree.parse(tmp_path / "tree.svg").iterfind(".//{*}text"))
    assert all(part in drawn for part in [f"{name} ≤ 128.5?", "ward is ICU?", "27 of 30", "10.0%"])
    with pytest.raises(InputError, match=r"End the name in \.svg"):
        found.save(tmp_path / "cohort.csv")


def test_a_tree_with_no_question_says_so():
    found = rule(RiskModel("native", "frugal-tree").fit(pd.DataFrame({"x": [1.5, 2.5] * 10}), np.arange(20) < 4))
    assert "everyone has a risk of 20.0%" in str(found)
    assert "Everyone" in found._repr_svg_()


@pytest.mark.parametrize(
    ("strategy", "learner", "message"), [("mice", "frugal-tree", "averages 5"), ("mean", "logistic", "no frugal tree")]
)
def test_a_model_that_is_not_one_tree_has_no_rule(strategy, learner, message):
    with pytest.raises(InputError, match=message):
        rule(RiskModel(strategy, learner).fit(*cohort(100)[:2]))


def test_a_comparison_shows_what_its_frugal_tree_gives_up_even_from_its_folder(tmp_path):
    data = table(300)
    result = compare(data, "died", strategies="native,mice", learners="frugal-tree,logistic", repeats=1, jobs=1)
    result.save(tmp_path).joinpath("report.html").unlink()
    assert gapfit("report", tmp_path).code == 0
    page = " ".join(html.unescape((tmp_path / "report.html").read_text()).split())
    alone = rule(RiskModel("native", "frugal-tree").fit(data.drop(columns="died"), data["died"]))
    assert all(sentence in page for sentence in alone.sentences)
    own = result.ranking.set_index(["strategy", "learner"]).loc["native", "frugal-tree"]
    assert f"native with a frugal tree has an AUROC of {own['auroc']:.3f}" in page
