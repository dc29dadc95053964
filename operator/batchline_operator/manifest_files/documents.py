"""Reads the objects in a YAML or JSON file, as the API server would get them from kubectl."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any, TypeVar

import yaml

from batchline_operator.api.validation import InvalidError
from batchline_operator.manifest_files import limits, yaml11

T = TypeVar("T")

# Matches the start of each key or value. A string is matched whole, so that nothing inside it counts.
JSON_VALUE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]|[^\s,:\[\]{}"]++')
JSON_START = re.compile(r"\s*+[\[{]")

Document = dict[str, Any]


def read(file: IO[bytes]) -> list[Document]:
    """The Kubernetes objects in a file. Raises InvalidError if it is malformed or over a limit."""
    data = file.read(limits.FILE_BYTES + 1)
    if len(data) > limits.FILE_BYTES:
        raise InvalidError([f"the file is over the limit of {limits.FILE_BYTES // 2**20} MiB"])
    try:
        return list(
            _limit_count(item for value in _limit_count(_parse(data)) for item in _objects(_as_json(value)))
        )
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        raise InvalidError([place + ", ".join(filter(None, [error.problem, error.context]))]) from None
    except yaml.reader.ReaderError as error:
        raise InvalidError([f"byte {error.position}: {error.reason}; save the file as UTF-8 text"]) from None
    except RecursionError:
        raise InvalidError([limits.TOO_DEEP]) from None
    except ValueError as error:
        raise InvalidError([str(error)]) from None


def _parse(data: bytes) -> Iterable[object]:
    """Parse the data as JSON if it is JSON, and otherwise as YAML documents.

    The YAML parser rejects JSON's escapes of characters such as emoji. JSON that has too many values goes to
    the YAML parser all the same, which reports the limit.
    """
    with suppress(ValueError):
        text = data.decode(json.detect_encoding(data))
        if JSON_START.match(text) and not any(islice(JSON_VALUE.finditer(text), limits.VALUES, None)):
            return [json.loads(text)]
    return yaml11.load_all(data)


def _limit_count(items: Iterable[T]) -> Iterator[T]:
    for count, item in enumerate(items, 1):
        limits.check_count(count, limits.DOCUMENTS, "documents")
        yield item


def _objects(value: object) -> Iterator[Document]:
    """Yield the value if it is a Kubernetes object, or its items if it is a List.

    YAML that does not look like an object at all, such as a chart's values, is ignored.
    """
    if not isinstance(value, dict) or value.keys().isdisjoint(("apiVersion", "kind", "spec")):
        return
    if not isinstance(value.get("kind"), str):
        raise InvalidError(["kind: is required"])
    if value["kind"].endswith("List") and isinstance(value.get("items"), list):
        for item in value["items"]:
            yield from _objects(item)
    else:
        yield value


def _as_json(value: object, depth: int = 1) -> object:
    """A copy of the value as the API server would store it, with no null fields and no floats such as 1.0."""
    match value:
        case str() if not value.isascii():
            value.encode()  # Refuses half of a surrogate pair.
        case dict():  # The API server drops a field that is null.
            limits.check_depth(depth)
            return {
                _as_json(key): _as_json(item, depth + 1) for key, item in value.items() if item is not None
            }
        case list():
            limits.check_depth(depth)
            return [_as_json(item, depth + 1) for item in value]
        case float() if not math.isfinite(value):
            raise ValueError(f"JSON has no {value}; put it in quotes")
        case float() if value.is_integer():
            return int(value)
    return value
