"""Undoes changes to an item, before a processor or a writer gets it again.

The item is restored in place, not copied. So an ORM object stays in its session, and an item may hold what
cannot be copied, such as a lock or a connection. Those parts are left as they are.
"""

from __future__ import annotations

import copy
import io
import itertools
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from typing import Any

from batchline.sdk.chunks.attributes import (
    LARGE,
    SCALARS,
    attributes,
    is_bookkeeping,
    is_data_object,
    is_resource,
    orm_state,
    slots,
)

DEPTH = 100
IMMUTABLE = SCALARS | {Decimal, date, datetime}

Restorer = Callable[[], Any]
"""A function that undoes the changes to a value, and returns the value. It may be called many times."""


class Snapshots:
    """Takes snapshots of consecutive items.

    A large part that they share, such as a parent or a lookup table, is left out after the first item.
    """

    def __init__(self) -> None:
        self._seen: set[int] = set()
        self._large: dict[int, object] = {}
        self._large_before: dict[int, object] = {}
        self._parts, self._has_iterators = 0, False

    def take(self, item: Any) -> tuple[Any, Restorer]:
        """Take a snapshot. Returns the item for the first try, and the function that restores it."""
        self._seen, self._large_before, self._large, self._has_iterators = set(), self._large, {}, False
        restore = self._take(item, 0)
        return restore() if self._has_iterators else item, restore

    def _take(self, value: Any, depth: int) -> Restorer:
        if type(value) in IMMUTABLE or id(value) in self._seen or depth > DEPTH:
            return lambda: value
        self._seen.add(id(value))
        parts_before, is_shared = self._parts, depth and id(value) in self._large_before
        restore = (lambda: value) if is_shared else self._snapshot_any(value, depth)
        if is_shared or self._parts - parts_before > LARGE:
            self._large[id(value)] = value
        return restore

    def _snapshot_any(self, value: Any, depth: int) -> Restorer:
        if isinstance(value, dict):
            return self._snapshot_dict(value, depth)
        if isinstance(value, list | deque):
            return self._snapshot_list(value, depth)
        if isinstance(value, tuple):
            return self._snapshot_tuple(value, depth)
        if isinstance(value, set | bytearray):
            self._parts += len(value)
            return _snapshot_flat(value)
        if isinstance(value, io.BytesIO | io.StringIO | io.BufferedReader):
            return _snapshot_stream(value)
        if depth <= 1 and _is_plain_iterator(value):  # Such as a group from itertools.groupby.
            self._has_iterators, unread = True, itertools.tee(value)[1]
            return lambda: itertools.tee(unread)[1]
        if copies_itself(value):
            self._parts += operator.length_hint(value) if getattr(value, "ndim", 0) else 0
            with suppress(Exception):  # The value may hold something that cannot be copied.
                spare = copy.deepcopy(value)
                return lambda: copy.deepcopy(spare)
        if depth and any(map(is_resource, attributes(value).values())):  # A client that items share.
            return lambda: value
        if is_data_object(value) or (hasattr(value, "data") and type(value).__module__ == "collections"):
            return self._snapshot_object(value, depth)
        return lambda: value

    def _snapshot_parts(self, parts: Iterable[Any], depth: int) -> Callable[[], list[Any]]:
        before = list(parts)
        self._parts += len(before)
        nested = [
            (index, self._take(part, depth + 1))
            for index, part in enumerate(before)
            if type(part) not in IMMUTABLE
        ]

        def restore() -> list[Any]:
            for index, restore_part in nested:
                before[index] = restore_part()
            return before

        return restore

    def _snapshot_dict(self, value: dict[Any, Any], depth: int) -> Restorer:
        keys, restore_parts = list(value), self._snapshot_parts(value.values(), depth)

        def restore() -> Any:
            parts = restore_parts()
            if not (_same(keys, list(value)) and _same(parts, list(value.values()))):
                value.clear()
                for key, part in zip(keys, parts, strict=True):
                    value[key] = part
            return value

        return restore

    def _snapshot_list(self, value: list[Any] | deque[Any], depth: int) -> Restorer:
        restore_parts = self._snapshot_parts(value, depth)

        def restore() -> Any:
            if not _same(parts := restore_parts(), list(value)):
                value.clear()
                value.extend(parts)
            return value

        return restore

    def _snapshot_tuple(self, value: tuple[Any, ...], depth: int) -> Restorer:
        restore_parts = self._snapshot_parts(value, depth)

        def restore() -> Any:
            parts = restore_parts()
            return value if _same(parts, list(value)) else tuple.__new__(type(value), parts)

        return restore

    def _snapshot_object(self, value: object, depth: int) -> Restorer:
        kind: type = type(value)
        if (state := orm_state(value)) and state.persistent and state.expired_attributes:
            getattr(value, next(iter(state.expired_attributes)))  # This loads them all.
        before = attributes(value)
        names = [name for name, part in before.items() if not is_bookkeeping(value, name, part)]
        restore_parts = self._snapshot_parts((before[name] for name in names), depth)

        def restore() -> Any:
            for name in attributes(value).keys() - before.keys():
                if name in slots(kind):
                    slots(kind)[name].__delete__(value)
                elif not hasattr(getattr(kind, name, None), "__set__"):  # Else an ORM has loaded it since.
                    del vars(value)[name]
            for name, part in zip(names, restore_parts(), strict=True):
                if name in slots(kind):
                    slots(kind)[name].__set__(value, part)
                elif state and name in state.mapper.attrs and vars(value).get(name, state) is not part:
                    setattr(value, name, part)  # The session must see the change.
                else:
                    vars(value)[name] = part
            return value

        return restore


def _snapshot_flat(value: Any) -> Restorer:
    before = copy.copy(value)

    def restore() -> Any:
        if value != before:
            value.clear()
            (value.update if isinstance(value, set) else value.extend)(before)
        return value

    return restore


def _snapshot_stream(value: io.IOBase) -> Restorer:
    """Snapshot a stream's position, so that a half-read one, as after a failed upload, is rewound."""
    position = value.tell() if not value.closed and value.seekable() else None

    def restore() -> Any:
        if position is not None and not value.closed:
            value.seek(position)
        return value

    return restore


def _is_plain_iterator(value: object) -> bool:
    return isinstance(value, Iterator) and type(value).__module__ in ("builtins", "itertools")


def copies_itself(value: object) -> bool:
    """Whether the value has a `__deepcopy__`, because its data may lie outside its attributes.

    That is so for an array or a DataFrame.
    """
    return hasattr(type(value), "__deepcopy__") and not isinstance(value, Decimal | Enum)


def _same(these: list[Any], those: list[Any]) -> bool:
    return len(these) == len(those) and all(map(operator.is_, these, those))
