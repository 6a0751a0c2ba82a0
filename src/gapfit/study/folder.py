"""Output folders: one study each, one run at a time, and never over files that are not that study's own."""

from __future__ import annotations

import itertools
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from gapfit.errors import InputError

if TYPE_CHECKING:
    from gapfit.study.manifest import Manifest

FORMAT_VERSION = 1
MANIFEST = Path("predictions", "manifest.json")
OUTPUTS = (
    *("report.html", "summary.json", "records.csv", "study.toml", "model.gapfit", "tables.xlsx"),
    *("tables", "figures", "manuscript"),
)


def obstacle(folder: Path, manifest: Manifest | None, kind: str = "profile") -> str | None:
    """Why a study, or with None a report of this `kind`, may not be written into `folder`."""
    if folder.exists() and not folder.is_dir():
        return "is a file, not a folder"
    if (folder / MANIFEST).exists():
        return "holds a study" if manifest is None else _conflict(folder, manifest)
    if _holds(folder, kind):
        taken = [name for name in ("records.csv", "study.toml", "model.gapfit") if (folder / name).exists()]
    else:
        taken = [name for name in OUTPUTS if (folder / name).exists()]
    taken += [path.parent.name for path in (folder / MANIFEST.parent).glob("[!.]*")]
    return f"already holds {taken[0]!r}, which is not from this study" if taken else None


def _conflict(folder: Path, manifest: Manifest) -> str | None:
    held = manifest.read(folder)
    key, repeats = held.difference(manifest), held.study.splits.repeats
    if key is None:
        is_longer = repeats > manifest.study.splits.repeats and (folder / "records.csv").exists()
        return f"holds this study's results for {repeats} repeats, which fewer would replace" if is_longer else None
    if key.endswith("sha256"):
        return "holds this study's results on other data: the table has changed since"
    return f"holds another study (it differs in {key})"


def _holds(folder: Path, kind: str) -> bool:
    try:
        return json.loads((folder / "summary.json").read_bytes())["kind"] == kind
    except (OSError, ValueError, KeyError, TypeError):
        return False


def free_folder(name: str, is_taken: Callable[[Path], object]) -> Path:
    """`gapfit-NAME` in the working folder, numbered if that is taken by something else."""
    stem = "gapfit-" + (re.sub(r"[^\w.-]+", "-", name).strip("-.") or "results")
    folders = (Path(stem if number == 1 else f"{stem}-{number}") for number in itertools.count(1))
    return next(folder for folder in folders if not is_taken(folder))


def refuse_overwriting(folder: Path, inputs: list[Path]) -> None:
    for path, name in itertools.product(inputs, OUTPUTS):
        if path.resolve().is_relative_to((folder / name).resolve()):
            raise InputError(f"The results could overwrite the input {str(path)!r}. Choose another folder with --out.")


@contextmanager
def locked(folder: Path, check: Callable[[], str | None] = lambda: None) -> Iterator[None]:
    """Hold `folder` for this process, unless `check` finds an obstacle. The system frees it if the process dies."""

    def refuse_obstacle() -> None:
        if problem := check():
            raise InputError(f"{str(folder)!r} {problem}. Nothing was changed; choose another folder with --out.")

    refuse_obstacle()
    lock = FileLock(folder / ".gapfit.lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Folder {str(folder)!r} is in use by another gapfit run. Wait for it, or choose another with --out."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot write in {str(folder)!r}: {error.strerror}. Choose another folder.") from None
    try:
        # Again, since a whole run may have come and gone before the lock was ours.
        refuse_obstacle()
        yield
    finally:
        lock.release()
