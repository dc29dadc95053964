"""The objects in a file, as the API server would get them from kubectl."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from typing import IO, Any

import yaml

from batchline_operator.api.problems import InvalidError
from batchline_operator.manifests import yaml11

FILE_BYTES = 16 * 2**20
EXPANDED_BYTES = 4 * FILE_BYTES
VALUE_BYTES = 32

Document = dict[str, Any]


def read(file: IO[bytes]) -> list[Document]:
    data = file.read(FILE_BYTES + 1)
    if len(data) > FILE_BYTES:
        raise InvalidError([f"the file is over the limit of {FILE_BYTES // 2**20} MiB"])
    try:
        convert = _Converter()
        return [item for value in _values(data) for item in _objects(convert(value))]
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise InvalidError([place + ", ".join(filter(None, [error.problem, error.context]))]) from None
    except yaml.reader.ReaderError as error:
        raise InvalidError([f"byte {error.position}: {error.reason}; save the file as UTF-8 text"]) from None
    except RecursionError:
        raise InvalidError(["it is nested too deeply, or an anchor refers to itself"]) from None
    except ValueError as error:
        raise InvalidError([str(error)]) from None


def _values(data: bytes) -> list[object]:
    try:
        return [json.loads(data)]  # JSON is YAML but for its escapes of characters such as emoji.
    except ValueError:
        return list(yaml11.load_all(data))


def _objects(value: object) -> Iterator[Document]:
    """YAML that does not look like a Kubernetes object at all, such as a chart's values, is passed over."""
    if not isinstance(value, dict) or value.keys().isdisjoint(("apiVersion", "kind", "spec")):
        return
    if not isinstance(value.get("kind"), str):
        raise InvalidError(["kind: is required"])
    if value["kind"].endswith("List") and isinstance(value.get("items"), list):
        for item in value["items"]:
            yield from _objects(item)
    else:
        yield value


class _Converter:
    """Turns YAML's values into JSON's, with aliases expanded up to a limit."""

    def __init__(self) -> None:
        self._room = EXPANDED_BYTES

    def __call__(self, value: object) -> object:
        self._room -= VALUE_BYTES + (len(value) if isinstance(value, str) else 0)
        if self._room < 0:
            raise ValueError("its anchors expand to far more than any manifest holds")
        match value:
            case dict():  # The API server drops a field that is null.
                return {self(key): self(item) for key, item in value.items() if item is not None}
            case list():
                return [self(item) for item in value]
            case float() if not math.isfinite(value):
                raise ValueError(f"JSON has no {value}; put it in quotes")
            case float() if value.is_integer():
                return int(value)
            case str():
                return value.encode().decode()  # Refuses half of a surrogate pair.
            case bytes():
                return value.decode()
            case int() | float() | None:
                return value
        raise ValueError(f"a {type(value).__name__} has no place in a manifest")
