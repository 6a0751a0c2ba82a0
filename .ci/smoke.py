"""Every command and file format once, on a small table, with nothing installed but gapfit and what it declares."""

import contextlib
import io
import shlex
import tempfile
import warnings

import statsmodels.formula.api as smf

import gapfit
from gapfit.cli import main
from gapfit.data.bundled import HEART, PBC

COHORT = "--outcome num --event 1,2,3,4 --id id --drop dataset --missing chol=0 --missing trestbps=0 --keep-all"
COMMANDS = [
    "compare --help",
    "ampute heart.csv --mechanism mar --rate 0.1 --columns thalch --driver age --out gaps.xlsx",
    "impute gaps.xlsx --method mean --out filled.parquet",
    "impute filled.parquet --method mean --out filled.sav",
    "impute filled.sav --method mean --out filled.dta",
    "impute filled.dta --method mean --out filled.csv.gz",
    f"profile heart.csv {COHORT}",
    f"compare heart.csv {COHORT} --strategies mean,mice --learners logistic,xgboost --repeats 1 --jobs 2 --out best",
    "predict best/model.gapfit filled.csv.gz --explain --out risks.csv",
    "validate best/model.gapfit heart.csv",
    f"effects heart.csv {COHORT} -m 3",
    "fit pbc.csv --time time --outcome status --event 2 --horizon 1825 --id id --strategy pmm --learner cox --out cox",
    "run factorial --show",
]

# A library's notice that a call will be withdrawn would reach our users, and should reach us first.
warnings.simplefilter("error", FutureWarning)
with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
    gapfit.read_table(HEART)[::4].to_csv("heart.csv", index=False)
    gapfit.read_table(PBC).to_csv("pbc.csv", index=False)
    for command in COMMANDS:
        printed = io.StringIO()
        try:
            with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
                main(shlex.split(command))
        except SystemExit as stop:
            if stop.code:
                raise SystemExit(f"gapfit {command}\n{printed.getvalue()}") from None
    assert gapfit.read_table("risks.csv")["risk"].between(0, 1).mean() > 0.95
    draws = gapfit.make_imputer("mice", m=3, random_state=0).fit_draws(gapfit.read_table(PBC)[["age", "chol"]])
    assert gapfit.pool([smf.ols("age ~ chol", draw).fit() for draw in draws])["se"].gt(0).all()
print(f"{len(COMMANDS)} commands ran, from {gapfit.__file__}")
