"""A study's scores as one array, and what its design lets the analyses ask of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gapfit.analysis.simulation.series import Condition, Namer, Series, Variant
from gapfit.data.outcome import Binary, Timed
from gapfit.metrics import METRICS, metrics_for
from gapfit.stats.paired import Difference, corrected_t
from gapfit.study.entries import NO_LEARNER, REFERENCE
from gapfit.study.store import Stored

Row = dict[str, Any]
COLUMN = {name: column for column, name in enumerate(METRICS)}
"""Where each metric lies on the last axis of an array of scores."""

_NEARER = np.array([metric.direction == "nearer" for metric in METRICS.values()])
_IDEAL = np.array([metric.ideal for metric in METRICS.values()])


class Unsupported(Exception):
    """The design cannot give an analysis. The message finishes the sentence "It needs ..."."""


@dataclass
class Section:
    """What one analysis gives. Its first sentence can stand for it."""

    tables: dict[str, pd.DataFrame]
    sentences: list[str] = field(default_factory=list)


class Panel(NamedTuple):
    """One cohort and learner in an arm, with the strategies that can be set against each other there."""

    cohort: str
    learner: Variant
    strategies: list[Variant]
    conditions: list[Condition]

    @property
    def labels(self) -> Row:
        return {"cohort": self.cohort, "learner": str(self.learner)}

    @property
    def levels(self) -> tuple[list[str], list[float]]:
        """The mechanisms and the rates. `conditions` is their product, in this order."""
        return distinct(name for name, _ in self.conditions), distinct(rate for _, rate in self.conditions)

    def without_twins(self) -> "Panel":
        """A rate of 0 is the same data under every mechanism, so this keeps it under the first alone."""
        first = self.conditions[0][0]
        return self._replace(conditions=[(name, rate) for name, rate in self.conditions if rate or name == first])


def distinct(items: Iterable[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def tested(scores: np.ndarray) -> np.ndarray:
    """Scores as they are compared: one that can miss its ideal on either side becomes its distance from it."""
    return np.where(_NEARER, np.abs(scores - _IDEAL), scores)


def sign(metric: str) -> int:
    """1 if a higher tested score is better, and -1 if a lower one is."""
    return 1 if METRICS[metric].direction == "higher" else -1


class Design:
    """Scores by series and repeat. A repeat is the mean of its folds, and undefined if any fold is."""

    def __init__(self, stored: Stored) -> None:
        self.stored, self.study, self.namer = stored, stored.study, Namer(stored.manifest)
        self.cohorts = list(self.namer.cohorts.values())
        self.facts = dict(zip(self.cohorts, stored.manifest.cohorts, strict=True))
        self.metric, self.margin = self.study.analysis.metric, self.study.analysis.margin
        self.key_metrics: list[str] = distinct([self.metric, "auroc", "brier", "slope"])
        self.change_metrics: list[str] = distinct([self.metric, "scaled_brier", "auroc", "grouped_error"])
        self.metrics_of = {
            cohort: [
                name
                for name, metric in metrics_for(Binary if facts.overview.horizon is None else Timed).items()
                if name in stored.records and (metric.compared or name in self.change_metrics)
            ]
            for cohort, facts in self.facts.items()
        }
        """The metrics that each cohort's tables hold."""
        self.metrics = [name for name in METRICS if any(name in own for own in self.metrics_of.values())]
        self.repeats = self.study.splits.repeats

        shape = (self.repeats, self.study.splits.per_repeat)
        self.records: dict[Series, np.ndarray] = {}
        """The position of each series' record in each repeat and fold."""
        members: dict[str, dict[Series, None]] = defaultdict(dict)
        rows = zip(stored.records["arm"].tolist(), self.namer.splits(stored.records), strict=True)
        for position, (arm, (series, repeat, fold)) in enumerate(rows):
            if series not in self.records:
                self.records[series] = np.full(shape, -1)
            self.records[series][repeat, fold] = position
            members[arm][series] = None
        self.every_arm = {arm: self._ordered(arm, members[arm]) for arm in self.study.enabled_arms if arm in members}
        self.arms = {arm: found for arm, found in self.every_arm.items() if self.study.arms[arm].learners}
        """Those that predict. The others only impute."""

        values = np.vstack(
            [stored.records.reindex(columns=list(METRICS)).to_numpy(float), np.full(len(METRICS), np.nan)]
        )
        values[~np.isfinite(values)] = np.nan
        self._values = values
        self.scores = {
            series: values[positions].mean(axis=1)
            for series, positions in self.records.items()
            if series.learner.name != NO_LEARNER
        }
        """Repeats x metrics, for each series."""
        self._absent = np.full((self.repeats, len(METRICS)), np.nan)

        self.arm_panels = {arm: self._panels(series) for arm, series in self.arms.items()}
        self.main = next((arm for arm, panels in self.arm_panels.items() if panels), None)
        self.panels = self.arm_panels[self.main] if self.main else []
        """Those of the main design."""
        leading = self.arms.get(self.main or "", []) if self.arms else next(iter(self.every_arm.values()))
        self.strategies: list[Variant] = distinct(series.strategy for series in leading if _comparable(series))
        self.focus, self.baseline = self._focus_and_baseline()

    def block(self, panel: Panel, strategies: Sequence[Variant] | None = None) -> np.ndarray:
        """Repeats x strategies x conditions x metrics, from whichever arm ran each; NaN if none did."""
        found = [
            [self.scores.get(Series(panel.cohort, at, each, panel.learner), self._absent) for at in panel.conditions]
            for each in (panel.strategies if strategies is None else strategies)
        ]
        return np.array(found).transpose(2, 0, 1, 3)

    def merit(self, panel: Panel, strategies: Sequence[Variant] | None = None) -> np.ndarray:
        """Repeats x strategies x conditions of the study's metric, turned so that higher is better."""
        return sign(self.metric) * tested(self.block(panel, strategies))[..., COLUMN[self.metric]]

    def average(self, panel: Panel, strategy: Variant) -> np.ndarray:
        """Repeats x metrics of tested scores. Conditions share a split, so they are averaged, never counted."""
        return tested(self.block(panel, [strategy])[:, 0]).mean(axis=1)

    def by_split(self, panel: Panel, strategy: Variant) -> np.ndarray:
        """Repeats x folds x conditions x metrics of tested scores, of a strategy that `ran`."""
        positions = [self.records[Series(panel.cohort, at, strategy, panel.learner)] for at in panel.conditions]
        return tested(self._values[np.stack(positions, axis=2)])

    def corrected(self, differences: np.ndarray) -> Difference:
        """The mean of one difference for each split, with an interval that allows for the splits' overlap."""
        splits = self.study.splits
        share = splits.test_share if splits.method == "holdout" else 1 / splits.folds
        return corrected_t(differences.ravel(), np.full(differences.size, share), 1)

    def probe(self, name: str) -> pd.DataFrame | None:
        """A probe of the imputers, under the names of cohorts and strategies, once for each split and condition.

        Only the number of features tells apart the imputations of one cell. Those kept are of the largest subset
        of the predictors, or in an arm with leaks of the smallest, which lacks them.
        """
        if (probe := self.stored.probes.get(name)) is None:
            return None
        methods = list(zip(*(probe[key].tolist() for key in ("arm", "strategy", "settings")), strict=True))
        names = {key: str(self.namer.variants(key[0], key[1], "", key[2])[0]) for key in set(methods)}
        probe = probe.assign(cohort=self.namer.cohort_of(probe), strategy=[names[key] for key in methods])
        keys = ["cohort", "mechanism", "rate", "strategy", "repeat", "fold"]
        sizes = probe.groupby([*keys, "arm"])["features"]
        leaks = probe["arm"].map({name: arm.leaks for name, arm in self.study.arms.items()})
        probe = probe[probe["features"] == sizes.transform("min").where(leaks, sizes.transform("max"))]
        return probe[probe["arm"] == probe.groupby(keys)["arm"].transform("first")]

    def imputer_names(self) -> dict[Variant, str]:
        """Short names for the strategies of the arms with no learner.

        One keeps only the settings that vary within its arm, and names the arm if an earlier one has that strategy.
        """
        names: dict[Variant, str] = {}
        for arm, found in self.every_arm.items():
            own = distinct(series.strategy for series in found if arm not in self.arms)
            earlier = {each.name for each in names}
            for each in own:
                kin = [other.settings.split() for other in own if other.name == each.name]
                varied = [word for word in each.settings.split() if not all(word in other for other in kin)]
                names.setdefault(each, str(Variant(each.name, ", ".join([arm] * (each.name in earlier) + varied))))
        return names

    def ran(self, panel: Panel, strategy: Variant | None) -> bool:
        """Whether some arm ran the strategy under every one of the panel's conditions."""
        return strategy is not None and all(
            Series(panel.cohort, condition, strategy, panel.learner) in self.scores for condition in panel.conditions
        )

    def variants(self, name: str) -> list[Variant]:
        """A strategy under each of its settings, those of the main design first."""
        every = [*self.strategies, *(series.strategy for series in self.records if _comparable(series))]
        return distinct(strategy for strategy in every if strategy.name == name)

    def _ordered(self, name: str, found: Iterable[Series]) -> list[Series]:
        """As the study file lists them, since records come in the order of their tasks."""
        arm, strategies = self.study.arms[name], list(self.stored.manifest.members)
        return sorted(
            found,
            key=lambda series: (
                self.cohorts.index(series.cohort),
                [*arm.learners, NO_LEARNER].index(series.learner.name),
                strategies.index(series.strategy.name),
                ["none", *arm.mechanisms].index(series.condition[0]),
                series.condition[1],
            ),
        )

    @staticmethod
    def _panels(found: list[Series]) -> list[Panel]:
        groups = defaultdict(list)
        for series in filter(_comparable, found):
            groups[series.cohort, series.learner].append(series)
        return [
            Panel(*key, distinct(each.strategy for each in group), distinct(each.condition for each in group))
            for key, group in groups.items()
        ]

    def _focus_and_baseline(self) -> tuple[Variant | None, Variant | None]:
        asked, members = self.study.analysis, self.stored.manifest.members
        free = [each for each in self.strategies if each.name != asked.baseline]
        multiple = [each for each in free if members[each.name] > 1 and "+bagged" not in each.name]
        # With no multiple imputer, the first strategy stays free to be the baseline.
        fallback = free if asked.baseline else free[1:] or free
        focus = next(iter(self.variants(asked.focus) if asked.focus else multiple or fallback), None)
        others = self.variants(asked.baseline) if asked.baseline else self.strategies
        unlike = [each for each in others if focus is None or each.name != focus.name]
        return focus, next((each for each in [*unlike, *others] if each != focus), None)


def _comparable(series: Series) -> bool:
    return not (series.leaky or series.strategy.name == REFERENCE or series.strategy.drops_patients)
