"""Spoil the models in a folder, one stored value at a time, and print each that is neither refused nor harmless.

Run with NUMBA_BOUNDSCHECK=1, under which a kernel that leaves an array raises where it would otherwise read on.
"""

import importlib
import pkgutil
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import gapfit
from gapfit.storable import Storable, check_parts, storable_types


def stored_values(owner, path=""):
    """Each array, whole number and list of them, as (kind, container, key)."""
    if isinstance(owner, Storable):
        owner, path = vars(owner), f"{type(owner).__module__}.{type(owner).__name__}"
        named = [(f"{path}.{key}", key) for key in owner]
    elif isinstance(owner, dict | list):
        named = [(f"{path}[]", key) for key in (owner if isinstance(owner, dict) else range(len(owner)))]
    else:
        return
    for kind, key in named:
        value = owner[key]
        if type(value) is int or (isinstance(value, np.ndarray) and value.size and value.dtype.kind in "fiub"):
            yield kind, owner, key
        else:
            yield from stored_values(value, kind)


def spoiled(value):
    if isinstance(value, int):
        yield from {"negative": -3, "zero": 0, "larger": value + 1, "huge": 2**40}.items()
        return
    yield from {"shorter": value[:-1], "empty": value[:0], "longer": np.concatenate([value, value])}.items()
    yield "deeper", value[None]
    if value.ndim > 1:
        yield from {"narrower": value[:, :-1].copy(), "wider": np.hstack([value, value])}.items()
    yield "retyped", value.astype(np.int64 if value.dtype.kind == "f" else float)
    if value.dtype.kind == "f":
        yield from {"nan": value * np.nan, "huge": np.full_like(value, 1e30), "negated": -1 - value}.items()
    elif value.dtype.kind != "b":
        limits = np.iinfo(value.dtype)
        yield from {"zero": value * 0, "shifted": value + 1}.items()
        for place in (0, min(1, value.size - 1), value.size // 2, -1):
            for extreme in (limits.min, min(limits.max, 2**31 - 2)):
                one = value.copy()
                one.flat[place] = extreme
                yield f"{extreme} at {place}", one


def fault(model, patients):
    try:
        check_parts(model, set())
    except Exception as error:
        # Loading turns any error into a refusal, but this one would not have been raised.
        return "a kernel left an array" if str(error) == "index is out of bounds" else None
    try:
        if isinstance(model, gapfit.RiskModel):
            answer = model.assess(patients).query("note == ''").risk
        else:
            answer = model.transform(patients).select_dtypes("number")
    except gapfit.InputError:
        return None
    except Exception as error:
        return repr(error)[:100]
    return None if np.isfinite(answer).all(axis=None) else "an answer is not finite"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    folder, seen = Path(sys.argv[1]), set()
    patients = pd.read_csv(folder / "patients.csv")
    for path in sorted(folder.glob("*.gapfit")):
        model = gapfit.load(path)
        for kind, owner, key in list(stored_values(model)):
            if kind not in seen:
                seen.add(kind)
                print(kind, file=sys.stderr, flush=True)
                sound = owner[key]
                for how, owner[key] in spoiled(sound):
                    if found := fault(model, patients):
                        print(f"{path.stem}: {kind}, {how}: {found}", flush=True)
                owner[key] = sound
    known = storable_types()
    for module in pkgutil.walk_packages(gapfit.__path__, "gapfit."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    for kind in storable_types() - known:
        # A study's own are never saved.
        if not kind.__module__.startswith("gapfit.study"):
            print(f"{kind} is unknown to gapfit.load in a new process")
