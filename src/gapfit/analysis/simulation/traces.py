"""Whether chained imputation has settled: its imputed values from sweep to sweep."""

import pandas as pd

from gapfit.analysis.simulation.design import Design, Section, Unsupported

_PLACE = ["cohort", "mechanism", "rate", "strategy"]
_VALUES = ["mean", "sd", "change"]


def convergence(design: Design) -> Section:
    """Values are in SDs of the observed ones. A chain that stopped early is absent from later sweeps."""
    if (probe := design.probe("traces")) is None:
        raise Unsupported('probes = ["traces"] on a chained imputer')
    keys = [*_PLACE, "column", "sweep"]
    by_repeat = probe.groupby([*keys, "repeat"], sort=False)[_VALUES].mean().groupby(keys, sort=False)
    by_column = by_repeat.mean().assign(repeats=by_repeat.size()).reset_index()
    overall = by_column.groupby([*_PLACE, "sweep"], sort=False, as_index=False)[["sd", "change"]].mean()
    return Section({"traces": overall, "traces_by_column": by_column}, _drift(by_column))


def _drift(by_column: pd.DataFrame) -> list[str]:
    last = by_column.groupby(_PLACE)["sweep"].transform("max")
    late = by_column[(by_column["sweep"] >= last / 2) & (last > 1)].groupby([*_PLACE, "column"])["mean"]
    if not len(drift := late.max() - late.min()):
        return []
    cohort, mechanism, _, strategy, column = drift.idxmax()
    return [
        f"Over the later half of the sweeps, a column's mean imputed value, averaged over chains, moved by at most "
        f"{drift.max():.3f} SD ({column} in {cohort}, {strategy} under {mechanism}). Random draws keep changing "
        "after a chain has settled, so look for a level line, not for zero."
    ]
