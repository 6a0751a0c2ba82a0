"""Which columns the splits dropped for their gaps, and how often each of the others was selected."""

import pandas as pd

from gapfit.analysis.simulation.design import Design, Row, Section, Unsupported
from gapfit.analysis.wording import series
from gapfit.errors import counted

_MOST_NAMED = 6


def dropped_and_selected(design: Design) -> Section:
    probes, study = design.stored.probes, design.study
    if not (probes.keys() & {"screen", "selection"} or study.screen.missing_limit < 1):
        raise Unsupported("screen.missing_limit or select.features")
    screened: list[Row] = []
    selected: list[Row] = []
    sentences = []
    for cohort, facts in design.facts.items():
        own = {
            name: probe[(probe["cohort"] == facts.name) & (probe["outcome"] == facts.outcome)]
            for name in ("screen", "selection")
            if (probe := probes.get(name)) is not None
        }
        leaks = [str(name) for name in facts.leaks]
        dropped = _dropped(design, own["screen"], leaks) if "screen" in own else []
        screened += [{"cohort": cohort} | row for row in dropped]
        names = [row["column"] for row in dropped]
        named = series(names) if 0 < len(names) <= _MOST_NAMED else counted(len(names), "column")
        if dropped:
            always = all(row["share_of_splits"] == 1 for row in dropped)
            sentences.append(
                f"In {cohort}, the limit on gaps dropped {named} from {'all' if always else 'some'} splits."
            )
        elif study.screen.missing_limit < 1:
            sentences.append(f"In {cohort}, no column was dropped for its gaps.")
        for size in _sizes(design, cohort) if len(own.get("selection", ())) else ():
            rows = _selected(own["selection"], size, leaks)
            selected += [{"cohort": cohort, "features": size} | row for row in rows]
            always_in = sum(row["share_selected"] == 1 for row in rows)
            sentences.append(
                f"In {cohort}, keeping the top {size} left out no column: there were only {len(rows)}."
                if len(rows) <= size
                else f"In {cohort}, {sum(row['share_selected'] > 0 for row in rows)} of {len(rows)} columns reached "
                f"the top {size} in some split, and {always_in} in all."
            )
    return Section({"screened": pd.DataFrame(screened), "selected": pd.DataFrame(selected)}, sentences)


def _dropped(design: Design, probe: pd.DataFrame, leaks: list[str]) -> list[Row]:
    once = probe[~probe["column"].isin(leaks)].drop_duplicates(["repeat", "fold", "column"])
    splits = design.repeats * design.study.splits.per_repeat
    return [
        {"column": column, "share_of_splits": len(shares) / splits, "missing": shares.mean()}
        for column, shares in once.groupby("column", sort=False)["missing"]
    ]


def _sizes(design: Design, cohort: str) -> list[int]:
    """Several sizes may have been shrunk to suit the cohort, and are then read from its records."""
    settings = {word for each in design.records if each.cohort == cohort for word in each.learner.settings.split()}
    sizes = [int(word.removeprefix("features=")) for word in settings if word.startswith("features=")]
    return sorted(sizes) or [max(design.study.select.features)]


def _selected(probe: pd.DataFrame, size: int, leaks: list[str]) -> list[Row]:
    """Shares are of all rankings, so a column that a split dropped counts as not selected there."""
    ranking = (probe["rank"] == 1).cumsum()
    probe = probe[~ranking.isin(ranking[probe["column"].isin(leaks)])]
    rankings = (probe["rank"] == 1).sum()
    rows = [
        {"column": column, "share_selected": (own["rank"] <= size).sum() / rankings}
        | {"median_rank": own["rank"].median(), "importance": own["importance"].mean()}
        for column, own in probe.groupby("column", sort=False)
    ]
    return sorted(rows, key=lambda row: (-row["share_selected"], row["median_rank"], -row["importance"]))
