"""Fitted objects as files: a zip of a manifest and a skops archive, with no pickle in it."""

import io
import json
import zipfile
from collections.abc import Iterable
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from gapfit.data.writing import write_atomically
from gapfit.errors import InputError, listing
from gapfit.storable import storable_types

FORMAT_VERSION = 1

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

    manifest = {"format": "gapfit", "format_version": FORMAT_VERSION, "gapfit_version": version("gapfit")}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
        archive.writestr("fitted.skops", skops.io.dumps(fitted))
    write_atomically(Path(path), buffer.getvalue())


def read_archive(path: str | PathLike[str], trusted: Iterable[str] = ()) -> Any:
    """Load what `write_archive` saved, building only gapfit's types, skops's safe list and `trusted`."""
    import skops.io
    from skops.io.exceptions import UntrustedTypesFoundException

    name = repr(str(path))
    allowed = [*_PLAIN_TYPES, *trusted, *(f"{kind.__module__}.{kind.__name__}" for kind in storable_types())]
    try:
        with zipfile.ZipFile(path) as archive:
            found = json.loads(archive.read("manifest.json"))["format_version"]
            if found > FORMAT_VERSION:
                raise InputError(
                    f"Model file {name} has format {found}, but this gapfit reads up to {FORMAT_VERSION}. "
                    "Upgrade gapfit."
                )
            data = archive.read("fitted.skops")
        return skops.io.loads(data, trusted=allowed)
    except InputError:
        raise
    except UntrustedTypesFoundException as error:
        foreign = sorted(set(skops.io.get_untrusted_types(data=data)) - set(allowed))
        raise InputError(
            f"Model file {name} holds types from outside gapfit: {listing(foreign)}. "
            "If you trust its author, open it in Python with gapfit.load(path, trusted=[...])."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read model file {name}: {error.strerror}. Check the path.") from error
    except Exception as error:
        raise InputError(
            f"{name} is not a gapfit model, or is damaged. Give a file written by `gapfit compare` or `gapfit fit`."
        ) from error
