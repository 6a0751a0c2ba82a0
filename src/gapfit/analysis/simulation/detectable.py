"""How large a difference between two strategies the repeats of one condition could have detected."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.design import Design, Panel, Row, Section, Unsupported, sign
from gapfit.analysis.simulation.phrases import span, tested_name
from gapfit.stats.mean_difference import minimum_detectable_difference


def detectable_differences(design: Design) -> Section:
    """Every pair in every condition; the summary keeps the pairs that hold the focus, if any do."""
    pairs: list[Row] = []
    summary: list[Row] = []
    for panel in map(Panel.without_twins, design.panels):
        scores, names = sign(design.metric) * design.merit(panel), [str(each) for each in panel.strategies]
        rows: list[Row] = [
            panel.labels
            | {"mechanism": mechanism, "rate": rate, "strategy": names[i], "against": names[j]}
            | _pair(scores[:, i, place] - scores[:, j, place])
            for place, (mechanism, rate) in enumerate(panel.conditions)
            for i, j in combinations(range(len(names)), 2)
        ]
        pairs += rows
        known = [row for row in rows if not math.isnan(row["detectable"])]
        focused = [row for row in known if str(design.focus) in (row["strategy"], row["against"])]
        if known:
            of = {"pairs_of": str(design.focus) if focused else "all strategies"}
            summary.append(panel.labels | of | _summary(focused or known))
    if not summary:
        raise Unsupported("two strategies whose difference varies over three repeats")
    sentence = (
        f"Within one condition, the median detectable difference in {tested_name(design.metric)} was "
        f"{span((row['median'] for row in summary), '.4f')}. Of {sum(row['comparisons'] for row in summary)} "
        f"observed differences, {sum(row['exceeding'] for row in summary)} exceeded their own."
    )
    return Section({"detectable": pd.DataFrame(summary), "detectable_pairs": pd.DataFrame(pairs)}, [sentence])


def _pair(differences: np.ndarray) -> Row:
    known = differences[np.isfinite(differences)]
    mean = float(known.mean()) if len(known) else math.nan
    return {"repeats": len(known), "difference": mean, "detectable": minimum_detectable_difference(known)}


def _summary(rows: list[Row]) -> Row:
    limits, seen = np.array([(row["detectable"], abs(row["difference"])) for row in rows]).T
    sizes = {"median": np.median(limits), "largest": limits.max(), "largest_observed": seen.max()}
    return sizes | {"exceeding": int((seen > limits).sum()), "comparisons": len(rows)}
