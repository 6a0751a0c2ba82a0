"""What a command imports decides how soon it answers."""

import subprocess
import sys
from pathlib import Path

from commands import gapfit

STORED = Path(__file__).parents[1] / "formats" / "1"
SCRIPT = """
import sys
from gapfit.cli import main
for line in sys.argv[1:]:
    try:
        main(line.split("|"))
    except SystemExit as stop:
        assert not stop.code
    print("Imported:", *sys.modules)
"""


def imported(*commands):
    """The modules in one new process, after each command."""
    lines = ["|".join(map(str, words)) for words in commands]
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, *lines], text=True).splitlines()
    return [set(line.split()) for line in printed if line.startswith("Imported:")]


def test_help_imports_no_heavy_library():
    listed = gapfit("--help").out.split("Commands:")[1].strip().splitlines()
    *_, modules = imported(["--help"], *([line.split()[0], "--help"] for line in listed))
    assert len(listed) > 10
    assert not modules & {"numpy", "pandas", "pyarrow", "scipy", "sklearn", "numba", "rich", "gapfit.api"}


def test_a_prediction_imports_only_what_its_model_is_made_of():
    models = ["mice-logistic", "mice-forest-forest", "methods/pso-stack-stack", "pmm-xgboost"]
    commands = [["predict", STORED / f"{name}.gapfit", STORED / "cohort.csv"] for name in models]
    # Here first, so that the other process has nothing to compile.
    assert [gapfit(*words).code for words in commands] == [0] * len(models)
    needless = {"skops", "matplotlib", "jinja2", "statsmodels", "filelock", "numba.np.arraymath"}
    needless |= {f"sklearn.{part}" for part in ("ensemble", "linear_model", "neighbors", "svm", "tree")}
    needless |= {f"gapfit.{part}" for part in ("audit", "study", "analysis", "report", "inference")}
    *_, before, after = imported(*commands)
    assert after & needless == set()
    # XGBoost brings these with it.
    assert before & {"xgboost", "sklearn.model_selection", "rich"} == set()


def test_amputing_needs_no_kernel(tmp_path):
    words = ["--mechanism", "mcar", "--rate", 0.3, "--out", tmp_path / "gaps.csv"]
    (modules,) = imported(["ampute", STORED / "cohort.csv", *words])
    assert not modules & {"numba", "scipy.special", "sklearn"}
