"""Notes the types that a rejected item loses in JSON, and gives them back when it is read again."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Any

from batchline.sdk.chunks.portable import contents_of
from batchline.sdk.chunks.snapshots import DEPTH


def _uuid(text: str) -> object:
    import uuid  # It is slow to import, and few items have one.

    return uuid.UUID(text)


def _duration(text: str) -> timedelta:
    hours, minutes, seconds = text.removeprefix("-").split(":")
    length = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
    return -length if text.startswith("-") else length


def _tuple(value: object) -> tuple[object, ...]:
    if not isinstance(value, list):
        raise TypeError
    return tuple(value)


PARSERS: dict[str, Callable[[Any], object]] = {
    "Decimal": lambda value: Decimal(str(value)),
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": _duration,
    "UUID": _uuid,
    "bytes": lambda text: bytes.fromhex(text.removeprefix("\\x")),
    "float": float,
    "tuple": _tuple,
}
_CLASSES = (Decimal, datetime, date, time, timedelta, bytes, tuple)


def types_in(value: Any, parents: tuple[int, ...] = ()) -> Iterator[list[str | int]]:
    """For each part of the value that JSON has no type for, the keys that lead to it and then its type.

    A part comes before the one that holds it.
    """
    if (parts := _parts(value)) is not None:
        if id(value) in parents or len(parents) > DEPTH:
            return
        for key, part in parts.items() if isinstance(parts, dict) else enumerate(parts):
            if type(key) in (str, int):
                step = str(key) if isinstance(parts, dict) else key
                yield from ([step, *rest] for rest in types_in(part, (*parents, id(value))))
    if isinstance(value, _CLASSES):
        yield [next(kind.__name__ for kind in _CLASSES if isinstance(value, kind))]
    elif isinstance(value, float) and not math.isfinite(value):
        yield ["float"]
    elif "uuid" in sys.modules and isinstance(value, sys.modules["uuid"].UUID):
        yield ["UUID"]


def _parts(value: Any) -> Any:
    """The dict, list or tuple that the value is written as, such as for a driver's row. Otherwise None."""
    if isinstance(value, dict | list | tuple):
        return value
    with suppress(Exception):
        if not isinstance(value, str | bytes | bytearray | Enum) and not hasattr(value, "tolist"):
            return contents_of(value)
    return None


def with_types(item: Any, types: Any) -> Any:
    """The item with the types from `types_in`. A part that a person has removed, or set to null, stays so.

    Raises ValueError, naming the part, if it cannot have its type.
    """
    if not isinstance(types, list) or not all(
        isinstance(each, list) and each and str(each[-1]) in PARSERS for each in types
    ):
        raise ValueError(f'"types" must hold lists that end in one of {", ".join(PARSERS)}')
    root = {"item": item}
    for *keys, kind in types:
        holder: Any = root
        *way, last = path = ["item", *keys]
        try:
            for key in way:
                holder = holder[key]
            value = holder[last]
        except (LookupError, TypeError):
            continue
        try:
            holder[last] = None if value is None else PARSERS[kind](value)
        except (ValueError, TypeError, ArithmeticError, AttributeError):
            raise ValueError(f"{'.'.join(map(str, path))} must be a {kind}, not {value!r:.80}") from None
    return root["item"]
