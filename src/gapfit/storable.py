"""The mark of a class that a model file may contain."""


class Storable:
    """Subclasses are the only gapfit types that loading a file will build.

    Their state is numbers, text, arrays, lists, dicts and other storables. Their import paths and
    attribute names are part of the file format.
    """


def storable_types(root: type = Storable) -> set[type]:
    """Every subclass that has been imported."""
    children: list[type] = root.__subclasses__()
    return {kind for child in children for kind in (child, *storable_types(child))}
