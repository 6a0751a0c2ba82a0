"""Each command, from start to exit on one core, beside the script in stock/commands.py that a user would write.

The scripts do less: they check nothing, tune nothing, and draw one figure.
"""

from functools import cache
from types import SimpleNamespace

import numpy as np

from benchmarks.contest import Contest, Score
from benchmarks.imputers import draw_score
from benchmarks.sides import Command, new_folder
from benchmarks.tables import LARGE, SMALL, generate

STRATEGIES, LEARNERS = "mean,mice", "logistic,forest,xgboost"
STUDY = f"""format_version = 1
name = "study"
splits = {{ method = "holdout", test_share = 0.25, repeats = 5 }}
cohorts = [{{ name = "cohort", data = "cohort.csv", outcome = "died", keep_all = true }}]

[arms.main]
mechanisms = ["mcar"]
rates = [0.3]
strategies = {STRATEGIES.split(",")}
learners = {LEARNERS.split(",")}
"""
COHORT = "cohort.csv --outcome died --keep-all"


@cache
def files(table):
    cohort, folder = generate(table), new_folder()
    cohort.given.assign(died=cohort.died.astype(int)).to_csv(folder / "cohort.csv", index=False)
    cohort.new.given.assign(died=cohort.new.died.astype(int)).to_csv(folder / "new.csv", index=False)
    cohort.new.given.loc[[cohort.new.given.isna().sum(axis=1).gt(0).idxmax()]].to_csv(folder / "one.csv", index=False)
    (folder / "study.toml").write_text(STUDY)
    return SimpleNamespace(folder=folder, cohort=cohort)


def own(words, answer=None, after=None):
    return Command(f"-m gapfit {words}", answer, after)


def stock(words, answer="answer.csv", after=None):
    return Command(f"{{stock}}/commands.py {words}", answer, after)


def contest(name, ours, theirs, score, cases=(SMALL[0], LARGE[1])):
    return Contest(name, files, ours, {"a script on stock libraries": theirs}, score, cases)


def draws_of_numbers(data, answer):
    given = data.cohort.given.select_dtypes("number")
    drawn = answer[answer[".imp"] > 0] if ".imp" in answer else answer
    return draw_score(SimpleNamespace(given=given, full=data.cohort.full), drawn)


def recovered(data, answer):
    """A risk that is withheld counts as the mean."""
    truth = data.cohort.new.risk
    return 1 - np.square(answer["risk"].fillna(answer["risk"].mean()) - truth).mean() / truth.var()


def auroc(data, performance):
    """Before gapfit's correction for having picked the winner, which the scripts do not make."""
    row = performance.set_index("metric").loc["auroc"]
    return row.get("uncorrected", row["estimate"])


AUROC = Score("AUROC", auroc, 0.05)
MEAN_AUROC = Score("mean AUROC", lambda data, records: records["auroc"].mean(), 0.05)
NONE = Score("", lambda data, answer: np.nan)
FIT = own(f"fit {COHORT} --strategy mice --learner logistic --out model.gapfit"), stock("fit", None)
COMPARE = (
    own(
        f"compare {COHORT} --strategies {STRATEGIES} --learners {LEARNERS} --repeats 1 --jobs 1 --out compared",
        "compared/tables/performance.csv",
    ),
    stock(f"compare {STRATEGIES} {LEARNERS}"),
)

CONTESTS = [
    contest("--help", own("--help"), stock("usage", None), NONE, SMALL[:1]),
    contest("profile", own(f"profile {COHORT} --out profiled"), stock("profile", None), NONE, (SMALL[1], LARGE[1])),
    contest(
        "ampute",
        own("ampute cohort.csv --mechanism mcar --rate 0.3 --out amputed.csv", "amputed.csv"),
        stock("ampute"),
        Score("missing", lambda data, table: table["x0"].isna().mean(), 0.1, exact=True),
    ),
    contest(
        "impute",
        own("impute cohort.csv --method mice -m 5 --sweeps 5 --ignore died --out drawn.csv", "drawn.csv"),
        stock("impute"),
        Score("draws", draws_of_numbers),
    ),
    contest(
        "effects",
        own(f"effects {COHORT} --terms x0,x1,x2,x3 -m 5 --out effects", "effects/tables/effects.csv"),
        stock("effects x0 x1 x2 x3"),
        Score("first estimate", lambda data, table: table["estimate"].iloc[0], 0.05, exact=True),
    ),
    contest("fit", *FIT, NONE),
    contest(
        "predict",
        own("predict model.gapfit new.csv --out risks.csv", "risks.csv", FIT[0]),
        stock("predict new.csv", after=FIT[1]),
        Score("true risk", recovered),
    ),
    contest(
        "predict, one patient",
        own("predict model.gapfit one.csv", None, FIT[0]),
        stock("predict one.csv", None, FIT[1]),
        NONE,
        SMALL[:1],
    ),
    contest(
        "validate",
        own("validate model.gapfit new.csv --out validated", "validated/tables/performance.csv", FIT[0]),
        stock("validate", after=FIT[1]),
        AUROC,
        SMALL[:1],
    ),
    contest("compare", *COMPARE, AUROC, SMALL[:1]),
    contest(
        "report",
        own("report compared", "compared/tables/performance.csv", COMPARE[0]),
        stock("report", after=COMPARE[1]),
        AUROC,
        SMALL[:1],
    ),
    contest(
        "run",
        own("run study.toml --jobs 1 --out studied", "studied/records.csv"),
        stock(f"run {STRATEGIES} {LEARNERS}"),
        MEAN_AUROC,
        SMALL[:1],
    ),
]
