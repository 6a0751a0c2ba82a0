"""The manual's pages, taken apart, and the tables that their snippets read."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import table

from gapfit.data.bundled import HEART, PBC

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)

# Cohorts that gapfit may not bundle get random tables under their columns: yes/no ones, and then numbers.
_STAND_INS = {
    "heart_failure_uci.csv": (
        "DEATH_EVENT",
        "age creatinine_phosphokinase ejection_fraction platelets serum_creatinine serum_sodium time",
    ),
    "heart_kaggle_918.csv": ("HeartDisease", "Age RestingBP Cholesterol MaxHR Oldpeak"),
    "heart_kaggle_1025.csv": ("target", "age trestbps chol"),
    "support2.csv": (
        "death hospdead dnr",
        "d.time slos sfdm2 charges totcst totmcst avtisst dnrday surv2m surv6m prg2m prg6m sps aps adlsc "
        "age meanbp hrt resp bun glucose urine",
    ),
}


def blocks(page):
    """Each fenced block's language and text."""
    return _BLOCK.findall(page.read_text(encoding="utf-8"))


def prose(page):
    return _BLOCK.sub("", page.read_text(encoding="utf-8"))


def spans(page):
    """The code within its sentences and tables."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def shell_lines(text):
    lines = (line.partition("  #")[0] for line in text.replace("\\\n", " ").splitlines())
    return [" ".join(line.split()) for line in lines if line.strip() and not line.startswith("#")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def links(page):
    """The file and anchor of each link within the project."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / target).resolve() if target else page, anchor) for target, anchor in found]


def write_tables(page):
    """Write into the working folder what a reader of this page is taken to have."""
    table(200).to_csv("cohort.csv", index=False)
    table(5, seed=1).drop(columns="died").to_csv("new_patients.csv", index=False)
    shutil.copy(HEART, "heart.csv")
    shutil.copy(PBC, "pbc.csv")
    rng, rows = np.random.default_rng(0), 600
    for name, (flags, numbers) in _STAND_INS.items():
        if name in page.read_text(encoding="utf-8"):
            frame = pd.DataFrame({column: rng.integers(2, size=rows) for column in flags.split()})
            frame[numbers.split()] = rng.normal(200, 40, (rows, len(numbers.split()))).round(1)
            frame.loc[50:, frame.columns.isin(["bun", "glucose", "urine"])] = np.nan
            frame.to_csv(name, index=False)
