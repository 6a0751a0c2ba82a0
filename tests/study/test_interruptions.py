"""Nothing is lost, mixed or overwritten, however a run ends and wherever its tasks run."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cohorts import table
from commands import gapfit, start

from gapfit.report.simulation import simulation_drawings as drawings

STUDY = """
[splits]
method = "holdout"
repeats = 6

[[cohorts]]
name = "ward"
data = "cohort.csv"
outcome = "died"

[arms.main]
mechanisms = ["mcar", "mar"]
rates = [0.2, 0.4]
strategies = ["mean", "mice"]
learners = ["xgboost", "forest"]
"""
TASKS = 24


def write_study(folder):
    table(200, gaps=0).to_csv(folder / "cohort.csv", index=False)
    (folder / "design.toml").write_text(STUDY)
    return folder / "design.toml"


@pytest.fixture(scope="module", autouse=True)
def one_figure():
    """Drawing them all would take longer than the study."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "gapfit.report.simulation.simulation_drawings", lambda found: {"paired": drawings(found)["paired"]}
        )
        yield


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    assert gapfit("run", write_study(folder), "--jobs", 1, "--out", folder / "out").code == 0
    return (folder / "out" / "records.csv").read_text()


@pytest.fixture
def command(here):
    return "run", write_study(here), "--out", "out"


def finished():
    return {path.name: path.stat().st_mtime_ns for path in Path("out/predictions").glob("*.npz")}


def wait_for_tasks(process, count):
    deadline = time.monotonic() + 200
    while len(finished()) < count:
        assert process.poll() is None, process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_an_interrupted_run_resumes_to_the_same_records(how, command, undisturbed):
    process = start(*command, "--jobs", 2, start_new_session=True)
    wait_for_tasks(process, 2)
    if how == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    # The pipes close only once every worker has gone too.
    _, notes = process.communicate(timeout=60)
    kept = finished()
    assert process.returncode != 0
    assert "Traceback" not in notes
    assert len(kept) < TASKS
    assert gapfit("report", "out").code == 2
    assert gapfit(*command, "--jobs", 1).code == 0
    assert kept.items() <= finished().items()
    assert Path("out/records.csv").read_text() == undisturbed


def test_a_full_disk_and_a_damaged_file_cost_only_their_own_tasks(command, undisturbed, monkeypatch):
    write = Path.write_bytes

    def fill_up(path, data):
        if len(finished()) >= 5:
            write(path, data[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        stopped = gapfit(*command, "--jobs", 1)
    assert (stopped.code, len(finished())) == (2, 5)
    assert "No space left" in stopped.err
    victim = Path("out/predictions", min(finished()))
    victim.write_bytes(victim.read_bytes()[:-30])
    assert f"Reusing 4 of {TASKS}" in gapfit(*command, "--jobs", 1).err
    assert Path("out/records.csv").read_text() == undisturbed


def test_a_failure_of_the_machine_is_tried_again(command, undisturbed, monkeypatch):
    def run_out(*_):
        raise MemoryError("out of memory")

    with monkeypatch.context() as patch:
        patch.setattr("gapfit.learn.XGBoost.tune", run_out)
        assert "Failed: mice with xgboost. MemoryError" in gapfit(*command, "--jobs", 1, "--repeats", 3).err
    assert ",failed," in Path("out/records.csv").read_text()
    assert "out of memory" in Path("out/report.html").read_text()
    gapfit(*command, "--jobs", 1)
    assert Path("out/records.csv").read_text() == undisturbed


def test_an_unfinished_extension_leaves_the_finished_study_readable(command):
    gapfit(*command, "--jobs", 1, "--repeats", 1)
    records = Path("out/records.csv").read_text()
    process = start(*command, "--jobs", 1, "--repeats", 500)
    wait_for_tasks(process, 6)
    process.kill()
    process.communicate()
    assert gapfit("report", "out").code == 0
    assert Path("out/records.csv").read_text() == records


def test_more_repeats_reuse_the_finished_ones(command, undisturbed):
    gapfit(*command, "--jobs", 1, "--repeats", 2)
    first = finished()
    gapfit(*command, "--jobs", 1)
    assert len(first) == 8
    assert first.items() < finished().items()
    assert "6 repeats" in gapfit(*command, "--repeats", 2).err
    assert Path("out/records.csv").read_text() == undisturbed


@pytest.mark.parametrize(
    ("path", "old", "new", "message"),
    [("design.toml", "0.4]", "0.5]", "another study"), ("cohort.csv", "general", "acute", "other data")],
)
def test_a_folder_takes_no_other_study_and_no_other_data(path, old, new, message, command):
    gapfit(*command, "--jobs", 1, "--repeats", 1)
    before = {file: file.read_bytes() for file in Path("out").rglob("*.*")}
    Path(path).write_text(Path(path).read_text().replace(old, new, 1))
    refused = gapfit(*command, "--repeats", 1)
    assert refused.code == 2
    assert message in refused.err
    assert {file: file.read_bytes() for file in Path("out").rglob("*.*")} == before


def test_a_folder_in_use_is_refused(command):
    process = start(*command, "--jobs", 1, "--repeats", 500)
    try:
        wait_for_tasks(process, 1)
        refused = gapfit(*command)
    finally:
        process.kill()
        process.communicate()
    assert refused.code == 2
    assert "in use" in refused.err


def test_the_report_is_made_again_from_the_folder_alone(command):
    gapfit(*command, "--jobs", 1, "--repeats", 3)
    page = Path("out/report.html").read_bytes()
    for name in ("cohort.csv", "design.toml", "out/report.html"):
        Path(name).unlink()
    assert gapfit("report", "out").code == 0
    assert Path("out/report.html").read_bytes() == page


def test_a_cluster_that_loses_a_worker_gives_the_local_records(command, undisturbed, tmp_path_factory):
    from distributed import Client

    elsewhere = tmp_path_factory.mktemp("cluster")
    common = [
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
        "--scheduler-file",
        "s.json",
    ]

    def dask(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *common], cwd=elsewhere, stderr=subprocess.DEVNULL
        )

    processes = [dask("scheduler", "--port", "0"), *(dask("worker", "--no-nanny", "--nthreads", "2") for _ in range(2))]
    try:
        with Client(scheduler_file=str(elsewhere / "s.json"), timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            processes.append(start(*command, "--scheduler", client.scheduler.address))
            wait_for_tasks(processes[-1], 2)
            processes[1].kill()
            assert len(finished()) < TASKS
            _, notes = processes[-1].communicate(timeout=200)
        assert processes[-1].returncode == 0, notes
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert Path("out/records.csv").read_text() == undisturbed


def test_what_a_worker_remembers_is_freed_while_its_libraries_still_stand():
    script = """
import sys
from gapfit.study.memo import OF_CELL
class Booster:
    def __del__(self, sys=sys):
        print(sys.is_finalizing())
OF_CELL.once("fitted", Booster)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
