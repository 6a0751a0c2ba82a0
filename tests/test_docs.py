"""The manual's commands and snippets run as they are printed."""

import io
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from cohorts import table
from commands import gapfit

from gapfit.data.bundled import HEART

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NOT_HERE = re.compile(r"gapfit demo|heart_failure_uci\.csv")
"""The demo has a test of its own, and the published cohorts are not bundled."""


def run(page):
    """Run a page's blocks in the working folder; return what each command printed, by the command's name."""
    names, printed = {}, {}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "toml":
            Path("study.toml").write_text(text)
        elif language == "python":
            exec(text, names)
        for line in text.replace("\\\n", " ").splitlines() if language == "sh" else []:
            if line.startswith("gapfit ") and not NOT_HERE.search(line):
                done = gapfit(line.partition("  #")[0])
                assert done.code == 0, done.err
                printed[line.split()[1]] = done.out
    return printed


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != TUTORIAL and BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_snippets_run(page, here):
    table(200).to_csv("cohort.csv", index=False)
    table(5, seed=1).drop(columns="died").to_csv("new_patients.csv", index=False)
    shutil.copy(HEART, "heart.csv")
    run(page)


def test_the_tutorial_runs_in_an_empty_folder_and_finds_what_it_says(here):
    printed = run(TUTORIAL)

    def quoted(pattern):
        return pytest.approx(float(re.search(pattern.replace("N", r"(\d\.\d+)"), TUTORIAL.read_text())[1]), abs=0.04)

    def saved(folder, name, index):
        return pd.read_csv(f"{folder}/tables/{name}.csv", index_col=index)

    assert "--missing chol=0" in printed["profile"]
    assert "Use the mice strategy with the logistic learner" in printed["compare"]
    assert saved("heart", "mixed_ranking", "strategy")["recommended"].idxmax() == "mean+indicator"
    assert saved("heart", "performance", "metric").loc["auroc", "estimate"] == quoted("The AUROC is N")
    assert saved("heart", "sites", "group").loc["Switzerland", "oe_ratio"] == quoted("Switzerland had N")
    assert saved("heart", "subgroups", "group").loc["Female", "oe_ratio"] == quoted("women, who had N")
    assert saved("heart", "sample_size", "basis").loc["held-out", "needed"] <= 720
    patient = pd.read_csv(io.StringIO(printed["predict"])).iloc[0]
    assert patient["measure_next"] == "ca"
    for column, before in {
        "risk": "risk` . ",
        "low": "high` . ",
        "high": r"\d, ",
        "chance_of_crossing": "ing` . ",
    }.items():
        assert patient[column] == quoted(before + "N")
    elsewhere = saved("long-beach", "performance", "metric")["estimate"]
    assert [elsewhere["auroc"], elsewhere["oe_ratio"]] == [quoted("falls to N"), quoted("there is N")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
