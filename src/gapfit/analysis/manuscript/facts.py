"""What was run and what came of it, with the phrases that name its parts in a paper."""

from dataclasses import dataclass

from gapfit.analysis.comparison.assembly import ComparisonAnalysis
from gapfit.analysis.comparison.refits import RefitAnalysis
from gapfit.analysis.manuscript.size import CohortSize
from gapfit.analysis.wording import series
from gapfit.audit.overview import Overview
from gapfit.study.manifest import Manifest
from gapfit.study.spec import Study

_STRATEGIES = {
    "mean": "mean imputation",
    "median": "median imputation",
    "knn": "k-nearest-neighbour imputation",
    "gower": "imputation from neighbours by Gower's distance",
    "hotdeck": "hot-deck imputation",
    "mice": "chained-equations imputation by Bayesian regression",
    "pmm": "chained-equations imputation by predictive mean matching",
    "mice-forest": "chained-equations imputation by random forests",
    "missforest": "missForest imputation",
    "ppca": "imputation by probabilistic principal components",
    "bpca": "imputation by Bayesian principal components",
    "native": "the learner's own handling of missing values",
    "mia": "missingness incorporated in attributes",
}
_MODIFIERS = {
    "indicator": "plus missing indicators",
    "single": "in its single-imputation form",
    "averaged": "with the imputations averaged before fitting",
    "bagged": "with bagging",
}


@dataclass(frozen=True, eq=False)
class Facts:
    """All that the paragraphs may rest on. Square brackets in them mark what only the authors know."""

    manifest: Manifest
    analysis: ComparisonAnalysis
    refits: RefitAnalysis
    size: CohortSize | None
    failed: int
    """Candidates that could not be fitted in every fold."""

    @property
    def study(self) -> Study:
        return self.manifest.study

    @property
    def overview(self) -> Overview:
        return self.manifest.cohorts[0].overview

    @property
    def timed(self) -> bool:
        return self.overview.horizon is not None

    @property
    def unit(self) -> str:
        """What the counts are of."""
        return "patient" if self.overview.n_rows == self.overview.patients else "record"

    @property
    def event(self) -> str:
        return f"{self.overview.outcome_name} = {series(self.overview.event_labels, 'or')}"

    @property
    def within(self) -> str:
        return f" within {self.overview.horizon:.10g} [unit of time]" if self.timed else ""

    @property
    def strategies(self) -> list[str]:
        return list(dict.fromkeys(strategy for strategy, _, _ in self.manifest.candidates))

    @property
    def learners(self) -> list[str]:
        return list(dict.fromkeys(learner for _, learner, _ in self.manifest.candidates))

    def strategy(self, name: str) -> str:
        base, *modifiers = name.split("+")
        return " ".join([_STRATEGIES.get(base, f"imputation by {base}"), *(_MODIFIERS[each] for each in modifiers)])

    def described_strategy(self, name: str) -> str:
        """With the numbers that a reader needs to repeat it."""
        base, *modifiers = name.split("+")
        settings, members = self.study.imputer.get(base, {}), self.manifest.members[name]
        details = []
        if base not in _STRATEGIES:
            details.append(_as_clause(self.manifest.glossary[name].partition(". ")[0]))
        if base in ("mean", "median") and not modifiers:
            details.append("the mode for categories")
        if "bagged" in modifiers:
            details.append(f"{members} models on bootstrap samples")
        elif members > 1:
            details.append(f"{members} imputations, a model on each, and the {self.study.pool_by} of their risks")
        if "sweeps" in settings and not self.has_own_settings("imputer", base):
            details.append(f"{'up to ' * bool(settings.get('stop_early'))}{settings['sweeps']} iterations")
        return self.strategy(name) + (f" ({'; '.join(details)})" if details else "")

    def has_own_settings(self, kind: str, name: str) -> bool:
        return any(name in getattr(arm, kind) for arm in self.study.enabled_arms.values())

    def learner(self, name: str) -> str:
        head = _as_clause(self.manifest.glossary[name]).split(", ")[0].split(": ")[0].split(". ")[0]
        return f"stepwise {head}" if name == "cox-stepwise" else "k nearest neighbours" if name == "knn" else head

    def described_learner(self, name: str) -> str:
        whole = _as_clause(self.manifest.glossary[name]).replace(". Its", "; its")
        head, rest = self.learner(name), whole.replace(": ", ", ", 1).partition(", ")[2]
        if name == "knn":
            rest = whole
        return f"{head} ({rest})" if rest else head

    def candidate(self, strategy: str, learner: str) -> str:
        return f"{self.learner(learner)} with {self.strategy(strategy)}"


def _as_clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:].rstrip(".")
