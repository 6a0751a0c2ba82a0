"""The error that each kind of censoring weight leaves in a score, against the same patients with full follow-up."""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from gapfit import metrics
from gapfit.data.outcome import EVENT, Timed
from gapfit.data.schema import Layout
from gapfit.model.prognosis import allow_for_censoring

SCENARIOS = (
    "at random",
    "low risks sooner",
    "high risks sooner",
    "low risks sooner, risk U-shaped",
    "low risks sooner, and the study closes",
    "the study closes, entry year unrelated to risk",
    "the study closes, risk falls with entry year",
)


def draw(scenario: str, rows: int, rng: np.random.Generator) -> tuple[np.ndarray, Timed, Timed, np.ndarray]:
    """Ten predictors, of which the last is the year of entry; the outcome as seen and in full; a model's risks."""
    x = np.column_stack([rng.normal(size=(rows, 9)), year := rng.random(rows)])
    score = x[:, :3] @ [0.7, 0.57, 0.42]
    if "U-shaped" in scenario:
        score = 0.5 * (x[:, 0] ** 2 - 1) + 0.7 * x[:, 1]
    score = score - 1.5 * (year - 0.5) * ("falls" in scenario)
    time = rng.exponential(1 / (0.17 * np.exp(score)))
    lost = rng.exponential(1 / (0.7 * np.exp({"low": -0.8, "high": 0.6}.get(scenario.split()[0], 0) * score)))
    if "closes" in scenario:
        lost = np.minimum(2 * lost, 2.1 - 1.5 * year) if "sooner" in scenario else 2 * (1 - year)
    seen = Timed(np.minimum(time, lost), (time <= lost).astype(np.int64), 1.0)
    risk = -np.expm1(-0.17 * np.exp(0.9 * score + 0.3 * x[:, 4]))
    return x, seen, Timed(time, np.full(rows, EVENT), 1.0), risk


def figures(outcome: Timed, risk: np.ndarray) -> pd.Series:
    found = {each.__name__: each(outcome, risk) for each in (metrics.scaled_brier, metrics.auroc)}
    return 100 * pd.Series({"risk": metrics.oe_ratio(outcome, np.ones(len(risk))), **found})


def errors(scenario: str, rows: int, rng: np.random.Generator) -> pd.Series:
    x, seen, full, risk = draw(scenario, rows, rng)
    early = replace(seen, cause=np.where(seen.time > seen.horizon, EVENT, seen.cause))
    weighted = {
        "kaplan-meier": seen,
        "cox": replace(seen, weights=metrics.cox_weights(early, x, ridge=10, events_first=True)),
        "auto": allow_for_censoring(seen, x, Layout.of_numbers(x.min(axis=0), x.max(axis=0)), np.arange(rows)),
    }
    truth = figures(full, risk)
    return pd.concat({name: figures(each, risk) - truth for name, each in weighted.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[400, 4000])
    parser.add_argument("--repeats", type=int, default=40)
    options = parser.parse_args()
    for rows in options.rows:
        rng, table = np.random.default_rng(0), {}
        for scenario in SCENARIOS:
            found = pd.DataFrame([errors(scenario, rows, rng) for _ in range(options.repeats)])
            table[scenario] = found.apply(lambda each: f"{each.mean():+.1f} ({np.sqrt((each**2).mean()):.1f})")
        print(f"{rows:,} rows: mean (root mean square) error x 100\n{pd.DataFrame(table).T.to_string()}\n")


if __name__ == "__main__":
    main()
