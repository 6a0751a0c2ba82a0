"""The mark of a class that a model file may contain, and the checks of what such a file holds."""

from typing import Any

import numpy as np


class Storable:
    """Subclasses are the only gapfit types that loading a file will build.

    Their state is numbers, text, arrays, lists, dicts and other storables. Their import paths and
    attribute names are part of the file format.
    """

    def check_loaded(self) -> None:
        """Raise if the state from a file is unsound. Its parts have been checked already.

        Kernels check shapes themselves. A class must check any values that it has a kernel use as indices.
        """


def storable_types(root: type = Storable) -> set[type]:
    """Every subclass that has been imported."""
    children: list[type] = root.__subclasses__()
    return {kind for child in children for kind in (child, *storable_types(child))}


def check_parts(loaded: Any, done: set[int]) -> None:
    """Check each storable within `loaded`, from the inside out, except those whose id is in `done`."""
    if isinstance(loaded, str | int | float | type) or id(loaded) in done:
        return
    if isinstance(loaded, np.ndarray):
        parts: Any = loaded.flat if loaded.dtype == object else ()
    elif isinstance(loaded, dict):
        parts = [*loaded, *loaded.values()]
    else:
        parts = loaded if isinstance(loaded, list | tuple | set) else getattr(loaded, "__dict__", {}).values()
    for part in list(parts):
        check_parts(part, done)
    if isinstance(loaded, Storable):
        # Through the class, since a file could give the object an attribute of this name.
        type(loaded).check_loaded(loaded)
    done.add(id(loaded))


def require(sound: Any) -> None:
    if not sound:
        raise ValueError("The parts of a fitted model do not fit together.")


def require_indices(indices: np.ndarray, low: int, stop: int) -> None:
    """Whole numbers, from `low` up to but not including `stop`."""
    require(indices.dtype.kind in "iu" and (indices.size == 0 or low <= indices.min() <= indices.max() < stop))
