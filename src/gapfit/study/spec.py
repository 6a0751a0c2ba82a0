"""A study, as its TOML file describes it. docs/studies.md explains every key."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gapfit.audit.options import CohortOptions, Label, Labels
from gapfit.registry import Count

FORMAT_VERSION = 1

Rate = Annotated[float, Field(gt=0, lt=1)]
Settings = dict[str, dict[str, Any]]
"""Settings by the name of the method. A list of values makes a grid."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Cohort(CohortOptions):
    """A table with one outcome. Entries that share a name are one table under several outcomes."""

    name: str
    data: str | None = None
    sha256: str | None = None
    source: str | None = None
    """Where to get the data, for a recipe that cannot bundle them."""
    ampute: Labels = Field(default=[])
    driver: Label | None = None
    leaks: Labels = Field(default=[])
    """Columns known to give the outcome away: left out, except by an arm that asks for them."""


class Splits(Part):
    """How rows are held out. Both ways are stratified, and keep each patient on one side."""

    method: Literal["kfold", "holdout"] = "kfold"
    repeats: Count = 3
    folds: Annotated[int, Field(ge=2)] = 5
    test_share: Rate = 0.25
    scikit_learn_seeds: bool = False
    """Make holdout r the split of scikit-learn's `train_test_split(random_state=seed + r)`."""

    @property
    def per_repeat(self) -> int:
        return self.folds if self.method == "kfold" else 1


class Repair(Part):
    """RiskModel's tuning and recalibration, as a grid."""

    tune: list[bool] = Field(default=[False], min_length=1)
    calibration: list[Literal["none", "platt", "isotonic"]] = Field(default=["none"], min_length=1)
    tune_by: str = "brier"
    search: dict[str, dict[str, list[Any]]] = {}
    """The grid to search for each learner, where not its own."""


class Arm(Part):
    """One grid of conditions, strategies and learners."""

    enabled: bool = True
    cohorts: list[str] = []
    """Empty means all."""
    mechanisms: list[str] = []
    """Empty means the data as they are."""
    rates: list[Rate] = []
    strategies: list[str] = []
    learners: list[str] = Field(min_length=1)
    reference: bool = False
    """Also fit each learner on the data before any gap is made."""
    leaks: bool = False
    """Run each cohort that names `leaks` both without and with them, and skip other cohorts."""
    probes: list[Literal["shap", "traces"]] = []
    imputer: Settings = {}
    learner: Settings = {}
    repair: Repair = Repair()


class Analysis(Part):
    """What the analyses of a simulation study look at. Changing these refits nothing."""

    metric: str = "auroc"
    focus: str | None = None
    """The strategy that the others are set against; by default the first multiple imputer."""
    baseline: str | None = None
    """The strategy that measures the focus's gain; by default the first."""
    margin: Annotated[float, Field(gt=0)] = 0.01
    """Differences smaller than this count as equivalent."""


class Study(Part):
    """Cohorts x splits x conditions x strategies x learners."""

    format_version: int = FORMAT_VERSION
    name: str = "study"
    goal: Literal["simulate", "recommend"] = "simulate"
    """`recommend` chooses one candidate for one cohort and refits it, as `gapfit compare` does."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    categories_as_integers: bool = False
    """Number text categories alphabetically, and treat them as numbers from then on."""
    splits: Splits = Splits()
    analysis: Analysis = Analysis()
    cohorts: list[Cohort] = Field(min_length=1)
    mechanism: Settings = {}
    imputer: Settings = {}
    learner: Settings = {}
    arms: dict[str, Arm] = Field(min_length=1)

    @property
    def enabled_arms(self) -> dict[str, Arm]:
        return {name: arm for name, arm in self.arms.items() if arm.enabled}

    @property
    def data_files(self) -> list[Path]:
        return [Path(cohort.data) for cohort in self.cohorts if cohort.data]
