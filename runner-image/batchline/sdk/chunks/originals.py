"""Keeps a chunk's items as they were read, for the rejects file."""

from __future__ import annotations

import copy
import dataclasses
import pickle
import sys
from collections import deque
from collections.abc import Iterator, MutableMapping
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from batchline.sdk.chunks.attributes import LARGE, is_data_object, orm_state
from batchline.sdk.chunks.snapshots import DEPTH, IMMUTABLE, copies_itself

MOST_BYTES = 64 * 2**20
"""A chunk ends early once its items take about this much memory."""
MEASURE_EVERY_BYTES, MEASURE_EVERY_ITEMS = 2**20, 64
MOST_PICKLED_BYTES = 2**14


class _Pickled(bytes):
    """A copy of an item as a pickle, which for nested lists and dicts is far quicker to make."""


class _PlainPickler(pickle.Pickler):
    """Refuses all but Python's own values, since an object's way of pickling itself may do anything."""

    def reducer_override(self, value: Any) -> Any:
        if (value if isinstance(value, type) else type(value)) in IMMUTABLE:
            return NotImplemented
        raise pickle.PicklingError


class Originals:
    """Copies of the items of the chunk in hand, from before a processor or writer could change them.

    Unlike a snapshot, a copy is only for the rejects file, and leaves the item alone. So it holds just what
    that file would show. A large part that consecutive items share, such as a lookup table, is not copied.
    """

    def __init__(self) -> None:
        self._items: list[Any] = []
        self._bytes = self._measured = self._parts = 0
        self._frames: list[bytes] = []
        self._pickler = _PlainPickler(SimpleNamespace(write=self._frames.append))
        self._tries_pickling = True
        self._copies: dict[int, tuple[object, Any]] = {}
        """The latest item's parts with their copies. Holding a part keeps its id from being used again."""
        self._large: dict[int, object] = {}
        self._large_before: dict[int, object] = {}

    def begin_chunk(self) -> None:
        self._items.clear()
        self._bytes = self._measured = 0
        self._tries_pickling = not self._large

    def keeping(self, items: Iterator[Any]) -> Iterator[Any]:
        """Yield the items, and keep a copy of each."""
        keep, are_immutable = self._items.append, IMMUTABLE.issuperset
        for item in items:
            if type(item) is dict and are_immutable(map(type, item.values())):
                keep(item.copy())
            elif type(item) in IMMUTABLE or (type(item) is tuple and are_immutable(map(type, item))):
                keep(item)
            elif self._tries_pickling and (pickled := self._pickled(item)):
                keep(pickled)
            else:
                self._copies, self._large_before, self._large = {}, self._large, {}
                keep(self._copy(item, 0))
            yield item

    def item(self, index: int) -> object:
        kept = self._items[index]
        return pickle.loads(kept) if type(kept) is _Pickled else kept

    def room(self) -> int:
        """How many more items the chunk may take before this is asked again. 0 if it must end now.

        The latest item's size stands for that of all since the last call, since measuring each would be slow.
        """
        size = self._size(self._items[-1], set(self._large_before))
        self._bytes += size * (len(self._items) - self._measured)
        self._measured = len(self._items)
        if self._bytes > MOST_BYTES:
            return 0
        return min(max(MEASURE_EVERY_BYTES // max(size, 1), 1), MEASURE_EVERY_ITEMS, self._measured)

    def _pickled(self, item: object) -> _Pickled | None:
        """The item's pickle. If it is large or has none, no more are tried in this chunk."""
        frames = self._frames
        try:
            self._pickler.dump(item)
            if len(frames) == 1 and len(frames[0]) <= MOST_PICKLED_BYTES:
                return _Pickled(frames[0])
        except Exception:
            pass
        finally:
            self._pickler.clear_memo()
            frames.clear()
        self._tries_pickling = False
        return None

    def _copy(self, value: Any, depth: int) -> Any:
        if depth and id(value) in self._large_before:
            self._large[id(value)] = value
            return value
        if id(value) in self._copies or depth > DEPTH:
            return self._copies.get(id(value), (value, value))[1]
        parts_before, self._copies[id(value)] = self._parts, (value, value)
        result = self._copy_any(value, depth + 1)
        self._copies[id(value)] = value, result
        if self._parts - parts_before > LARGE:
            self._large[id(value)] = value
        return result

    def _copy_any(self, value: Any, depth: int) -> Any:
        if isinstance(value, dict):
            self._parts += len(value)
            return {
                key: part if type(part) in IMMUTABLE else self._copy(part, depth)
                for key, part in value.items()
            }
        if isinstance(value, list | tuple | deque):
            self._parts += len(value)
            parts = [part if type(part) in IMMUTABLE else self._copy(part, depth) for part in value]
            return tuple(parts) if isinstance(value, tuple) else parts
        with suppress(Exception):  # Whatever cannot be copied is listed as it is by then.
            if isinstance(value, set | bytearray):
                self._parts += len(value)
                return copy.copy(value)
            # Reading all fields of an ORM object would load the rows that it refers to.
            if dataclasses.is_dataclass(value) and not isinstance(value, type) and not orm_state(value):
                fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
                return self._copy_any(fields, depth)
            if copies_itself(value):
                self._parts += len(value) if getattr(value, "ndim", 0) else 0
                return copy.deepcopy(value)
            if is_data_object(value) or type(value).__module__ == "collections":
                return self._copy_object(value, depth)
        return value

    def _copy_object(self, value: Any, depth: int) -> Any:
        if isinstance(value, MutableMapping):
            return self._copy_any(dict(value), depth)
        if hasattr(value, "keys") or hasattr(value, "__len__") or hasattr(value, "__del__"):
            return value  # Such as a driver's row, which cannot be changed.
        kind: Any = type(value)
        if kind.__str__ is not object.__str__:  # It is listed as its text.
            return copy.copy(value)
        public = {name: part for name, part in vars(value).items() if name[:1] != "_"}
        return self._copy_any(public, depth) or value

    def _size(self, value: Any, seen: set[int], depth: int = 0) -> int:
        if id(value) in seen or depth > DEPTH:
            return 0
        size = sys.getsizeof(value, 0)
        if type(value) in (dict, list, tuple):
            seen.add(id(value))
            parts = value.values() if type(value) is dict else value
            size += sum(self._size(part, seen, depth + 1) for part in parts)
        return size
