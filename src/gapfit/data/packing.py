"""A model file's wrapping: a zip of a manifest and the fitted object's bytes. It imports no heavy library."""

import hashlib
import io
import json
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gapfit.data.limits import ALWAYS_UNPACKED, MOST_BYTES, MOST_PACKING
from gapfit.errors import InputError

FORMAT_VERSION = 1

_MOST_MANIFEST_BYTES = 10_000


class ReadAhead(os.PathLike[str]):
    """The path of a model file that another core is unpacking, while this one imports what the model needs."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = os.fspath(path)
        self.contents = ThreadPoolExecutor(1).submit(unpack, path)

    def __fspath__(self) -> str:
        return self._path

    __str__ = __fspath__


def pack(data: bytes) -> bytes:
    from importlib.metadata import version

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
    return buffer.getvalue()


def unpack(path: str | os.PathLike[str]) -> bytes:
    """What was packed, once the file is known to be of a format and size that can be read, and unchanged."""
    if isinstance(path, ReadAhead):
        return path.contents.result()
    name = repr(str(path))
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
        if any(member.compress_type > zipfile.ZIP_DEFLATED for member in archive.infolist()):
            raise zipfile.BadZipFile
        manifest = json.loads(archive.open("manifest.json").read(_MOST_MANIFEST_BYTES))
        if (found := manifest["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"Model file {name} has format {found}, but this gapfit reads up to {FORMAT_VERSION}. Upgrade gapfit."
            )
        data = archive.open("fitted.skops").read(size)
    # Format 1 does not require the digest.
    if "sha256" in manifest and manifest["sha256"] != hashlib.sha256(data).hexdigest():
        raise InputError(f"Model file {name} was changed after it was saved. Get a fresh copy, or fit it again.")
    return data
