"""The most accurate of several imputers, by repeated masking."""

from typing import Annotated, Any

import numpy as np
from annotated_types import Interval

from gapfit.errors import InputError
from gapfit.impute.base import Imputer
from gapfit.impute.masking import Criterion, mask_and_score
from gapfit.registry import Count
from gapfit.seeds import derive_seed


class BestImputer(Imputer):
    """Hide `rate` of the training cells `repeats` times, and then be the candidate that restored them best.

    `candidates` are names with commas between them. Each has its default settings, and gives one table.
    They are ranked `by` the score over all columns, or by the RMSE of the numbers in SDs. `complete_rows`
    holds the contest among the complete rows, if there are enough; the winner is fitted on all rows.
    Afterwards `choice_` names the winner, `chosen_` is it, and `scores_` ranks the candidates.
    """

    summary = "Uses whichever of several imputers best restores training values that were hidden for the purpose."

    def __init__(
        self,
        *,
        candidates: str = "knn,bpca,ppca,missforest",
        repeats: Count = 5,
        rate: Annotated[float, Interval(gt=0, lt=1)] = 0.2,
        complete_rows: bool = False,
        by: Criterion = "score",
        clip: bool = True,
        random_state: Any = None,
    ) -> None:
        self.candidates = candidates
        self.repeats = repeats
        self.rate = rate
        self.complete_rows = complete_rows
        self.by = by
        self.clip = clip
        self.random_state = random_state

    @property
    def holds_rows(self) -> bool:
        fitted = [self.chosen_] if hasattr(self, "chosen_") else self._candidates().values()
        return any(imputer.holds_rows for imputer in fitted)

    def inspection(self) -> dict[str, list[dict[str, Any]]]:
        """The ranking of the candidates, and their figures in each masking."""
        return {"imputer_choice": self.scores_, "imputer_maskings": self.maskings_}

    def _candidates(self) -> dict[str, Imputer]:
        # The registry imports this module.
        from gapfit.impute import make_imputer

        names = [name.strip().lower() for name in self.candidates.split(",") if name.strip()]
        if not names or "best" in names:
            raise InputError(f"BestImputer was given candidates={self.candidates!r}. Name others, as in 'knn,ppca'.")
        made = {name: make_imputer(name, clip=self.clip) for name in names}
        return {name: each.set_params(m=1) if each.n_draws > 1 else each for name, each in made.items()}

    def learn(self, values: np.ndarray, seed: int, needed: np.ndarray) -> list[np.ndarray]:
        candidates = self._candidates()
        masking = mask_and_score(
            candidates,
            values,
            self.layout_,
            derive_seed(seed, "masking"),
            repeats=self.repeats,
            rate=self.rate,
            complete_rows=self.complete_rows,
            groups=self._groups,
        )
        ranking = masking.ranking(self.by)
        self.choice_: str = ranking[0]["imputer"]
        judged_on = {"rows": masking.rows, "complete_rows": masking.complete_rows}
        self.scores_ = [row | {"chosen": row["imputer"] == self.choice_} | judged_on for row in ranking]
        self.maskings_ = masking.repeats()
        self.chosen_: Imputer = candidates[self.choice_]
        return self.chosen_.fit_matrix(values, self.layout_, seed, needed, groups=self._groups)

    def fill(self, values: np.ndarray, draw: int) -> np.ndarray:
        return self.chosen_.fill_matrix(values)[0]
