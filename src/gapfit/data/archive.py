"""Fitted objects as files: a skops archive, with no pickle in it, wrapped by `packing`."""

import io
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from typing import Any

import numpy as np

from gapfit.data.own_objects import Foreign, build_own
from gapfit.data.packing import pack, unpack
from gapfit.data.writing import write_atomically
from gapfit.errors import InputError, listing
from gapfit.storable import check_parts, require, storable_types

_PLAIN_TYPES = ["numpy.dtype"]
_ROW_FREE_MODULES = (
    "sklearn.discriminant_analysis",
    "sklearn.ensemble",
    "sklearn.impute._base",
    "sklearn.impute._iterative",
    "sklearn.linear_model",
    "sklearn.naive_bayes",
    "sklearn.pipeline",
    "sklearn.preprocessing",
    "sklearn.tree",
)


def may_hold_rows(estimator: Any) -> bool:
    """Whether another library's estimator may keep training rows: true unless all its parts are known not to."""
    parts = [estimator, *(part for part in estimator.get_params(deep=True).values() if hasattr(part, "fit"))]
    return not all(type(part).__module__.startswith(_ROW_FREE_MODULES) for part in parts)


def write_archive(fitted: Any, path: str | PathLike[str], store_rows: bool) -> None:
    """Save `fitted`. If its `holds_rows` is true, `store_rows` must give the user's consent."""
    if fitted.holds_rows and not store_rows:
        raise InputError(
            "This method keeps the training patients' rows, so anyone with its file could read them. "
            "To save it anyway, pass --store-rows (in Python, store_rows=True), and guard the file like the data."
        )

    import skops.io

    write_atomically(path, pack(skops.io.dumps(fitted)))


def read_archive(path: str | PathLike[str], trusted: Iterable[str] = ()) -> Any:
    """Load what `write_archive` saved, building only gapfit's types, skops's safe list and `trusted`."""
    name = repr(str(path))
    try:
        data = unpack(path)
        with np.errstate(all="ignore"):
            fitted = _built(data, name, trusted)
            require(hasattr(fitted, "save"))
            check_parts(fitted, set())
        return fitted
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{name} is not a gapfit model, or is damaged. Give a file written by `gapfit compare` or `gapfit fit`."
        ) from error


def _built(data: bytes, name: str, trusted: Iterable[str]) -> Any:
    own = {f"{kind.__module__}.{kind.__name__}": kind for kind in storable_types()}
    with zipfile.ZipFile(io.BytesIO(data)) as archive, suppress(Foreign):
        require(all(member.compress_type == zipfile.ZIP_STORED for member in archive.infolist()))
        require(sum(member.compress_size for member in archive.infolist()) <= len(data))
        return build_own(archive, own)

    import skops.io

    allowed = [*_PLAIN_TYPES, *trusted, *own]
    if foreign := sorted(set(skops.io.get_untrusted_types(data=data)) - set(allowed)):
        raise InputError(
            f"Model file {name} holds types from outside gapfit: {listing(foreign)}. "
            "If you trust its author, open it in Python: first import the module that defines a gapfit imputer or "
            "learner, and name any other type in gapfit.load(path, trusted=[...])."
        )
    return skops.io.loads(data, trusted=allowed)
