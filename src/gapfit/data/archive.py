"""Fitted objects as files: a zip of a manifest and a skops archive, with no pickle in it."""

import hashlib
import io
import json
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from gapfit.data.limits import ALWAYS_UNPACKED, MOST_BYTES, MOST_PACKING
from gapfit.data.own_objects import Foreign, build_own
from gapfit.data.writing import write_atomically
from gapfit.errors import InputError, listing
from gapfit.storable import check_parts, require, storable_types

FORMAT_VERSION = 1

_MOST_MANIFEST_BYTES = 10_000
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

    data = skops.io.dumps(fitted)
    if len(data) > MOST_BYTES:
        raise InputError(
            f"The model takes {len(data) // 10**6:,} MB, and a model file holds up to {MOST_BYTES // 10**6:,}. "
            "Fit it with fewer trees or draws, or a larger min_leaf."
        )
    manifest = {"format": "gapfit", "format_version": FORMAT_VERSION, "gapfit_version": version("gapfit")}
    manifest["sha256"] = hashlib.sha256(data).hexdigest()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("fitted.skops", data)
    write_atomically(Path(path), buffer.getvalue())


def read_archive(path: str | PathLike[str], trusted: Iterable[str] = ()) -> Any:
    """Load what `write_archive` saved, building only gapfit's types, skops's safe list and `trusted`."""
    name = repr(str(path))
    try:
        data = _unpacked(path, name)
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


def _unpacked(path: str | PathLike[str], name: str) -> bytes:
    """The skops archive, once the file is known to be of a format and size that can be read, and unchanged."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"Cannot read model file {name}: {error.strerror}. Check the path.") from error
    with file, zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        packed = file.seek(0, io.SEEK_END)
        if size > min(MOST_BYTES + _MOST_MANIFEST_BYTES, max(ALWAYS_UNPACKED, MOST_PACKING * packed)):
            raise InputError(
                f"Model file {name} unpacks to {size // 10**6:,} MB, more than a model of its size does. "
                "Give a file written by `gapfit compare` or `gapfit fit`."
            )
        # Other methods unpack without a limit, whatever size the file declares.
        require(all(member.compress_type <= zipfile.ZIP_DEFLATED for member in archive.infolist()))
        manifest = json.loads(archive.open("manifest.json").read(_MOST_MANIFEST_BYTES))
        if (found := manifest["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"Model file {name} has format {found}, but this gapfit reads up to {FORMAT_VERSION}. Upgrade gapfit."
            )
        data = archive.open("fitted.skops").read(size)
    # The first files had no digest.
    if "sha256" in manifest and manifest["sha256"] != hashlib.sha256(data).hexdigest():
        raise InputError(f"Model file {name} was changed after it was saved. Get a fresh copy, or fit it again.")
    return data
