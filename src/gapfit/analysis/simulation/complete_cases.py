"""What is left for complete-case analysis to train on and to score."""

from collections import Counter, defaultdict

import numpy as np

from gapfit.analysis.simulation.design import COLUMN, Design, Section, Unsupported
from gapfit.analysis.simulation.phrases import span
from gapfit.analysis.simulation.series import Series
from gapfit.analysis.simulation.summaries import describe

_COUNTS = ["train_rows", "train_complete", "test_rows", "test_complete"]
_STATUSES = ["ok", "untrainable", "unscorable", "failed"]


def feasibility(design: Design) -> Section:
    """Its scores are of other patients than any other strategy's, so they enter no comparison."""
    if (probe := design.stored.probes.get("complete_cases")) is None:
        raise Unsupported("the strategy complete-case")
    sizes: dict[Series, dict[tuple[int, int], np.ndarray]] = defaultdict(dict)
    for (series, repeat, fold), counts in zip(design.namer.splits(probe), probe[_COUNTS].to_numpy(), strict=True):
        if not series.leaky:
            sizes[series][repeat, fold] = counts
    status, labels = design.stored.records["status"].to_numpy(), []
    for series, splits in sizes.items():
        tally = Counter(status[design.records[series].ravel()])
        means = dict(zip(_COUNTS, np.mean(list(splits.values()), axis=0), strict=True))
        counted = {"splits": tally.total()} | {name: tally[name] for name in _STATUSES}
        labels.append(series.labels | means | counted | {"metric": design.metric})
    table = describe(labels, [design.scores[series][:, COLUMN[design.metric]] for series in sizes])
    kept = span(table["train_complete"] / table["train_rows"], ".0%")
    sentence = (
        f"Complete-case analysis kept {kept} of the training rows. Of {table['splits'].sum():,} fits, "
        f"{table['untrainable'].sum():,} could not be trained and {table['unscorable'].sum():,} more had no complete "
        "patient to score. It scores only patients with no gaps, so its numbers cannot be set beside the others."
    )
    return Section({"complete_cases": table}, [sentence])
