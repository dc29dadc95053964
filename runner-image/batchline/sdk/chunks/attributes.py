"""Tells the data in an application's object from its connections and its libraries' internal state."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from enum import Enum
from functools import lru_cache
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

SCALARS = frozenset({str, int, float, bool, bytes, type(None)})
LARGE = 200
"""A part with more values than this is visited only once, if consecutive items share it."""


def attributes(value: object) -> dict[str, Any]:
    """The object's attributes in `__dict__` and `__slots__`.

    No property is read, so nothing is loaded or computed.
    """
    kind: type = type(value)
    found = dict(getattr(value, "__dict__", ()))
    for name, slot in slots(kind).items():
        with suppress(AttributeError):
            found[name] = slot.__get__(value)
    return found


@lru_cache(maxsize=256)
def slots(kind: type) -> dict[str, MemberDescriptorType]:
    """The descriptors of the class's slots, inherited ones included, by name."""
    return {
        name: member
        for base in kind.__mro__
        if "__slots__" in vars(base)
        for name, member in vars(base).items()
        if isinstance(member, MemberDescriptorType)
    }


def orm_state(value: object) -> Any:
    """SQLAlchemy's state of an ORM object, or None for any other object.

    A commit empties such an object until it is next read.
    """
    return getattr(value, "__dict__", {}).get("_sa_instance_state")


def is_data_object(value: object) -> bool:
    """Whether the object's attributes are data. Those of a connection, lock, logger or class are not."""
    kind = type(value)
    if kind is SimpleNamespace or hasattr(kind, "__dataclass_fields__"):
        return True
    if isinstance(value, type | Enum) or package_name(value) in sys.stdlib_module_names:
        return False
    return not is_resource(value)


def is_resource(value: object) -> bool:
    """Whether the value is a handle, such as a connection, a lock or an open file."""
    kind = type(value)
    is_handle = hasattr(kind, "__enter__") or hasattr(kind, "__aenter__") or hasattr(kind, "fileno")
    return is_handle and not isinstance(value, os.PathLike)


def is_bookkeeping(owner: object, name: str, value: object) -> bool:
    """Whether an attribute is another package's private object, such as an ORM's state of a row."""
    home = package_name(value)
    return name.startswith("_") and home != package_name(owner) and home not in sys.stdlib_module_names


def package_name(value: object) -> str:
    """The name of the top-level package that defines the value's class."""
    return type(value).__module__.partition(".")[0]
