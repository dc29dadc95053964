"""Turns an item into bytes that are the same in every process, so that a resume can detect a change.

A repr may hold an address, a set's order changes with the hash seed, and a pickle depends on both.
"""

from __future__ import annotations

import hashlib
import marshal
import os
import re
import sys
from collections import UserString
from collections.abc import Iterable, Mapping, Sequence, Set, ValuesView
from datetime import date, time, timedelta
from enum import Enum
from numbers import Number
from typing import Any, NamedTuple

from batchline.sdk.chunks.attributes import (
    LARGE,
    SCALARS,
    attributes,
    is_bookkeeping,
    is_data_object,
    orm_state,
    package_name,
)

DEPTH = 50
OBJECT_DEPTH = 2
"""How many levels of nested objects are compared. Deeper ones tend to be parents, siblings and caches."""

_CONTAINERS, _ONLY_TEXT = frozenset({dict, list, tuple}), frozenset({str})
_ADDRESS = re.compile(r"0x[0-9a-fA-F]+")
_DATA_PACKAGES = ("zipfile", "tarfile", "email", "mailbox", "argparse")
"""Packages of the standard library whose objects are data."""


class _VisitedPart(NamedTuple):
    """A part of an item that has been visited, with its plain form."""

    value: object
    """The part itself, kept alive so that no other object gets its id."""
    plain: Any
    size: int


class Digests:
    """Turns consecutive items into bytes. Each part is visited once, however often it is referred to."""

    def __init__(self) -> None:
        self._known: dict[tuple[int, int], _VisitedPart] = {}
        self._large: dict[tuple[int, int], _VisitedPart] = {}
        self._large_before = self._large
        self._size = 0

    def as_bytes(self, item: Any) -> bytes:
        if type(item) in SCALARS:
            return _dump(item)
        self._known, self._large_before, self._large = {}, self._large, {}
        try:
            return _dump(
                self._plain_container(item, 0, 0) if type(item) in _CONTAINERS else self._plain(item, 0, 0)
            )
        except Exception:  # An item that cannot be looked into is still one that can be processed.
            return type(item).__name__.encode()

    def _plain(self, value: Any, depth: int, objects: int) -> Any:
        """The value in types that marshal takes. `objects` is how many objects it is nested in."""
        if type(value) in SCALARS:
            return value
        if type(value) not in _CONTAINERS and (text := _as_text(value)) is not None:
            return text
        if depth >= DEPTH or objects >= OBJECT_DEPTH:
            return None
        key = (id(value), objects)
        known = self._known.get(key) or (self._large_before.get(key) if depth else None)
        if known:
            self._size += known.size
        else:
            self._known[key], before = (
                _VisitedPart(value, None, 0),
                self._size,
            )  # For a part that holds itself.
            plain = self._plain_container(value, depth, objects)
            size = min(self._size - before, LARGE + 1)
            known = _VisitedPart(
                value, hashlib.sha256(_dump(plain)).digest() if size > LARGE else plain, size
            )
        self._known[key] = known
        if known.size > LARGE:
            self._large[key] = known
        return known.plain

    def _plain_parts(self, parts: Iterable[Any], depth: int, objects: int) -> list[Any]:
        plain = [part if type(part) in SCALARS else self._plain(part, depth + 1, objects) for part in parts]
        self._size += len(plain)
        return plain

    def _plain_container(self, value: Any, depth: int, objects: int) -> Any:
        if isinstance(value, dict | Mapping):
            if _ONLY_TEXT.issuperset(map(type, value)):
                names = sorted(value)
                return names, self._plain_parts(map(value.__getitem__, names), depth, objects)
            keys, parts = (
                self._plain_parts(value, depth, objects),
                self._plain_parts(value.values(), depth, objects),
            )
            return sorted(zip(map(_dump, keys), map(_dump, parts), strict=True))
        # The rows of sqlite3 and SQLAlchemy are sequences too.
        if isinstance(value, tuple | list | Sequence | ValuesView):
            return self._plain_parts(value, depth, objects)
        if isinstance(value, Set):
            return sorted(map(_dump, self._plain_parts(value, depth, objects)))
        if (content := _content(value)) is not None:
            self._size += len(value) if getattr(value, "ndim", 0) else 0
            return self._plain(content, depth + 1, objects)
        if (is_data_object(value) or package_name(value) in _DATA_PACKAGES) and (found := attributes(value)):
            for name, field in getattr(type(value), "__dataclass_fields__", {}).items():
                if not field.compare:
                    found.pop(name, None)
            names = sorted(name for name, part in found.items() if not is_bookkeeping(value, name, part))
            return names, self._plain_parts(map(found.get, names), depth, objects + 1)
        return _label(value)


def _dump(plain: Any) -> bytes:
    return marshal.dumps(plain, 2)  # Later versions record which objects are shared.


def _as_text(value: object) -> str | bytes | None:
    """The text or bytes that identify a simple value, such as a path or a date. None for any other."""
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if isinstance(value, re.Match):
        return repr(value.group())
    if isinstance(value, str | UserString):
        return "".join(map(str, value))
    if isinstance(value, Number | date | time | timedelta | range) or package_name(value) in (
        "uuid",
        "ipaddress",
    ):
        return f"{value}"
    return None


def _content(value: Any) -> Any:
    """The comparable content of an ORM object, array, data frame or XML element. None for any other."""
    kind: Any = type(value)
    if identity := getattr(orm_state(value), "identity", None):  # Only its key is sure to be there.
        return identity
    if package_name(value) == "pandas" and hasattr(kind, "items"):
        columns = [column for _, column in value.items()] if value.ndim == 2 else [value]
        return [each.to_numpy() for each in (*value.axes, *columns)]
    if package_name(value) == "numpy" and hasattr(kind, "dtype") and value.dtype.kind in "biufcmM":
        return value.shape, hashlib.sha256(value.tobytes()).digest()
    if hasattr(kind, "__array__") and hasattr(kind, "tolist"):
        return value.tolist()
    if hasattr(kind, "attrib") and hasattr(kind, "findall"):
        return [value.tag, dict(value.attrib), value.text, list(value)]
    return None


def _label(value: Any) -> str:
    """A stable name for an object whose attributes are not data."""
    kind: Any = type(value)
    if is_data_object(value) and kind.__repr__ is not object.__repr__:  # A class that is written in C.
        return _ADDRESS.sub("", repr(value))
    name = getattr(value, "name", None) if package_name(value) in sys.stdlib_module_names else None
    return name if isinstance(name, str) else str(getattr(value, "__qualname__", kind.__name__))
