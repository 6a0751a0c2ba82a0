"""All that is learned from refitting the chosen candidate."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gapfit.analysis.comparison.in_use import InUse, analyse_stress
from gapfit.analysis.comparison.instability import Instability, analyse_instability
from gapfit.analysis.comparison.tables import tables_of
from gapfit.study.held_out import Candidate, HeldOut
from gapfit.study.second_stage import Refits


@dataclass(frozen=True, eq=False)
class RefitAnalysis:
    """A part is None if its fits failed, or the folder was stored without them."""

    in_use: InUse | None = None
    instability: Instability | None = None

    def tables(self) -> dict[str, pd.DataFrame]:
        return tables_of(self.in_use, self.instability)

    @property
    def sentences(self) -> list[str]:
        use = self.in_use
        of_use = [use.unmeasured_summary, use.heavier_summary, use.importance_summary] if use else []
        return of_use + ([self.instability.summary] if self.instability else [])


NO_REFITS = RefitAnalysis()


def analyse_refits(held_out: HeldOut, chosen: Candidate, refits: Refits) -> RefitAnalysis:
    """`held_out` is from ordinary cross-validation, whose first repeat the refits share."""
    risk, folds = held_out.risks[held_out.candidates.index(chosen), 0], held_out.folds[0]
    refitted = np.isin(folds, refits.folds)
    return RefitAnalysis(
        analyse_stress(refits.stress, held_out.outcome, int(folds.max()) + 1) if len(refits.stress) else None,
        analyse_instability(risk[refitted], refits.risks, folds[refitted]),
    )
