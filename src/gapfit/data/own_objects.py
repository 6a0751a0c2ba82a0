"""gapfit's own objects in skops's format, without skops, whose import alone loads all of scikit-learn."""

import io
import json
import zipfile
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

_PROTOCOL = 2
_KEY_TYPES = {"builtins.str": str, "builtins.int": int, "builtins.float": float}


class Foreign(Exception):
    """There is something besides plain values, arrays, containers and gapfit's types, which is for skops to handle."""


def dump_own(fitted: Any, kinds: Collection[type]) -> bytes:
    """An archive that skops can load too."""
    # Each value is kept, or a later one could get its id.
    written: dict[int, tuple[Any, dict[str, Any]]] = {}

    def describe(value: Any) -> dict[str, Any]:
        if id(value) not in written:
            kind = value if isinstance(value, type) else type(value)
            node: dict[str, Any] = {
                "__class__": kind.__name__,
                "__module__": kind.__module__,
                "__id__": len(written) + 1,
            }
            written[id(value)] = value, node
            node["__loader__"], more = contents(value, node["__id__"])
            node |= more
        return written[id(value)][1]

    def contents(value: Any, number: int) -> tuple[str, dict[str, Any]]:
        kind = type(value)
        if value is None or kind in (str, int, float, bool):
            return "JsonNode", {"__class__": "str", "content": json.dumps(value), "is_json": True}
        if kind is type and value in _KEY_TYPES.values():
            return "TypeNode", {}
        if kind in (list, tuple):
            return "ListNode" if kind is list else "TupleNode", {"content": list(map(describe, value))}
        if kind is dict:
            key_types = describe(list(map(type, value)))
            return "DictNode", {"key_types": key_types, "content": {key: describe(value[key]) for key in value}}
        if kind is np.ndarray and value.dtype == object and value.ndim == 1:
            return "NdArrayNode", {
                "type": "json",
                "content": list(map(describe, value)),
                "shape": describe(value.shape),
            }
        if (kind is np.ndarray or isinstance(value, np.number | np.bool_)) and not value.dtype.hasobject:
            np.save(array := io.BytesIO(), value, allow_pickle=False)
            archive.writestr(f"{number}.npy", array.getbuffer())
            return "NdArrayNode", {"type": "numpy", "file": f"{number}.npy"}
        if kind in kinds:
            return "ObjectNode", {"content": describe(value.__getstate__())}
        raise Foreign

    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", json.dumps(describe(fitted) | {"protocol": _PROTOCOL}))
    return file.getvalue()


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
