"""The candidates in order, each set against the recommended one."""

import pandas as pd

from gapfit.analysis.comparison.choice import Losses, standing
from gapfit.analysis.scoring import Scorer
from gapfit.study.held_out import HeldOut

_LEADING = ("brier", "scaled_brier", "auroc", "slope")


def rank_candidates(held_out: HeldOut, losses: Losses, chosen: int) -> pd.DataFrame:
    """A row per candidate, from the lowest Brier score, indexed by its position in `held_out.candidates`.

    The scores are as cross-validated, with no correction for picking among them.
    """
    candidates = held_out.candidates
    order = sorted(range(len(candidates)), key=lambda i: (losses.brier[i], candidates[i].complexity))
    rows = []
    for rank, index in enumerate(order, start=1):
        scorer = Scorer(held_out, index)
        scores = dict(zip(scorer.metrics, scorer.scores(), strict=True))
        scores.update(brier=losses.brier[index], scaled_brier=losses.scaled_brier[index])
        gain = losses.gain(index, chosen)
        verdict = "recommended" if index == chosen else standing(gain)
        rows.append(
            {
                "rank": rank,
                "strategy": candidates[index].strategy,
                "learner": candidates[index].learner,
                **{name: scores.pop(name) for name in _LEADING},
                "difference": gain.estimate,
                "low": gain.low,
                "high": gain.high,
                "standing": verdict,
                "tied": verdict in ("same", "unclear"),
                "recommended": index == chosen,
                **scores,
            }
        )
    return pd.DataFrame(rows, index=order)
