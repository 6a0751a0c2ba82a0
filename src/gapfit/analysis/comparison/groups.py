"""Performance within groups of patients, be they sites or subgroups, and which group fares worst."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtr, ndtri

from gapfit.analysis.curves import effective_patients
from gapfit.analysis.scoring import weighted_risk
from gapfit.analysis.wording import with_interval
from gapfit.audit.grouping import FEWEST_NAMED, Grouping
from gapfit.data.outcome import Outcome, Timed
from gapfit.metrics import auroc, brier, oe_ratio, slope
from gapfit.seeds import derive_seed
from gapfit.stats.paired import holm
from gapfit.stats.proportion import wilson_interval
from gapfit.stats.scores import mean_of_defined
from gapfit.study.held_out import HeldOut

FEWEST_JUDGED = 10
"""AUROC and slope need this many patients with the event and as many without; O/E, as many observed or expected."""
Z = float(ndtri(0.975))

_RESAMPLES = 200
_METRICS: dict[str, Callable[[Outcome, np.ndarray, np.ndarray], float]] = {
    "auroc": auroc,
    "oe_ratio": lambda outcome, risk, _: oe_ratio(outcome, risk),
    "slope": lambda outcome, risk, _: slope(outcome, risk),
    "brier": lambda outcome, risk, _: brier(outcome, risk),
}
COLUMNS = [
    *("column", "group", "patients", "events", "too_small", "observed", "expected"),
    *(f"{metric}{end}" for metric in ("auroc", "oe_ratio", "slope") for end in ("", "_low", "_high")),
    *("brier", "auroc_se", "auroc_p", "oe_ratio_p"),
]


class Group:
    """Some rows' held-out risks. Censoring is allowed for within the group, since its follow-up may be its own."""

    def __init__(self, held_out: HeldOut, column: str, label: str, rows: np.ndarray, seed: int) -> None:
        self.column, self.label, self._held_out, self._rows = column, label, held_out, rows
        outcome = held_out.outcome.take(rows)
        self.outcome = replace(outcome, weights=None) if isinstance(outcome, Timed) else outcome
        self._patient = np.unique(held_out.groups[rows], return_inverse=True)[1]
        self.patients = int(self._patient.max()) + 1
        rarer = min(len(np.unique(self._patient[kind])) for kind in (outcome.cases, outcome.controls))
        self.too_small = rarer < FEWEST_JUDGED
        self._seed = derive_seed(seed, "group", column, label)
        self.resampled = cache(self._resampled)
        self.without_each_fold = cache(self._without_each_fold)

    def score(self, metric: str, candidate: int) -> float:
        """The mean over repeats. NaN for so few patients that it would describe individuals."""
        if self.patients < FEWEST_NAMED:
            return np.nan
        return float(self._scores(metric, candidate, np.ones((1, self.patients), dtype=np.int64))[0])

    def _resampled(self, metric: str, candidate: int) -> np.ndarray:
        """The score on bootstrap samples of the patients, which are the same for every metric and candidate."""
        drawn = np.random.default_rng(self._seed).integers(self.patients, size=(_RESAMPLES, self.patients))
        return self._scores(metric, candidate, np.array([np.bincount(each, minlength=self.patients) for each in drawn]))

    def _scores(self, metric: str, candidate: int, copies: np.ndarray) -> np.ndarray:
        found = []
        for risk, fold in zip(*(each[:, self._rows] for each in self._of(candidate)), strict=True):
            # Copies of sorted rows are sorted, which spares each resample its sort.
            order = risk.argsort()
            samples = (order.repeat(each[self._patient[order]]) for each in copies)
            found.append([_METRICS[metric](self.outcome.take(rows), risk[rows], fold[rows]) for rows in samples])
        return mean_of_defined(np.array(found))

    def _without_each_fold(self, metric: str, candidate: int) -> np.ndarray:
        """Repeats x (1 + folds): the score on all the group's rows, then on those outside each fold in turn."""
        found = []
        for risk, fold in zip(*(each[:, self._rows] for each in self._of(candidate)), strict=True):
            kept = (np.flatnonzero(fold != left_out) for left_out in range(-1, self._held_out.folds.max() + 1))
            found.append([_METRICS[metric](self.outcome.take(rows), risk[rows], fold[rows]) for rows in kept])
        return np.array(found)

    def _of(self, candidate: int) -> tuple[np.ndarray, np.ndarray]:
        return self._held_out.risks[candidate], self._held_out.folds

    def describe(self, candidate: int) -> dict[str, Any]:
        row: dict[str, Any] = {"column": self.column, "group": self.label, "patients": self.patients}
        row["too_small"] = self.too_small
        if self.patients < FEWEST_NAMED:
            return row
        row |= {metric: self.score(metric, candidate) for metric in _METRICS}
        row |= {"events": int(self.outcome.cases.sum()), **self._calibration(candidate, row["oe_ratio"])}
        if self.too_small:
            return row
        area, error = row["auroc"], spread(self.resampled("auroc", candidate))
        if 0 < area < 1 and error > 0:
            low, high = expit(logit(area) + np.array([-Z, Z]) * error / (area * (1 - area)))
            row |= {"auroc_low": low, "auroc_high": high, "auroc_se": error}
        reach = Z * spread(self.resampled("slope", candidate))
        return row | {"slope_low": row["slope"] - reach, "slope_high": row["slope"] + reach}

    def _calibration(self, candidate: int, ratio: float) -> dict[str, float]:
        """Wilson's interval for the observed risk, which a group with no event still has, over the expected."""
        expected = float(self._of(candidate)[0][:, self._rows].mean())
        observed = weighted_risk(self.outcome)
        size = effective_patients(self.outcome, self._patient)[1]
        found = {"observed": observed, "expected": expected}
        if not (0 < expected < 1 and size * max(observed, expected) >= FEWEST_JUDGED and np.isfinite(ratio)):
            return found
        low, high = np.array(wilson_interval(np.array(observed), np.array(size))) / expected
        distance = abs(observed - expected) / np.sqrt(expected * (1 - expected) / size)
        return found | {"oe_ratio_low": low, "oe_ratio_high": high, "oe_ratio_p": 2 * float(ndtr(-distance))}


def spread(resampled: np.ndarray) -> float:
    """The standard error from a bootstrap; NaN if many of its samples left the score undefined."""
    defined = resampled[np.isfinite(resampled)]
    return float(defined.std(ddof=1)) if len(defined) >= 0.9 * len(resampled) else np.nan


def groups_of(held_out: HeldOut, grouping: Grouping, seed: int) -> list[Group]:
    return [Group(held_out, grouping.column, label, rows, seed) for label, rows in grouping.members().items()]


def score_groups(columns: list[list[Group]], candidate: int) -> pd.DataFrame:
    """A row per group. Each p-value has Holm's correction for all the groups.

    `oe_ratio_p` tests the ratio against 1, and `auroc_p` the AUROC against the mean of the column's other groups.
    """
    tables = []
    for groups in columns:
        table = pd.DataFrame([group.describe(candidate) for group in groups], columns=COLUMNS)
        judged = table[table["auroc_se"].notna()]
        for place in judged.index if len(judged) > 1 else []:
            own, others = judged.loc[place], judged.drop(index=place)
            share = others["patients"] / others["patients"].sum()
            error = np.sqrt(own["auroc_se"] ** 2 + share**2 @ others["auroc_se"] ** 2)
            table.loc[place, "auroc_p"] = 2 * ndtr(-abs(own["auroc"] - share @ others["auroc"]) / error)
        tables.append(table)
    table = pd.concat(tables, ignore_index=True)
    for name in ("auroc_p", "oe_ratio_p"):
        table[name] = holm(table[name].to_numpy(float))
    return table.drop(columns="auroc_se")


def miscalibration(ratios: pd.Series) -> pd.Series:
    """Ratios of 2 and of one half are equally far from 1."""
    return np.log(ratios.clip(lower=1e-9)).abs()


def describe_worst(table: pd.DataFrame, noun: str, name: Callable[[Any], str]) -> str:
    """The lowest AUROC and the worst calibration among groups that can be judged, and whether chance explains them."""
    ranked, calibrated = (table[table[f"{metric}_low"].notna()] for metric in ("auroc", "oe_ratio"))
    sentences, beyond = [], {}
    if len(calibrated):
        # A small group's bad luck must not hide a larger group's real fault.
        among = calibrated[real] if (real := calibrated["oe_ratio_p"] < 0.05).any() else calibrated
        # In log-odds, since a ratio cannot rise far where most have the event.
        row = among.loc[(logit(among["observed"].clip(1e-9, 1 - 1e-9)) - logit(among["expected"])).abs().idxmax()]
        sentences.append(f"Calibration is worst in {name(row)}: observed/expected {_figure(row, 'oe_ratio')}.")
        beyond["calibration"] = row["oe_ratio_p"] < 0.05
    if len(ranked):
        row = ranked.loc[ranked["auroc"].idxmin()]
        sentences.append(f"AUROC is lowest in {name(row)}: {_figure(row, 'auroc')}.")
        beyond["AUROC"] = row["auroc_p"] < 0.05
    if not sentences:
        return f"Every {noun} is too small to judge."
    faults = [what for what, is_beyond in beyond.items() if is_beyond]
    if len(beyond) == 1:
        finding = "This is beyond chance" if faults else "This could be chance"
    else:
        findings = ["Both could be chance", f"Only the {''.join(faults)} is beyond chance", "Both are beyond chance"]
        finding = findings[len(faults)]
    sentences.append(f"{finding}, allowing for picking the worst of {len(table)} {noun}s.")
    if len(small := table[table["too_small"]]):
        which = name(small.iloc[0]) if len(small) == 1 else f"{len(small)} {noun}s"
        sentences.append(f"Too few with the event, or without, to judge the AUROC in {which}.")
    return " ".join(sentences)


def _figure(row: Any, metric: str) -> str:
    return with_interval(row[metric], row[f"{metric}_low"], row[f"{metric}_high"], decimals=2)
