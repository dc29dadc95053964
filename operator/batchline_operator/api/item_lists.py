"""The list that a step fans out over, and the operator's request to the store for it."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from batchline.protocol import partition_items
from batchline.protocol.step_values import ValueSource


class UnusableListError(Exception):
    """The step cannot have its list, and waiting would not help. The message says why, and what to do."""


@dataclass(frozen=True)
class ItemList:
    items: tuple[str, ...]
    """Each partition's item, as JSON text."""
    masked: tuple[str, ...] | None = None
    """The same with the values of Secrets hidden, if there are any."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256("\n".join(self.items).encode()).hexdigest()[:16]

    def label(self, index: int) -> str:
        return partition_items.label((self.masked or self.items)[index])

    def to_json(self) -> dict[str, Any]:
        return {"items": self.items, "masked": self.masked}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> ItemList:
        return cls(tuple(data["items"]), tuple(data["masked"]) if data["masked"] else None)


@dataclass(frozen=True)
class ListRequest:
    """Asks for a step's list. Exactly one of the last three fields is set."""

    instance: str
    step: str
    since: int
    digest: str | None = None
    """That of the list which the step's status already names."""
    values: tuple[str, ...] | None = None
    over: ValueSource | None = None

    def once_fixed(self, found: ItemList) -> ListRequest:
        """The request that later passes make, once the status names this list."""
        return ListRequest(self.instance, self.step, self.since, found.digest)

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "over": self.over and self.over._asdict()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> ListRequest:
        values = None if data["values"] is None else tuple(data["values"])
        over = ValueSource(**data["over"]) if data["over"] else None
        return cls(data["instance"], data["step"], data["since"], data["digest"], values, over)
