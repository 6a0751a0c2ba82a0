"""Leave-one-site-out splits."""

import numpy as np

from gapfit.audit.grouping import Grouping
from gapfit.data.outcome import Outcome
from gapfit.errors import InputError, counted

SITE_ARM = "held-out sites"
"""The arm of the records that come from these splits."""
MOST_SPLITS = 20


def held_together(sites: Grouping) -> Grouping:
    """What each split holds out: one site or, past `MOST_SPLITS`, a set of whole sites. Sets are of like size."""
    if len(sites.labels) <= MOST_SPLITS:
        return sites
    sizes, filled = np.bincount(sites.codes), np.zeros(MOST_SPLITS)
    split = np.empty(len(sizes), dtype=np.int64)
    for site in np.argsort(-sizes, kind="stable"):
        split[site] = filled.argmin()
        filled[split[site]] += sizes[site]
    labels = ["; ".join(sites.labels[site] for site in np.flatnonzero(split == each)) for each in range(MOST_SPLITS)]
    return Grouping(sites.column, labels, split[sites.codes])


def split_by_site(held: Grouping, patients: np.ndarray, fold: int) -> tuple[np.ndarray, np.ndarray]:
    """The training and test rows. A test patient's rows at other sites are in neither."""
    test = np.flatnonzero(held.codes == fold)
    return np.flatnonzero(~np.isin(patients, patients[test])), test


def check_sites(held: Grouping, outcome: Outcome, patients: np.ndarray, fewest: int) -> None:
    """Refuse sites of which one cannot be held out, because the rest leave too little to learn from."""
    for fold, label in enumerate(held.labels):
        train, _ = split_by_site(held, patients, fold)
        for rows, kind in [(outcome.cases, "with"), (outcome.controls, "without")]:
            if (count := len(np.unique(patients[train][rows[train]]))) < fewest:
                raise InputError(
                    f"Site {label!r} cannot be held out: the other sites have {counted(count, 'patient')} {kind} the "
                    f"event, and a model needs {fewest}. To see performance by site without holding any out, name "
                    f"{held.column!r} in --drop and --subgroups instead of --site."
                )
