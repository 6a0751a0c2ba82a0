"""`compare`: a study of one cohort as it is, whose goal is a recommendation."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gapfit.api.engine import Out, execute
from gapfit.api.inputs import locate
from gapfit.api.results import Comparison
from gapfit.audit import CohortOptions
from gapfit.data.frames import as_list
from gapfit.errors import InputError
from gapfit.learn import parse_learner
from gapfit.model.strategy import parse_strategy
from gapfit.options import split_list
from gapfit.study.checks import check_study
from gapfit.study.entries import Catalogue, WrongKey
from gapfit.study.runner import count_workers
from gapfit.study.spec import Cohort, Study
from gapfit.study.tables import read_cohort
from gapfit.validated import validated

_STRATEGIES = ("mean", "mean+indicator", "mean+bagged", "mice", "missforest")
_BESIDE_THE_REGRESSION = ("forest", "xgboost", "blend")
_ONE_REPEAT_ABOVE = 5_000


def compare(
    data: Any,
    outcome: Any,
    *,
    subgroups: Any = None,
    strategies: Any = None,
    learners: Any = None,
    repeats: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    out: Out = None,
    store_rows: bool = False,
    **options: Any,
) -> Comparison:
    """Find which missing-data strategy and learner to use together, by repeated five-fold cross-validation.

    Parameters
    ----------
    data : a DataFrame, or the path of a table in any format of docs/files.md
    outcome : the column to predict
    subgroups : columns in each of whose groups performance is reported; a number is cut into thirds
    strategies, learners : names, or scikit-learn imputers and classifiers
    repeats : by default 3, and 1 above 5,000 rows
    jobs : worker processes; by default one for each core. Results do not depend on it
    out : a folder to write as the work goes on, so that it can be resumed; or call `save` afterwards
    store_rows : consent to save a recommended model that keeps patients' rows
    options : `event`, `time`, `horizon`, `censored`, `drop`, `keep`, `keep_all`, `missing`, `id`, `site`, `sheet`
        and `encoding`, as on the command line. With `site`, the recommendation rests on held-out sites

    Raises `OpenQuestions`, an `InputError`, if a column probably gives the outcome away or a value
    probably means "missing".
    """
    workers = count_workers(jobs)
    supplied: dict[tuple[str, str], Any] = {}
    if learners is None:
        learners = ["logistic" if options.get("time") is None else "cox", *_BESIDE_THE_REGRESSION]
    learner_names = _names("learner", learners, parse_learner, supplied)
    if strategies is None:
        fitted = [supplied.get(("learner", name)) or parse_learner(name) for name in learner_names]
        strategies = [*_STRATEGIES, *["native"] * any(learner.takes_gaps for learner in fitted)]
    arm = {"strategies": _names("strategy", strategies, parse_strategy, supplied), "learners": learner_names}

    name, path, frame = locate(data)
    chosen = validated(CohortOptions, {"outcome": outcome, **options})
    entry = validated(Cohort, {"name": name, "data": path, "subgroups": subgroups, **dict(chosen)})
    cohort, frame = read_cohort(entry, frame)
    if repeats is None:
        repeats = 1 if len(frame) > _ONE_REPEAT_ABOVE else 3
    design = {"name": name, "goal": "recommend", "seed": seed, "splits": {"repeats": repeats}}
    catalogue = Catalogue(validated(Study, design | {"cohorts": [cohort], "arms": {"main": arm}}), supplied)
    try:
        check_study(catalogue)
    except WrongKey as error:
        raise InputError(error.problem) from None
    result = execute(catalogue, [frame], out, workers, store_rows=store_rows)
    assert isinstance(result, Comparison)
    return result


def _names(kind: str, given: Any, parse: Callable[[Any], Any], supplied: dict[tuple[str, str], Any]) -> list[str]:
    """A name for each candidate. A caller's own objects are named after their class, and put in `supplied`."""
    if isinstance(given, str):
        given = split_list([given])
    names, classes = [], Counter[str]()
    # Some estimators can be iterated over, and must not be taken for lists.
    for item in [given] if hasattr(given, "fit") else as_list(given):
        parsed = parse(item)
        if isinstance(item, str):
            names.append(parsed.name if kind == "strategy" else item.strip().lower())
            continue
        name = type(item).__name__
        classes[name] += 1
        if classes[name] > 1:
            name = f"{name}-{classes[name]}"
        if kind == "strategy":
            parsed = replace(parsed, base=name)
            name = parsed.name
        supplied[kind, name] = parsed
        names.append(name)
    if not names:
        raise InputError(f"No {kind} is named. Name at least one, or leave the option out.")
    return list(dict.fromkeys(names))
