"""What a user would write on stock libraries in place of each command: python commands.py NAME [ARGUMENT ...].

Each function stands for a script, and imports only what that script would. The files are in the working folder.
"""

import sys
import warnings


def read(name):
    """Predictors as numbers and dummies with gaps, and any outcome."""
    import pandas as pd

    frame = pd.read_csv(name)
    y = frame.pop("died").to_numpy() if "died" in frame else None
    parts = [
        cells if cells.dtype.kind in "fib" else pd.get_dummies(cells, name, dtype=float).mask(cells.isna())
        for name, cells in frame.items()
    ]
    return pd.concat([part if part.ndim == 1 else part.iloc[:, 1:] for part in parts], axis=1).astype(float), y


def imputers(strategy, sweeps=5):
    from sklearn.experimental import enable_iterative_imputer  # noqa: F401
    from sklearn.impute import IterativeImputer, SimpleImputer

    if strategy == "mice":
        return [IterativeImputer(sample_posterior=True, max_iter=sweeps, random_state=draw) for draw in range(5)]
    if strategy == "missforest":
        from sklearn.ensemble import RandomForestRegressor

        return [IterativeImputer(RandomForestRegressor(100, min_samples_leaf=5, max_features="sqrt"), max_iter=3)]
    return [SimpleImputer(add_indicator=strategy == "mean+indicator")]


def learner(name):
    """With fixed settings: the baseline is spared the tuning and calibration."""
    if name == "xgboost":
        from xgboost import XGBClassifier

        return XGBClassifier(max_depth=3, learning_rate=0.08, subsample=0.5, max_bin=64, reg_lambda=10, n_jobs=1)
    if name == "forest":
        from sklearn.ensemble import RandomForestClassifier

        return RandomForestClassifier(300, min_samples_leaf=5, random_state=0)
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), LogisticRegression())


def chart(name, *points):
    from matplotlib.figure import Figure

    figure = Figure()
    figure.subplots().plot(*points, "o")
    figure.savefig(name)


def usage():
    import typer

    def command(data: str, seed: int = 0):
        """Nothing."""

    app = typer.Typer(rich_markup_mode=None)
    app.command()(command)
    app(["--help"])


def profile():
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    frame, (X, y) = pd.read_csv("cohort.csv"), read("cohort.csv")
    missing = frame.isna().mean().rename("share")
    strengths = X.fillna(X.median()).apply(lambda cells: roc_auc_score(y, cells))
    tables = frame.groupby("died").describe(include="all").T, frame.isna().corr(), strengths.to_frame()
    pd.concat([*tables]).to_html("report.html")
    chart("missing.png", missing)


def ampute():
    import numpy as np
    import pandas as pd

    frame = pd.read_csv("cohort.csv")
    numbers = frame.select_dtypes(float)
    frame[numbers.columns] = numbers.mask(np.random.default_rng(0).random(numbers.shape) < 0.3)
    frame.to_csv("answer.csv", index=False)


def impute():
    """Categories are left as dummies."""
    import pandas as pd

    X, _ = read("cohort.csv")
    draws = [each.set_output(transform="pandas").fit_transform(X) for each in imputers("mice")]
    pd.concat(draws).to_csv("answer.csv", index=False)


def effects(*terms):
    import numpy as np
    import pandas as pd
    import statsmodels.api as sm

    X, y = read("cohort.csv")
    draws = [each.set_output(transform="pandas").fit_transform(X.assign(died=y)) for each in imputers("mice", 20)]
    fits = [sm.Logit(y, sm.add_constant(draw[list(terms)])).fit(disp=0) for draw in draws]
    estimates, errors = pd.DataFrame([fit.params for fit in fits]), pd.DataFrame([fit.bse for fit in fits])
    table = pd.DataFrame({"estimate": estimates.mean(), "se": np.sqrt((errors**2).mean() + 1.2 * estimates.var())})
    chart("effects.png", table["estimate"])
    table[1:].to_csv("answer.csv")


def fit(strategy="mice", name="logistic"):
    import joblib
    from sklearn.pipeline import make_pipeline

    X, y = read("cohort.csv")
    joblib.dump([make_pipeline(each, learner(name)).fit(X, y) for each in imputers(strategy)], "model.joblib")


def risks(X):
    import joblib

    models = joblib.load("model.joblib")
    X = X.reindex(columns=models[0].feature_names_in_)
    return sum(model.predict_proba(X)[:, 1] for model in models) / len(models)


def predict(name):
    import pandas as pd

    pd.Series(risks(read(name)[0]), name="risk").to_csv("answer.csv", index=False)


def intervals(y, risk, resamples):
    import numpy as np
    import pandas as pd
    from scipy.special import logit
    from sklearn.calibration import calibration_curve
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score

    def scores(rows):
        line = LogisticRegression(C=np.inf).fit(logit(risk[rows].clip(1e-8, 1 - 1e-8))[:, None], y[rows])
        return roc_auc_score(y[rows], risk[rows]), np.square(risk - y)[rows].mean(), line.coef_[0, 0]

    resampled = [scores(rows) for rows in np.random.default_rng(0).integers(len(y), size=(resamples, len(y)))]
    found = np.c_[scores(np.arange(len(y))), np.quantile(resampled, [0.025, 0.975], axis=0).T]
    table = pd.DataFrame(found, pd.Index(["auroc", "brier", "slope"], name="metric"), ["estimate", "low", "high"])
    table.to_csv("answer.csv")
    chart("calibration.png", *calibration_curve(y, risk, n_bins=10, strategy="quantile"))


def validate():
    X, y = read("new.csv")
    intervals(y, risks(X), 1000)


def held_out(X, y, train, test, strategies, names):
    """Each candidate's risks. Every learner shares an imputation."""
    import numpy as np
    import pandas as pd

    warnings.simplefilter("ignore")
    found = {"row": test, "died": y[test]}
    for strategy in strategies.split(","):
        tables = [(each.fit_transform(X[train]), y[train], each.transform(X[test])) for each in imputers(strategy)]
        if strategy == "mean+bagged":
            samples = np.random.default_rng(0).integers(len(train), size=(5, len(train)))
            tables = [(tables[0][0][rows], y[train][rows], tables[0][2]) for rows in samples]
        for name in names.split(","):
            each = [learner(name).fit(seen, labels).predict_proba(new)[:, 1] for seen, labels, new in tables]
            found[f"{strategy} {name}"] = np.mean(each, axis=0)
    return pd.DataFrame(found)


def compare(strategies, names, repeats="1", jobs="1"):
    import pandas as pd
    from joblib import Parallel, delayed
    from sklearn.model_selection import RepeatedStratifiedKFold

    X, y = read("cohort.csv")
    splits = RepeatedStratifiedKFold(n_repeats=int(repeats), random_state=0).split(X, y)
    parts = Parallel(int(jobs))(delayed(held_out)(X.to_numpy(), y, *split, strategies, names) for split in splits)
    pd.concat(parts).to_csv("predictions.csv", index=False)
    fit(*report().split())


def report():
    """Returns the best candidate."""
    import pandas as pd

    risks = pd.read_csv("predictions.csv").drop(columns="row")
    y = risks.pop("died")
    brier = risks.sub(y, axis=0).pow(2).mean().sort_values()
    brier.to_frame().to_html("report.html")
    intervals(y.to_numpy(), risks[brier.index[0]].to_numpy(), 500)
    return brier.index[0]


def run(strategies, names):
    """Five splits, with 30% of the measurements hidden."""
    import numpy as np
    import pandas as pd
    from scipy.stats import friedmanchisquare
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import StratifiedShuffleSplit

    (X, y), rng, records = read("cohort.csv"), np.random.default_rng(0), []
    for split in StratifiedShuffleSplit(5, test_size=0.25, random_state=0).split(X, y):
        hidden = X.mask((rng.random(X.shape) < 0.3) & (X.nunique() > 2).to_numpy()).to_numpy()
        risks = held_out(hidden, y, *split, strategies, names).drop(columns=["row", "died"])
        records.append({name: roc_auc_score(y[split[1]], risk) for name, risk in risks.items()})
    scores = pd.DataFrame(records)
    scores.describe().assign(p=friedmanchisquare(*scores.T.to_numpy()).pvalue).to_html("report.html")
    chart("auroc.png", scores)
    scores.melt(value_name="auroc").to_csv("answer.csv")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[1]](*sys.argv[2:])
