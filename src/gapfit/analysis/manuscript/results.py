"""The results paragraph, by topic. Its numbers are those of the report's tables."""

from gapfit.analysis.manuscript.facts import Facts
from gapfit.analysis.manuscript.size import CONVENTION, HELD_OUT
from gapfit.analysis.printed import percent, typeset
from gapfit.analysis.wording import series, with_interval
from gapfit.errors import counted

_REPORTED = {
    "auroc": ("AUROC", 3),
    "harrell_c": ("Harrell's C", 3),
    "brier": ("Brier score", 3),
    "scaled_brier": ("scaled Brier score", 3),
    "slope": ("calibration slope", 2),
    "oe_ratio": ("observed/expected ratio", 2),
}


def estimated(estimate: float, low: float, high: float, decimals: int = 3, label: str = "") -> str:
    return typeset(with_interval(estimate, low, high, decimals, label))


def participants(facts: Facts) -> list[str]:
    overview, sentences = facts.overview, []
    rows, events = overview.n_rows, overview.events or 0
    if excluded := overview.rows_read - rows:
        lacking = "the outcome or the follow-up time" if facts.timed else "the outcome"
        sentences.append(f"Of {counted(overview.rows_read, 'record')}, we excluded {excluded:,} that lacked {lacking}.")
    whom = counted(overview.patients, "patient")
    whom = f"{whom}, of whom" if facts.unit == "patient" else f"{counted(rows, 'record')} of {whom}, of which"
    # With censoring, events over patients would understate the risk.
    share = "" if overview.censored else f" ({percent(events / rows)})"
    ends = [f"{events:,}{share} had the event{facts.within}"]
    if overview.competing:
        ends.append(f"{overview.competing:,} had a competing event")
    if overview.censored:
        ends.append(f"{overview.censored:,} {'were' if overview.censored > 1 else 'was'} censored by then")
    sentences.append(f"The analysis included {whom} {series(ends)} (Table 1).")
    if overview.median_follow_up is not None:
        sentences.append(f"Median follow-up was {overview.median_follow_up:.6g} [unit of time] (reverse Kaplan-Meier).")
    return sentences


def gaps(facts: Facts) -> list[str]:
    missingness = facts.overview.missingness
    with_gaps = missingness.by_column.query("missing > 0")
    if with_gaps.empty:
        return ["No predictor had a missing value."]
    worst = series(f"{row['column']} ({percent(row['share'])})" for row in with_gaps.head(3).to_dict("records"))
    return [
        f"Values were missing in {len(with_gaps):,} of {counted(len(missingness.by_column), 'predictor')}, "
        f"{'most often' if len(with_gaps) > 3 else 'namely'} {worst}, and "
        f"{counted(missingness.complete_rows, facts.unit)} ({percent(missingness.complete_rows / missingness.rows)}) "
        "had complete data."
    ]


def sample_size(facts: Facts) -> list[str]:
    if (size := facts.size) is None:
        return []
    r2 = dict(zip(size.table["basis"], size.table["cox_snell_r2"], strict=True))
    bases = {HELD_OUT: "the cross-validated Cox-Snell R²", CONVENTION: "the conventional R²"}
    needs = [f"{needed:,} at {bases[basis]} of {r2[basis]:.3f}" for basis, needed in size.needed.items()]
    met = [size.patients >= needed for needed in size.needed.values()]
    which = "both" if met[1:] else "this"
    verdict = f"met {which}" if all(met) else f"fell short of {which}"
    if len(set(met)) > 1:
        verdict = f"met only the {'first' if met[0] else 'second'}"
    return [
        f"With {counted(size.parameters, 'candidate parameter')}, there were {size.events_per_parameter:.1f} events "
        f"per parameter. The minimum number of patients for a regression was {series(needs)}; the cohort {verdict}."
    ]


def selection(facts: Facts) -> list[str]:
    verdict, ranking = facts.analysis.verdict, facts.analysis.ranking
    chosen = facts.candidate(verdict.strategy, verdict.learner)
    sentences = [f"We left out {counted(facts.failed, 'candidate')} that could not be fitted in every fold."][
        : facts.failed
    ]
    if not verdict.useful:
        return [
            *sentences,
            "No model was shown to predict better than giving every patient the overall risk, so none is proposed for "
            f"use; the figures that follow are for {chosen}.",
        ]
    if len(ranking) == 1:
        return [*sentences, f"The model was {chosen}."]
    sentences.append(f"Of {len(ranking)} candidates, {chosen} was selected.")
    if not (best := ranking.iloc[0])["recommended"]:
        gain = estimated(best["difference"], best["low"], best["high"], 4, "95% CI ")
        sentences.append(
            f"The lowest Brier score was that of {facts.candidate(best['strategy'], best['learner'])}, whose scaled "
            f"Brier score was higher by {gain}."
        )
    words = {"same": "equivalent to it", "unclear": "not distinguishable from it", "better": "better", "worse": "worse"}
    counts = {word: int((ranking["standing"] == standing).sum()) for standing, word in words.items()}
    told = series(f"{count} {'was' if count == 1 else 'were'} {word}" for word, count in counts.items() if count)
    if len(found := [word for word, count in counts.items() if count]) == 1:
        return [*sentences, f"{'The other was' if len(ranking) == 2 else 'All the others were'} {found[0]}."]
    return [*sentences, f"Of the others, {told}."]


def performance(facts: Facts) -> list[str]:
    scores = facts.analysis.performance.set_index("metric").to_dict("index")
    figures = [
        f"{'the ' * (metric != 'harrell_c')}{label} {'was ' * (metric == 'auroc')}"
        + estimated(row["estimate"], row["low"], row["high"], decimals, "95% CI " * (metric == "auroc"))
        for metric, (label, decimals) in _REPORTED.items()
        if (row := scores.get(metric))
    ]
    corrected = " and after correction for selection" * (len(facts.analysis.ranking) > 1)
    return [f"In held-out {'sites' if facts.analysis.sites else 'patients'}{corrected}, {series(figures)}."]


def stability(facts: Facts) -> list[str]:
    if facts.refits.instability is None or not facts.analysis.verdict.useful:
        return []
    change = 100 * facts.refits.instability.mean_absolute_change
    return [f"Refitting on bootstrap samples changed a patient's risk by {change:.2g} percentage points on average."]


def withheld(facts: Facts) -> list[str]:
    if facts.refits.in_use is None or not facts.analysis.verdict.useful:
        return []
    row = facts.refits.in_use.unmeasured.iloc[0]
    return [
        f"Of the predictors, withholding {row['column']} cost most, with a loss in scaled Brier score of "
        f"{estimated(row['loss'], row['low'], row['high'])}."
    ]


def strategies(facts: Facts) -> list[str]:
    contrasts = facts.analysis.contrasts
    if (against_mean := contrasts[contrasts["reference"] == "mean"]).empty:
        return []
    lead = f"With the learner held fixed, and after Holm's adjustment for {counted(len(contrasts), 'contrast')},"
    better = against_mean[against_mean["standing"] == "better"].sort_values("difference", ascending=False)
    if better.empty:
        return [f"{lead} no strategy was shown to improve on mean imputation."]
    top = better.iloc[0]
    gain = estimated(top["difference"], top["low"], top["high"], 3, "95% CI ")
    return [
        f"{lead} {len(better)} of {len(against_mean)} comparisons favoured another strategy over mean imputation; the "
        f"largest gain in scaled Brier score among them was {gain}, for "
        f"{facts.candidate(top['strategy'], top['learner'])}."
    ]
