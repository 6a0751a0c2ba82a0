"""The manual's commands and snippets run, its names exist, and its links lead somewhere.

A block runs as printed, on one worker and without drawing, and a comparison takes one repeat unless it names more.
What would take minutes is rehearsed, up to the start of its work. R's blocks run only where R and its mice are
installed. Anything else fails unless it is in NOT_RUN.
"""

import argparse
import io
import os
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pandas as pd
import pytest
import reference_pages
from commands import gapfit
from manual_pages import PAGES, ROOT, anchors, blocks, links, prose, shell_lines, spans, write_tables

from gapfit.study.files import RECIPES, read_study

TUTORIAL = ROOT / "docs" / "tutorial.md"
REHEARSED = re.compile(rf"gapfit demo|gapfit run ({'|'.join(RECIPES)})\b(?!.*--show)|--scheduler|scheduler=")
"""These read and audit their data and plan every task, and then stop. Other tests run demos, recipes and clusters."""
NOT_RUN = {
    r"pip install|\.ci/installs": "Installing needs the network and minutes; .ci/installs does it.",
    r"\.ci/run": "It runs this test.",
    r"python examples/": "tests/test_examples.py runs it.",
    r"dask (scheduler|worker)": "They serve until stopped; tests/study/test_interruptions.py starts both.",
}


class Rehearsed(BaseException):
    """The work was about to start."""


def stop(*_, **__):
    raise Rehearsed


def each_page(pages=PAGES):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(autouse=True)
def quickly(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT), *sys.path])
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setattr("gapfit.report.page.svg_of", lambda figure: b"")


def rehearse(work):
    """Go as far as the first task. Stand-ins for Dask make sure that no address is ever dialled."""
    cluster = SimpleNamespace(scale=lambda jobs: None, scheduler_address="nowhere")
    dask = {"distributed": None, "dask_jobqueue": SimpleNamespace(SLURMCluster=lambda **_: nullcontext(cluster))}
    with pytest.MonkeyPatch.context() as patches:
        for name, module in dask.items():
            patches.setitem(sys.modules, name, module)
        patches.setattr("gapfit.study.store.Store.get", stop)
        with pytest.raises(Rehearsed):
            work()


def run_gapfit(line):
    done = gapfit(line + " --repeats 1" * (line.startswith("gapfit compare") and "--repeats" not in line))
    assert done.code == 0, f"{line}\n{done.err}"
    return done.out


def rehearse_script(script, arguments):
    """It imports what it needs, and accepts these arguments. One that parses none is only imported."""
    source, parse = script.read_text(encoding="utf-8"), argparse.ArgumentParser.parse_args
    assert '__name__ == "__main__"' in source, f"{script} is no script"
    with (
        patch.dict(os.environ),
        patch.object(sys, "argv", [script.name, *arguments]),
        patch.object(argparse.ArgumentParser, "parse_args", lambda *given: stop(parse(*given))),
        pytest.raises(Rehearsed) if "parse_args" in source else nullcontext(),
    ):
        runpy.run_path(str(script), run_name="__main__" if "parse_args" in source else None)


def rehearse_benchmark(arguments):
    """The script accepts its arguments, or the operations and tables that are named exist."""
    from benchmarks.__main__ import SCRIPTS, parse, select

    if arguments and arguments[0] in SCRIPTS:
        rehearse_script(ROOT / f"{SCRIPTS[arguments[0]].replace('.', '/')}.py", arguments[1:])
    elif arguments != ["--help"]:
        options = parse(arguments)
        select(options.names, options.tables.split(","))


def run_line(line):
    if any(re.match(pattern, line) for pattern in NOT_RUN):
        return None
    if line.startswith("gapfit "):
        return rehearse(lambda: run_gapfit(line)) if REHEARSED.search(line) else run_gapfit(line)
    match shlex.split(line):
        case ["python", "-m", "benchmarks", *arguments]:
            return rehearse_benchmark(arguments)
        case ["python", script, *arguments]:
            return rehearse_script(ROOT / script, arguments)
    assert line.startswith("make "), f"Nothing runs `{line}`. Teach this test to, or list it in NOT_RUN with a reason."
    return subprocess.run([*line.split(), "--dry-run"], cwd=ROOT, check=True, capture_output=True).stdout


@cache
def has_r():
    return (
        shutil.which("Rscript")
        and not subprocess.run(["Rscript", "-e", "library(mice)"], capture_output=True).returncode
    )


def run(page):
    """Run a page's blocks in the working folder; return what each command printed, by the command's name."""
    names, printed = {}, {}
    for language, text in blocks(page):
        if language == "sh":
            printed |= {line.removeprefix("gapfit ").split()[0]: run_line(line) for line in shell_lines(text)}
        elif language == "toml":
            Path("study.toml").write_text(text)
            read_study("study.toml")
        elif language == "python" and REHEARSED.search(text):
            rehearse(lambda text=text: exec(text, names))
        elif language == "python":
            exec(text, names)
        elif language == "r":
            if has_r():
                subprocess.run(["Rscript", "-"], input=text, text=True, check=True)
        else:
            pytest.fail(f"Nothing runs a block of {language!r}. Fence it as sh, python, toml or r.")
    return printed


@each_page([page for page in PAGES if page != TUTORIAL and blocks(page)])
def test_snippets_run(page, here):
    write_tables(page)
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


def options_of(*commands):
    return {"--help", "--version"} | {name for command in commands for each in command.params for name in each.opts}


@each_page()
def test_code_within_sentences_names_real_commands_options_functions_and_files(page):
    commands = reference_pages.COMMANDS
    scripts = "".join(script.read_text() for script in ROOT.glob("benchmarks/**/*.py"))
    for span in spans(page):
        words, options = span.split(), set(re.findall(r"(?<!\S)--?[a-z][a-z-]*", span))
        if re.match(r"(python|make|pip|dask) ", span):
            run_line(span)
        elif re.match(r"gapfit [a-z]", span):
            assert options <= options_of(commands[words[1]]), span
        elif span.startswith("-") or words[0] in commands:
            assert all(f'"{option}"' in scripts for option in options - options_of(*commands.values())), span
        elif name := re.match(r"gapfit\.[\w.]+\w", span):
            pkgutil.resolve_name(name[0])
        elif re.fullmatch(r"[\w/]+\.(py|R)|(tests|benchmarks|examples|docs|\.ci)/[\w./-]*", span):
            assert any((ROOT / folder / span).exists() for folder in ("", "src/gapfit", "benchmarks", "examples")), span


def test_every_excuse_is_still_needed():
    lines = [
        line for page in PAGES for language, text in blocks(page) if language == "sh" for line in shell_lines(text)
    ]
    assert [pattern for pattern in NOT_RUN if not any(re.match(pattern, line) for line in lines)] == []


def test_the_references_are_those_of_the_code():
    for name, text in reference_pages.pages().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "Run python tests/reference_pages.py"


@each_page()
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page_and_the_source_to_none_that_is_gone():
    assert set(PAGES) - {target for target, _ in links(ROOT / "README.md")} == {ROOT / "README.md"}
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("src/**/*.py"))
    assert {ROOT / name for name in re.findall(r"docs/[\w-]+\.md", source)} <= set(PAGES)


def test_the_changelog_and_the_citation_describe_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    changelog = prose(ROOT / "CHANGELOG.md")
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")
    assert f"\n## {version}\n" in changelog
    assert [name for name in [*reference_pages.COMMANDS, *RECIPES] if f"`{name}`" not in changelog] == []
