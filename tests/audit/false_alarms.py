"""Clean cohorts of known make-up. Run this file to count how often the audit raises a false alarm."""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

from gapfit.audit import CohortOptions
from gapfit.audit.cohort import audit_cohort


def _with_outcome(rng, table, risk_score):
    event = rng.random(len(table)) < expit(risk_score)
    event[:2] = True, False
    return table.assign(y=event.astype(int))


def measurements(rng, n, strength=1.0):
    """Rounded, skewed, counted and zero-inflated columns with gaps."""
    z = rng.normal(size=(6, n))
    table = pd.DataFrame(
        {
            "age": np.clip(np.rint(65 + 14 * z[0]), 18, 104),
            "marker": np.exp(z[1]).round(2),
            "enzyme": np.rint(np.exp(4 + z[2])),
            "excess": np.rint(3 * z[3]),
            "signal": z[4],
            "scale": np.rint(20 + 6 * z[5]),
            "visits": rng.poisson(2, n),
            "relapses": rng.negative_binomial(1, 0.5, n),
            "exposure": np.rint(rng.gamma(2, 10, n)) * (rng.random(n) < 0.5),
            "grade": np.digitize(z[1] + rng.normal(size=n), [-1, 0, 1]),
            "flag": (z[1] > 0.7).astype(int),
            "ward": rng.choice(list("ABCDE"), n),
        }
    )
    table = table.mask(rng.random(table.shape) < 0.1)
    return _with_outcome(rng, table, strength * z[1] + 0.5 * z[0] - rng.choice([0, 1, 3]))


def strong_predictor(rng, n):
    return measurements(rng, n, strength=3.0)


def independent_categories(rng, n):
    width = rng.choice([3, 8, 14, 20, 30])
    table = pd.DataFrame(rng.integers(0, rng.choice([2, 3]), (n, width))).add_prefix("item")
    return _with_outcome(rng, table, table["item0"] - 1)


def correlated_categories(rng, n):
    """A questionnaire whose items all measure one trait."""
    width, loading = rng.choice([10, 20, 40, 80]), rng.choice([0.6, 0.8, 0.9, 0.97])
    trait = rng.normal(size=(n, 1))
    answers = loading * trait + np.sqrt(1 - loading**2) * rng.normal(size=(n, width))
    cuts = [[0], [1], [-0.5, 0.5], [0, 0.7, 1.4]][rng.integers(4)]
    return _with_outcome(rng, pd.DataFrame(np.digitize(answers, cuts)).add_prefix("item"), trait[:, 0])


def latent_classes(rng, n):
    width, kinds = rng.choice([15, 30, 60]), rng.choice([2, 4, 8])
    kind = rng.integers(0, kinds, n)
    slips = rng.random((n, width)) < rng.choice([0.02, 0.05, 0.15])
    table = pd.DataFrame(rng.integers(0, 2, (kinds, width))[kind] ^ slips).add_prefix("item")
    return _with_outcome(rng, table, kind % 2 - 0.5)


def derived_columns(rng, n):
    """Age and a few yes/no items, with their copies and scores computed from them."""
    items = rng.integers(0, 2, (n, rng.choice([2, 6, 10])))
    base = np.column_stack([rng.integers(40, 80, n), items])
    scores = base @ rng.normal(size=(base.shape[1], 3))
    scores[:, 0] = expit((scores[:, 0] - scores[:, 0].mean()) / 20)
    table = pd.DataFrame(np.column_stack([base, 1 - items, 12 * base[:, 0], scores])).add_prefix("item")
    return _with_outcome(rng, table, items[:, 0] - 1)


def related_columns(rng, n):
    """Whole numbers and codes that repeat in small groups and follow other columns, as no ID does."""
    z = rng.normal(size=(7, n))
    diagnosis, site = rng.integers(0, max(n // 5, 12), n), rng.integers(0, rng.choice([15, 60]), n)
    typical_age, typical_sex = rng.normal(size=(2, diagnosis.max() + 1))
    months = np.rint(12 * (62 + 8 * typical_age[diagnosis] + 10 * z[0]))
    age, male = months // 12, (typical_sex[diagnosis] + z[1] > 0).astype(int)
    pulse, sbp, creatinine = np.rint(80 + 12 * z[2]), np.rint(130 + 15 * z[3]), np.exp(0.3 * z[4]).round(1)
    items = rng.integers(0, 5, (n, 6))
    table = pd.DataFrame(items).add_prefix("item")
    table = table.assign(months=months, age=age, male=male, pulse=pulse, sbp=sbp, creatinine=creatinine)
    table = table.assign(
        total=items @ [1, 2, 3, 5, 8, 13] + age,
        product=pulse * sbp,
        clearance=np.rint((140 - age) * (0.85 + 0.15 * male) / creatinine),
        plt=np.rint(250 + 50 * z[5] + 30 * z[4]),
        reason=diagnosis,
        site=site,
        beds=rng.integers(100, 900, 60)[site],
        marker=(z[6] + rng.normal(size=60)[site]).round(2),
    )
    return _with_outcome(rng, table, z[0] - 1)


KINDS = [
    measurements,
    strong_predictor,
    independent_categories,
    correlated_categories,
    latent_classes,
    derived_columns,
    related_columns,
]


def alarms(kind, n, runs):
    """The audits of `runs` clean cohorts that asked anything, and those that joined any rows."""
    options = CohortOptions(outcome="y")
    audits = [audit_cohort(kind(np.random.default_rng([n, run]), n), options) for run in range(runs)]
    return [each for each in audits if each.questions], [each for each in audits if each.patients < n]


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 100
    print(f"Of {runs} clean cohorts: questioned / with rows joined / with a column taken for an ID")
    for kind in KINDS:
        counts = {}
        for n in (30, 100, 500, 3000):
            questioned, joined = alarms(kind, n, runs)
            keyed = sum(any(each.kind == "repeated_id" for each in audit.findings) for audit in joined)
            counts[n] = f"{len(questioned)}/{len(joined)}/{keyed}"
        print(f"{kind.__name__:24}", *(f"n={n}: {count:8}" for n, count in counts.items()))
