"""What the user says about the model whose effects are wanted."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gapfit.data.frames import as_list
from gapfit.data.labels import resolve_column
from gapfit.errors import InputError
from gapfit.registry import MOST_DRAWS


def _with_grids(delta: Any) -> Any:
    return delta if isinstance(delta, Mapping) else {name: [] for name in as_list(delta)}


class ModelOptions(BaseModel):
    """The keywords of `gapfit.effects` that are not about reading the cohort."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    terms: Annotated[list[Any], BeforeValidator(as_list)] = []
    reference: dict[Any, Any] = {}
    per: dict[Any, Annotated[float, Field(gt=0)]] = {}
    delta: Annotated[dict[Any, Annotated[list[float], BeforeValidator(as_list)]], BeforeValidator(_with_grids)] = {}
    method: str = "mice"
    m: Annotated[int, Field(ge=2, le=MOST_DRAWS)] | None = None
    seed: int = 0

    def resolved(self, columns: Sequence[Hashable]) -> "ModelOptions":
        """The same with names spelled as in `columns`, all of which are terms unless some were chosen."""
        terms = list(dict.fromkeys(resolve_column(name, columns, "a term") for name in self.terms or columns))
        update: dict[str, Any] = {"terms": terms}
        for option in ("reference", "per", "delta"):
            given = getattr(self, option).items()
            update[option] = {resolve_column(name, columns, f"a --{option} column"): value for name, value in given}
            for name in update[option].keys() - set(terms):
                raise InputError(f"--{option} names {name!r}, which is not in the model. Add it to --terms.")
        return self.model_copy(update=update)

    @property
    def named(self) -> list[Hashable]:
        return [*self.terms, *self.reference, *self.per, *self.delta]
