"""The manual's commands and snippets run as they are printed."""

import re
import shutil
from pathlib import Path

import pytest
from cohorts import table
from commands import gapfit

from gapfit.data.bundled import HEART

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(sh|python|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
NOT_HERE = re.compile(r"gapfit demo|heart_failure_uci\.csv")
"""The demo has a test of its own, and the published cohorts are not bundled."""


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_snippets_run(page, here):
    table(200).to_csv("cohort.csv", index=False)
    table(5, seed=1).drop(columns="died").to_csv("new_patients.csv", index=False)
    shutil.copy(HEART, "heart.csv")
    names = {}
    for language, text in BLOCK.findall(page.read_text()):
        if language == "toml":
            Path("study.toml").write_text(text)
        elif language == "python":
            exec(text, names)
        for line in text.replace("\\\n", " ").splitlines() if language == "sh" else []:
            if line.startswith("gapfit ") and not NOT_HERE.search(line):
                done = gapfit(line.partition("  #")[0])
                assert done.code == 0, done.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)\)", page.read_text()):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
