"""Files of a result folder that someone has edited, and that a run is about to replace."""

import itertools
import logging
from pathlib import Path

from gapfit.data.writing import write_atomically


def keep_edited(path: Path) -> None:
    """Copy the file to the first free name like methods-edited-1.txt, and say so."""
    asides = (path.with_stem(f"{path.stem}-edited-{number}") for number in itertools.count(1))
    aside = next(aside for aside in asides if not aside.exists())
    write_atomically(aside, path.read_bytes())
    logging.getLogger("gapfit").warning("%s was edited, so that version is kept as %s.", path, aside.name)
