"""Compare, save and study the methods of own_methods.py. It writes into the working folder."""

from pathlib import Path

from own_methods import Points, UsualValue

import gapfit
from gapfit.data.bundled import HEART

heart = gapfit.read_table(HEART).drop(columns=["id", "dataset"])
options = {"event": [1, 2, 3, 4], "missing": {"chol": [0], "trestbps": [0]}}

# By name, they take modifiers like any other method.
candidates = {"strategies": ["mean", "usual", "usual+indicator"], "learners": ["logistic", "points"]}
result = gapfit.compare(heart, "num", **candidates, repeats=1, jobs=2, **options)
print(result.ranking[["strategy", "learner", "scaled_brier", "auroc"]])

# As objects, they take settings. Their file opens wherever own_methods has been imported.
model = gapfit.RiskModel(UsualValue(share=0.5), Points(), **options).fit(heart.drop(columns="num"), heart["num"])
model.save("points.gapfit")
print(gapfit.load("points.gapfit").assess(heart[:3]))

study = gapfit.run(Path(__file__).with_name("own_study.toml"), jobs=2)
print(study.records.groupby(["strategy", "settings"])["auroc"].mean())
