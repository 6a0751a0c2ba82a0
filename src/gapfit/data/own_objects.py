"""gapfit's own objects from a skops archive, without skops, whose import alone loads all of scikit-learn."""

import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

_PROTOCOL = 2
_KEY_TYPES = {"builtins.str": str, "builtins.int": int, "builtins.float": float}


class Foreign(Exception):
    """There is something besides plain values, arrays, containers and gapfit's types, which is for skops to build."""


def build_own(archive: zipfile.ZipFile, kinds: Mapping[str, type]) -> Any:
    """What skops would load. `kinds` are the classes that may be built, by name."""
    root, built = json.loads(archive.read("schema.json")), dict[int, Any]()
    if root["protocol"] != _PROTOCOL:
        raise Foreign

    def build(node: dict[str, Any]) -> Any:
        # An object that several others share is written out for each, under one ID.
        if node["__id__"] not in built:
            built[node["__id__"]] = build_new(node)
        return built[node["__id__"]]

    def build_new(node: dict[str, Any]) -> Any:
        name, content = f"{node['__module__']}.{node['__class__']}", node.get("content", ())
        match node["__loader__"], name:
            case "JsonNode", _:
                return json.loads(content)
            case "TypeNode", _ if name in _KEY_TYPES:
                return _KEY_TYPES[name]
            case "ListNode", "builtins.list":
                return list(map(build, content))
            case "TupleNode", "builtins.tuple":
                return tuple(map(build, content))
            case "DictNode", "builtins.dict":
                pairs = zip(build(node["key_types"]), content.items(), strict=True)
                return {kind(key): build(value) for kind, (key, value) in pairs}
            case "NdArrayNode", _ if node["type"] == "numpy":
                with archive.open(node["file"]) as file:
                    array = np.lib.format.read_array(file, allow_pickle=False)
                if name == "numpy.ndarray":
                    return array
                if array.ndim == 0 and name == f"numpy.{array.dtype.type.__name__}":
                    return array[()]
            case "NdArrayNode", "numpy.ndarray" if len(build(node["shape"])) == 1:
                return np.fromiter(map(build, content), object)
            case "ObjectNode", _ if name in kinds:
                return _instance(kinds[name], build(content))
        raise Foreign

    return build(root)


def _instance(kind: type, state: dict[str, Any] | None) -> Any:
    instance: Any = object.__new__(kind)
    if state is not None:
        getattr(instance, "__setstate__", vars(instance).update)(state)
    return instance
