import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gapfit

SCRIPT = """
import joblib, numpy as np
from concurrent.futures import ThreadPoolExecutor
from gapfit.kernels.scoring import survey

def compilations(meeting):
    import pathlib, time, uuid
    from gapfit.kernels.scoring import survey
    pathlib.Path(meeting, uuid.uuid4().hex).touch()
    while meeting == "workers" and len(list(pathlib.Path(meeting).iterdir())) < 2:
        time.sleep(0.01)
    assert set(ThreadPoolExecutor(2).map(survey, [np.array([0.5, 2.0])] * 2)) == {(0, 1, True)}
    return sum(survey.stats.cache_misses.values())

print(sum(joblib.Parallel(2)(joblib.delayed(compilations)("workers") for _ in range(2))), compilations("."))
"""


@pytest.mark.parametrize("writable", [True, False])
def test_a_kernel_is_compiled_and_announced_once_among_threads_and_workers(here, writable):
    source, install = Path(gapfit.__file__).parent, Path("site/gapfit")
    shutil.copytree(source / "kernels", install / "kernels", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source / "__init__.py", install)
    # A file in a folder's place stops even the superuser, whom permissions do not.
    (install / "kernels/__pycache__").touch()
    Path("home").mkdir() if writable else Path("home").touch()
    for folder in ("workers", "scratch"):
        Path(folder).mkdir()
    own = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA", "XDG", "GAPFIT"))}
    own |= {"HOME": str(here / "home"), "PYTHONPATH": str(here / "site"), "TMPDIR": str(here / "scratch")}
    done = subprocess.run([sys.executable, "-c", SCRIPT], env=own, capture_output=True, text=True, timeout=300)
    assert done.stdout.split() == ["1", "0"], done.stderr
    assert done.stderr.count("Compiling") == 1
    assert ("Later runs" if writable else "NUMBA_CACHE_DIR") in done.stderr
    assert not list(Path("scratch").glob("gapfit-*"))
