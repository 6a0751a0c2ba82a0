"""Users' text stays text, nothing reaches the network, and gapfit needs to write nowhere but its output."""

import csv
import os
import shlex
import shutil
import socket
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from cohorts import table
from commands import gapfit as command
from python_calamine import CalamineWorkbook

import gapfit
from gapfit.data import writing

NAMES = {
    "age": "<marquee id='a'>&amp;",
    "sbp": "$\\frac{x$ {{7*7}}",
    "crp": "=cmd|' /C calc'!A0",
    "albumin": "../../escaped",
    "smoker": 'say "a",\nb' + "g" * 600,
    "ward": "</style><marquee>",
    "died": "../<marquee>$d_{$",
}
LEVELS = {"day": "@SUM(A1)", "general": '"><marquee>', "acute": "../$^$"}
OUTCOME = ["--outcome", NAMES["died"]]
DATA = "=<marquee> $_$.csv"
STUDY = """
name = "../<marquee>$_$"
[splits]
method = "holdout"
repeats = 2
[arms."../=<marquee>"]
strategies = {}
"""
SIMULATION = (
    STUDY.format('["mean", "pmm"]') + 'mechanisms = ["mcar"]\nrates = [0.2]\nlearners = ["logistic"]\nreference = true'
)
SWEEP = STUDY.format('["mean"]') + 'probes = ["inspection"]\nsweep = {base = ["logistic", "sda"], meta = ["logistic"]}'
RUN = ["--data", DATA, *OUTCOME, "--jobs", 1]
COMMANDS = {
    "profile": ["profile", DATA, *OUTCOME],
    "comparison": [
        *["compare", DATA, *OUTCOME, "--strategies", "mean", "--learners", "logistic,frugal-tree"],
        *["--subgroups", NAMES["ward"], "--repeats", 1, "--jobs", 1],
    ],
    "simulation": ["run", "simulation.toml", *RUN, "--ampute", f"{NAMES['age']},{NAMES['crp']},{NAMES['albumin']}"],
    "sweep": ["run", "sweep.toml", *RUN],
    "effects": ["effects", DATA, *OUTCOME, "-m", 3, "--delta", NAMES["albumin"]],
    "imputation": ["impute", DATA, "--method", "pmm", "--repeats", 1, "--out", "filled.csv", "--report", "imputation"],
    "validation": ["validate", "m.gapfit", DATA],
}


def odd_cohort():
    return table(240).replace({"ward": LEVELS}).rename(columns=NAMES)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """A folder in which each command has written its report, with no socket to be had; and what they did."""
    folder, sockets, renamed = tmp_path_factory.mktemp("odd") / "a" / "b", [], set()
    folder.mkdir(parents=True)
    odd_cohort().to_csv(folder / DATA, index=False)
    (folder / "simulation.toml").write_text(SIMULATION)
    (folder / "sweep.toml").write_text(SWEEP)
    inputs, replace = set(folder.iterdir()), Path.replace

    def refuse(*arguments, **_):
        sockets.append(arguments)
        raise OSError("no network")

    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(socket.socket, "__init__", refuse)
        patch.setattr(socket, "getaddrinfo", refuse)
        patch.setattr(Path, "replace", lambda draft, target: renamed.add(Path(target)) or replace(draft, target))
        runs = [
            command("fit", DATA, *OUTCOME, "--strategy", "mean", "--learner", "frugal-tree", "--out", "m.gapfit"),
            command("predict", "m.gapfit", DATA, "--explain", "--out", "risks.csv"),
            *(command(*words, *["--out", name] * ("--out" not in words)) for name, words in COMMANDS.items()),
        ]
    assert [run.err for run in runs if run.code] == []
    written = {path for path in folder.parents[1].rglob("*") if path.is_file()} - inputs
    return folder, written, renamed, sockets


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags |= {tag, *(name for name, _ in attributes)}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("kind", COMMANDS)
def test_names_and_values_stay_text_in_a_page_and_its_figures(reports, kind):
    page = Page(reports[0] / kind / "report.html")
    assert not [tag for tag in page.tags if "marquee" in tag]
    assert "<marquee" in page.text
    for figure in (reports[0] / kind).rglob("*.svg"):
        assert not [part for part in ElementTree.parse(figure).iter() if "marquee" in part.tag]


def test_no_cell_of_any_table_is_a_formula(reports):
    cells = set()
    for path in reports[1]:
        if path.suffix == ".csv":
            with path.open(encoding="utf-8-sig", newline="") as file:
                cells |= {cell for row in csv.reader(file) for cell in row}
    assert {"'" + NAMES["crp"], "'" + LEVELS["day"]} <= cells
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "@"))] == []
    # A formula would have no stored value.
    book = CalamineWorkbook.from_path(reports[0] / "comparison" / "tables.xlsx")
    sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    assert any(NAMES["crp"] in row for sheet in sheets for row in sheet.to_python())


def test_no_name_becomes_a_path(reports):
    folder, written, _, _ = reports
    outputs = {*COMMANDS, "m.gapfit", "m.gapfit.svg", "risks.csv", "filled.csv"}
    assert {path.relative_to(folder).parts[0] for path in written} == outputs
    assert [path for path in written if set("<>$=@\n") & set(str(path.relative_to(folder)))] == []


def test_every_file_is_written_whole_and_then_renamed(reports):
    _, written, renamed, _ = reports
    assert {path.resolve() for path in written if path.name != ".gapfit.lock"} <= renamed


def test_no_command_asks_for_a_socket(reports):
    assert reports[3] == []


def test_a_full_disk_leaves_the_earlier_file(here, monkeypatch):
    def fill_up(path, data):
        with path.open("wb") as file:
            file.write(data[:2])
        raise OSError(28, "No space left on device")

    writing.write_atomically("m.gapfit", b"earlier")
    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(gapfit.InputError, match="No space left"):
        gapfit.make_imputer("mean").fit(table(30)).save("m.gapfit")
    assert {path.name: path.read_bytes() for path in here.iterdir()} == {"m.gapfit": b"earlier"}


@pytest.mark.skipif(os.name == "nt", reason="The commands are quoted for a POSIX shell.")
@pytest.mark.parametrize(
    "name", ["$(touch ran); `touch ran`", 'it\'s "a",\nb', "--out", "a=b *", "g" * 600], ids=range(5)
)
def test_a_printed_command_passes_through_a_shell_and_goes_on(name, here):
    frame = table(200)
    frame[name] = frame.died
    frame[f"{name} 2"] = np.where(np.arange(200) % 8, frame.sbp.fillna(120) + np.arange(200) % 31, -999)
    frame.to_csv(DATA, index=False)
    stopped = command("fit", DATA, "--outcome", "died", "--strategy", "mean", "--learner", "logistic", "--out", "m")
    printed = stopped.err.rpartition("go on:\n\n")[2]
    echo = subprocess.run(["sh", "-c", f"printf '%s\\0' {printed}"], capture_output=True, text=True, check=True)
    assert echo.stdout.split("\0")[:-1] == shlex.split(printed)
    assert command(*shlex.split(printed)[1:]).code == 0
    assert sorted(path.name for path in here.iterdir()) == [DATA, "m"]
    model = gapfit.load("m")
    assert len(model.schema_.names) == 7
    assert [list(map(float, codes)) for codes in model.missing.values()] == [[-999]]


def test_it_runs_where_neither_the_install_nor_the_home_can_be_written(here):
    # A file in a folder's place stops even the superuser, whom permissions do not.
    install = shutil.copytree(Path(gapfit.__file__).parent, "site/gapfit", ignore=shutil.ignore_patterns("__pycache__"))
    for path in ["home", *(package.with_name("__pycache__") for package in Path(install).rglob("__init__.py"))]:
        Path(path).touch()
    before = set(Path("site").rglob("*"))
    table(100).to_csv("cohort.csv", index=False)
    own = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG", "MPL"))}
    script = (
        "import gapfit, pandas; table = pandas.read_csv('cohort.csv'); gapfit.profile(table).save('out');"
        "print(gapfit.__file__, gapfit.make_imputer('mean').fit_transform(table).isna().sum().sum())"
    )
    places = {"HOME": str(here / "home"), "PYTHONPATH": str(here / "site")}
    done = subprocess.run([sys.executable, "-c", script], env=own | places, capture_output=True, text=True, check=False)
    assert done.stdout.split() == [str(here / "site" / "gapfit" / "__init__.py"), "0"], done.stderr
    assert Path("out/report.html").exists()
    assert set(Path("site").rglob("*")) == before
