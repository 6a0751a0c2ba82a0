"""What a result folder records about its study, so that it can be resumed and reported without the data."""

import json
import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from itertools import chain
from pathlib import Path
from typing import Any

import joblib
from pydantic import BaseModel

from gapfit.ampute import MECHANISMS
from gapfit.audit.grouping import Grouping
from gapfit.audit.options import Label
from gapfit.audit.overview import Overview
from gapfit.audit.small_table import Table
from gapfit.data.writing import write_atomically
from gapfit.errors import InputError
from gapfit.study.cohorts import Prepared
from gapfit.study.entries import REFERENCE, Catalogue, Entry, with_defaults
from gapfit.study.files import write_study
from gapfit.study.folder import FORMAT_VERSION, MANIFEST
from gapfit.study.review import review_cohort
from gapfit.study.spec import Study
from gapfit.study.tasks import Task

_PACKAGES = ("gapfit", "numpy", "pandas", "scipy", "scikit-learn", "numba", "xgboost", "xgboost-cpu")


class CohortFacts(BaseModel):
    name: str
    outcome: str
    overview: Overview
    ampute: list[Label]
    driver: Label | None
    leaks: list[Label]
    review: dict[str, Table] = {}
    """The tables of `study.review`."""
    sites: Grouping | None = None
    subgroups: list[Grouping] = []


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    study: Study
    supplied: dict[str, str]
    """A digest of each Python object that stood in for a name."""
    cohorts: list[CohortFacts]
    tasks: list[str]
    candidates: list[tuple[str, str, tuple[int, ...]]]
    """Each strategy and learner that were paired, and the pair's complexity."""
    members: dict[str, int]
    """How many models each strategy averages."""
    glossary: dict[str, str]
    versions: dict[str, str]
    rule: Table | None = None
    """The exits of a comparison's best frugal tree, refitted on all rows."""
    second_stage: list[str] = []
    """The tasks that refit a comparison's chosen candidate. They have no place in the records."""

    @classmethod
    def of(cls, catalogue: Catalogue, cohorts: list[Prepared], tasks: list[Task]) -> "Manifest":
        study = catalogue.study
        entries: dict[tuple[str, str], Entry] = {}
        for arm in study.enabled_arms:
            for entry in chain.from_iterable(catalogue.entries(arm).values()):
                entries.setdefault((entry.strategy, entry.learner), entry)
        glossary = {strategy: entry.plan.summary for (strategy, _), entry in entries.items()}
        for (_, learner), entry in entries.items():
            if entry.method:
                named = entry.sweep.learners if entry.sweep else {learner: entry.method.learner}
                glossary |= {name: each.summary for name, each in named.items()}
        glossary |= {name: MECHANISMS[name].summary for arm in study.enabled_arms.values() for name in arm.mechanisms}
        if REFERENCE in glossary:
            glossary[REFERENCE] = "The data before any gap is made. Gaps that they came with get the mean."
        facts = [
            CohortFacts(
                name=each.data.name,
                outcome=each.data.outcome_name,
                overview=Overview.of(each.audit),
                ampute=each.data.ampute,
                driver=each.data.driver,
                leaks=each.data.leaks,
                sites=each.audit.sites,
                subgroups=each.subgroups,
                review=review_cohort(study, each.data, [o.data for o in cohorts if o.data.family == each.data.family]),
            )
            for each in cohorts
        ]
        return cls(
            study=with_defaults(study),
            supplied={" ".join(key): joblib.hash(value) for key, value in catalogue.supplied.items()},
            cohorts=facts,
            tasks=[task.name for task in tasks],
            candidates=[(*names, entry.complexity) for names, entry in entries.items()],
            members={strategy: entry.plan.members for (strategy, _), entry in entries.items()},
            glossary=glossary,
            versions=_versions(),
        )

    def write(self, folder: Path) -> None:
        """Write it, and study.toml for people to read and rerun."""
        write_atomically(folder / MANIFEST, json.dumps(self.model_dump()).encode())
        write_study(self.study, folder / "study.toml")

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            table = json.loads((folder / MANIFEST).read_bytes())
            if (found := table["format_version"]) <= FORMAT_VERSION:
                return cls.model_validate(table)
        except OSError:
            raise InputError(
                f"Folder {str(folder)!r} holds no stored predictions. Give one written by `gapfit compare` or "
                "`gapfit run`."
            ) from None
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{str(folder / MANIFEST)!r} is damaged. Run the study again in a new folder.") from None
        raise InputError(
            f"Folder {str(folder)!r} has format {found}, but this gapfit reads up to {FORMAT_VERSION}. Upgrade gapfit."
        )

    def difference(self, other: "Manifest") -> str | None:
        """The first thing that would make the two studies' tasks differ, if any."""
        return _first_difference(self._identity(), other._identity(), "")

    def _identity(self) -> dict[str, Any]:
        study = with_defaults(self.study.model_copy(update={"arms": self.study.enabled_arms}))
        free = {
            "name": True,
            "analysis": True,
            "splits": {"repeats"},
            "cohorts": {"__all__": {"data", "source"}},
        }
        if not any(cohort.time is not None for cohort in study.cohorts):
            free["censoring"] = True
        table = json.loads(study.model_dump_json(exclude=free))  # type: ignore[arg-type]
        # The order of arms decides the order of a cell's records.
        return table | {"the order of arms": list(table["arms"]), "the estimators given": self.supplied}


def _first_difference(ours: Any, theirs: Any, key: str) -> str | None:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        pairs = [(ours.get(name), theirs.get(name), f"{key}.{name}".lstrip(".")) for name in ours | theirs]
    elif key == "cohorts" and len(ours) == len(theirs):
        pairs = [(*pair, f"cohorts[{index}]") for index, pair in enumerate(zip(ours, theirs, strict=True))]
    else:
        return None if ours == theirs else key
    return next(filter(None, (_first_difference(*pair) for pair in pairs)), None)


def _versions() -> dict[str, str]:
    found = {"Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
