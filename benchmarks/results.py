"""The rows of a run as Markdown, the worst ratio first."""

import math

import pandas as pd

from benchmarks.harness import TARGET

USUAL = ("ok", "stopped", "none")
COLUMNS = [
    *["group", "operation", "table", "peer", "fastest", "ratio", "clock", "seconds", "peer_seconds", "score_name"],
    *["score", "peer_score", "falls_short", "megabytes", "peer_megabytes", "status", "peer_status", "seed"],
]


def in_order(rows):
    return pd.DataFrame(rows, columns=COLUMNS).sort_values(["fastest", "ratio"], ascending=[False, True])


def line(row):
    """One contest on one table, for the progress of a run."""
    flags = f"  UNDER {TARGET}x" * (row["ratio"] < TARGET) + "  SCORE" * row["falls_short"]
    problems = "".join(f"  [{row[side]}]" for side in ("status", "peer_status") if row[side] not in USUAL)
    return (
        f"{row['operation']} on {row['table']}: {_ratio(row['ratio'], row['peer_status'])} {row['peer']}; "
        f"{row['seconds']:.3g} / {row['peer_seconds']:.3g} s; {row['score']:.4g} / {row['peer_score']:.4g}; "
        f"{row['megabytes']:.0f} / {row['peer_megabytes']:.0f} MB{flags}{problems}"
    )


def markdown(table):
    """A line for each operation against its fastest peer on each table, and then whatever did not run."""
    operations = table[table["fastest"]].groupby(["group", "operation"], sort=False)
    lines = [
        "| Operation | Fastest peer | Ratio | Worst on | Seconds there | Score | gapfit, peer | MB: gapfit, peer |"
    ]
    lines += ["| --- " * 8 + "|", *(_summary(*names, rows) for names, rows in operations)]
    absent = table[~table["peer_status"].isin(USUAL)]
    notes = [f"- {row.operation}, {row.peer}: {row.peer_status}" for row in absent.itertuples()]
    notes += [f"- {row.operation} on {row.table}: {row.status}" for row in table[table["status"] != "ok"].itertuples()]
    return "\n".join([*lines, "", *dict.fromkeys(notes)])


def _summary(group, operation, rows):
    """Scores are means, and memory the most, over the tables on which both sides finished."""
    worst, best = rows.iloc[0], rows.iloc[-1]
    ratios = " to ".join(dict.fromkeys(_ratio(row["ratio"], row["peer_status"]) for row in (worst, best)))
    both = rows[rows["peer_status"] == "ok"] if (rows["peer_status"] == "ok").any() else rows
    scores = ", ".join(_number(both[side].mean(), ".3f") for side in ("score", "peer_score"))
    cells = [
        f"{group}: `{operation}`",
        "; ".join(rows["peer"].unique()),
        f"**{ratios}**" if worst["ratio"] < TARGET else ratios,
        worst["table"],
        ", ".join(_number(worst[side], ".3g") for side in ("seconds", "peer_seconds")),
        worst["score_name"],
        f"**{scores}**" if rows["falls_short"].any() else scores,
        ", ".join(_number(both[side].max(), ",.0f") for side in ("megabytes", "peer_megabytes")),
    ]
    return f"| {' | '.join(cells)} |"


def _ratio(ratio, status):
    if math.isnan(ratio):
        return "-"
    return ">" * (status == "stopped") + _number(ratio, ".2f" if ratio < 1 else ".1f" if ratio < 10 else ",.0f") + "x"


def _number(value, style):
    return "-" if math.isnan(value) else format(value, style)
