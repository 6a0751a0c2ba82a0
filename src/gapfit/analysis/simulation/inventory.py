"""What was run: cohorts, arms, strategies, settings, the gaps that were made, and what failed."""

from itertools import compress

import pandas as pd

from gapfit.analysis.simulation.design import Design, Row, Section, Unsupported, distinct
from gapfit.analysis.simulation.phrases import condition_name
from gapfit.analysis.simulation.pooled import cohort_risk
from gapfit.analysis.simulation.summaries import describe, fully_paired
from gapfit.data.frames import as_list
from gapfit.study.entries import NO_LEARNER, REFERENCE


def describe_design(design: Design) -> Section:
    manifest = design.stored.manifest
    predictors = [
        facts.overview.predictors.assign(cohort=cohort)[["cohort", *facts.overview.predictors]]
        for cohort, facts in zip(design.cohorts, manifest.cohorts, strict=True)
    ]
    tables = {
        "cohorts": pd.DataFrame(_cohorts(design)),
        "predictors": pd.concat(predictors, ignore_index=True),
        "arms": pd.DataFrame(_arms(design)),
        "methods": pd.DataFrame(_methods(design)),
    }
    return Section(tables)


def _cohorts(design: Design) -> list[Row]:
    stored, rows = design.stored, []
    for cohort, facts in design.facts.items():
        found = [at[0, 0] for series, at in design.records.items() if series.cohort == cohort and not series.leaky]
        if not found:
            continue
        records, overview = stored.records.iloc[found], facts.overview
        row: Row = {"cohort": cohort, "outcome": facts.outcome, "rows": overview.n_rows, "patients": overview.patients}
        row |= {"predictors": len(overview.predictors), "most_features": int(records["features"].max())}
        if design.arms:
            ((_, test),) = stored.predictions(records[:1])
            events, test_events = overview.events or 0, int(test.outcome.cases.sum())
            row |= {"events": events, "event_rate": cohort_risk(design, cohort)}
            row |= {"test_rows": len(test.rows), "test_events": test_events}
            row |= {"events_per_predictor": (events - test_events) / row["most_features"]}
        if overview.horizon is not None:
            row |= {"horizon": overview.horizon, "censored": overview.censored, "competing": overview.competing}
        rows.append(
            row
            | {"incomplete_rows": overview.missingness.rows - overview.missingness.complete_rows}
            | {"amputed": ", ".join(map(str, facts.ampute))}
            | {"driver": "" if facts.driver is None else str(facts.driver), "leaks": ", ".join(map(str, facts.leaks))}
        )
    return rows


def _arms(design: Design) -> list[Row]:
    counts = design.stored.records["arm"].value_counts()
    return [
        {
            "arm": arm,
            "main": arm == design.main,
            "cohorts": ", ".join(distinct(series.cohort for series in found)),
            "mechanisms": ", ".join(design.study.arms[arm].mechanisms),
            "rates": ", ".join(f"{100 * rate:g}%" for rate in design.study.arms[arm].rates),
            "strategies": ", ".join(distinct(str(series.strategy) for series in found)),
            "learners": ", ".join(distinct(series.learner.name for series in found)),
            "records": int(counts[arm]),
        }
        for arm, found in design.every_arm.items()
    ]


def _methods(design: Design) -> list[Row]:
    manifest, study = design.stored.manifest, design.study
    every = [series for found in design.every_arm.values() for series in found]
    kinds = {
        "strategy": (study.imputer, [series.strategy.name for series in every]),
        "learner": (study.learner, [series.learner.name for series in every if series in design.scores]),
        "mechanism": (study.mechanism, [series.condition[0] for series in every if series.condition[1]]),
    }
    return [
        {"kind": kind, "name": name, "meaning": manifest.glossary.get(name, "")}
        | {"settings": ", ".join(_setting(*pair) for pair in settings.get(name.split("+")[0], {}).items())}
        for kind, (settings, names) in kinds.items()
        for name in sorted(distinct(names), key=lambda name: name == REFERENCE)
    ]


def _setting(key: str, value: object) -> str:
    return f"{key}={'/'.join(map(str, as_list(value))).lower()}"


def by_status(design: Design) -> Section:
    """Each cohort's predictors and gaps, in all and by what had happened to the patient."""
    found = {cohort: facts.overview.by_status for cohort, facts in design.facts.items() if facts.overview.by_status}
    if not found:
        raise Unsupported("a folder written by a later version")
    parts = {"rows_by_status": "groups", "characteristics_by_status": "characteristics", "missing_by_status": "missing"}
    return Section(
        {
            name: pd.DataFrame(
                {"cohort": cohort} | row
                for cohort, own in found.items()
                for row in getattr(own, part).to_dict("records")
            )
            for name, part in parts.items()
        }
    )


def achieved_rates(design: Design) -> Section:
    """The share of the listed columns' observed cells that each mechanism hid."""
    if (probe := design.stored.probes.get("missingness")) is None:
        raise Unsupported("a mechanism")
    place = ["cohort", "mechanism", "rate"]
    # An arm with leaks makes the same gaps twice.
    probe = probe.assign(cohort=design.namer.cohort_of(probe)).drop_duplicates([*place, "repeat", "fold", "column"])
    tables = {}
    for name, keys in (("achieved_rates", place), ("achieved_rates_by_column", [*place, "column"])):
        sums = probe.groupby([*keys, "repeat"], sort=False)[["hidden", "observed"]].sum()
        shares = (sums["hidden"] / sums["observed"]).unstack("repeat").loc[sums.index.droplevel("repeat").unique()]
        tables[name] = describe(shares.index.to_frame().to_dict("records"), shares.to_numpy())
    rates = tables["achieved_rates"]
    worst = rates.loc[(rates["mean"] - rates["rate"]).abs().idxmax()]
    sentence = (
        f"The mean share of cells hidden lay furthest from its target under "
        f"{condition_name(worst['mechanism'], worst['rate'])} in {worst['cohort']}, where it was {worst['mean']:.1%}."
    )
    return Section(tables, [sentence])


def failures(design: Design) -> Section:
    """Evaluations that gave no risks, and metrics that the others left undefined. Each fit counts once."""
    records = design.stored.records
    status, unscored = records["status"].to_numpy(), records.reindex(columns=[design.metric]).isna().to_numpy()[:, 0]
    undefined = (status != "ok") | (unscored & (records["learner"] != NO_LEARNER).to_numpy())
    reasons = {}
    if (probe := design.stored.probes.get("failures")) is not None:
        reasons = dict(zip(design.namer.splits(probe), probe["reason"], strict=True))
    rows = []
    for series, positions in design.records.items():
        for repeat, fold in zip(*undefined[positions].nonzero(), strict=True):
            found = status[positions[repeat, fold]]
            usual = (
                "no test patient was complete" if found == "unscorable" else f"these test rows give no {design.metric}"
            )
            rows.append(
                series.labels
                | {"repeat": repeat, "fold": fold, "status": "undefined" if found == "ok" else found}
                | {"reason": reasons.get((series, repeat, fold), usual)}
            )
    if not rows:
        return Section({})
    table = pd.DataFrame(rows)
    counts = ", ".join(f"{count:,} {name}" for name, count in table["status"].value_counts().items())
    total = sum(positions.size for positions in design.records.values())
    sentence = (
        f"Of {total:,} distinct evaluations, {len(rows):,} gave no score ({counts}). Means and tests use the repeats "
        "that remain, which may be the easier ones."
    )
    absent = [
        f"{strategy} had no whole repeat with {panel.learner} in {panel.cohort}"
        for panel in design.panels
        for strategy in compress(panel.strategies, ~fully_paired(design.merit(panel))[1])
    ]
    left_out = [f"{'; '.join(absent)}. Tests and averages across conditions leave these out."] * bool(absent)
    return Section({"failures": table}, [sentence, *left_out])
