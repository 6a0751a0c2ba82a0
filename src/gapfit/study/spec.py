"""A study, as its TOML file describes it. docs/studies.md explains every key."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gapfit.audit.options import CohortOptions, Label, Labels
from gapfit.model.method import PoolBy
from gapfit.model.selection import Limit, Ranker, Selection
from gapfit.registry import Count

FORMAT_VERSION = 1
BUNDLED = "bundled:"
"""What `data` starts with for a table that comes with gapfit or scikit-learn."""

Rate = Annotated[float, Field(ge=0, lt=1)]
Proportion = Annotated[float, Field(gt=0, lt=1)]
AtLeastTwo = Annotated[int, Field(ge=2)]
Settings = dict[str, dict[str, Any]]
"""Settings by the name of the method. A list of values makes a grid."""


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Cohort(CohortOptions):
    """A table with at most one outcome. Entries that share a name are one table under several outcomes."""

    name: str
    data: str | None = None
    sha256: str | None = None
    source: str | None = None
    """Where to get the data, for a recipe that cannot bundle them."""
    ampute: Labels = Field(default=[])
    driver: Label | None = None
    leaks: Labels = Field(default=[])
    """Columns known to give the outcome away: left out, except by an arm that asks for them."""
    balance: Labels = Field(default=[])
    """Columns that every split must balance."""
    subgroups: Labels = Field(default=[])
    """Columns in each of whose groups a recommendation's performance is reported."""

    @property
    def file(self) -> Path | None:
        return Path(self.data) if self.data and not self.data.startswith(BUNDLED) else None


class Splits(Part):
    """How rows are held out. Both ways are stratified, and keep each patient on one side."""

    method: Literal["kfold", "holdout"] = "kfold"
    repeats: Count = 3
    folds: AtLeastTwo = 5
    test_share: Proportion = 0.25
    scikit_learn_seeds: bool = False
    """Make holdout r the split of scikit-learn's `train_test_split(random_state=seed + r)`."""
    balance: bool = False
    """Balance age, sex and the like in a cohort that names no columns to balance."""
    balance_p: Proportion = 0.1
    balance_tries: Annotated[int, Field(ge=1, le=100_000)] = 1000
    also_apart: bool = False
    """Run a cohort with repeated rows a second time, split by rows, to show what that leak does."""

    @property
    def per_repeat(self) -> int:
        return self.folds if self.method == "kfold" else 1


class Screen(Part):
    """What is done to the predictors before anything else."""

    missing_limit: Limit = 1.0
    category_missing_limit: Limit | None = None
    rare_levels: Rate = 0.0
    """An unordered category's levels under this share become one."""
    outlier_sd: Annotated[float, Field(gt=0)] | None = None
    """Values this far from the mean are listed for review, and left as they are."""


class Select(Part):
    """Keeping the most important predictors, judged on each split's training rows."""

    features: list[Count] = []
    by: Ranker = "gain"
    after_imputation: bool = False


class Repair(Part):
    """RiskModel's tuning and recalibration, as a grid."""

    tune: list[bool] = Field(default=[False], min_length=1)
    calibration: list[Literal["none", "platt", "isotonic"]] = Field(default=["none"], min_length=1)
    tune_by: str = "brier"
    tune_folds: AtLeastTwo = 3
    tune_repeats: Count = 1
    tune_length: Count | None = None
    search: dict[str, dict[str, list[Any]]] = {}
    """The grid to search for each learner, where not its own."""


class Sweep(Part):
    """Every subset of some base learners, stacked under each meta-learner."""

    base: list[str] = Field(min_length=2, max_length=12)
    meta: list[str] = Field(min_length=1)
    sizes: list[AtLeastTwo] = []
    """How many base learners a stack may have; empty means from two to all."""


class Arm(Part):
    """One grid of conditions, strategies and learners."""

    enabled: bool = True
    cohorts: list[str] = []
    """Empty means all."""
    mechanisms: list[str] = []
    """Empty means the data as they are."""
    rates: list[Rate] = []
    strategies: list[str] = []
    learners: list[str] = []
    """Empty means that the arm only imputes."""
    sweep: Sweep | None = None
    reference: bool = False
    """Also fit each learner on the data before any gap is made."""
    leaks: bool = False
    """Run each cohort that names `leaks` both without and with them, and skip other cohorts."""
    probes: list[Literal["shap", "traces", "timings", "training", "inspection"]] = []
    imputer: Settings = {}
    learner: Settings = {}
    repair: Repair = Repair()

    @property
    def named_learners(self) -> list[str]:
        return list(dict.fromkeys([*self.learners, *([*self.sweep.base, *self.sweep.meta] if self.sweep else [])]))


class Analysis(Part):
    """What the analyses of a simulation study look at. Changing these refits nothing."""

    metric: str = "auroc"
    focus: str | None = None
    """The strategy that the others are set against; by default the first multiple imputer."""
    baseline: str | None = None
    """The strategy that measures the focus's gain; by default the first."""
    margin: Annotated[float, Field(gt=0)] = 0.01
    """Differences smaller than this count as equivalent."""
    numeric_score: Literal["mse", "rmse"] = "mse"
    """The error whose ratio to the mean's scores imputed numbers."""


class Study(Part):
    """Cohorts x splits x conditions x strategies x learners."""

    format_version: int = FORMAT_VERSION
    name: str = "study"
    goal: Literal["simulate", "recommend"] = "simulate"
    """`recommend` chooses one candidate for one cohort and refits it, as `gapfit compare` does."""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    categories_as_integers: bool = False
    """Number text categories alphabetically, and treat them as numbers from then on."""
    scale: bool = False
    """Treat every ordered column as a number, from 0 to 1 over its training range."""
    ampute_all: bool = False
    """Where a cohort names no columns to ampute, take every predictor but the driver."""
    ampute_test: bool = True
    impute_test: Literal["replay", "self"] = "replay"
    pool_by: PoolBy = "mean"
    competing: Literal["model", "censor"] = "model"
    censoring: Literal["auto", "kaplan-meier", "cox"] = "auto"
    null_risk: Literal["test", "training"] = "test"
    """Whose share of events is the naive prediction that scales the Brier score."""
    splits: Splits = Splits()
    screen: Screen = Screen()
    select: Select = Select()
    analysis: Analysis = Analysis()
    cohorts: list[Cohort] = []
    """Empty in a recipe that takes the user's."""
    mechanism: Settings = {}
    imputer: Settings = {}
    learner: Settings = {}
    arms: dict[str, Arm] = Field(min_length=1)

    @property
    def enabled_arms(self) -> dict[str, Arm]:
        return {name: arm for name, arm in self.arms.items() if arm.enabled}

    @property
    def predicts(self) -> bool:
        """Whether it fits learners, and so needs an outcome."""
        return any(arm.named_learners for arm in self.enabled_arms.values())

    @property
    def data_files(self) -> list[Path]:
        return [cohort.file for cohort in self.cohorts if cohort.file]

    def selection(self, features: int | None = None) -> Selection:
        return Selection(self.screen.missing_limit, self.screen.category_missing_limit, features, self.select.by)
