"""How far a step has come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from batchline.flow.results import Counts

BYTES = 2**20


@dataclass(frozen=True)
class Checkpoint:
    """One commit. `value` is the application's own, and `loops` is the progress of `batchline.process`."""

    value: Any = None
    loops: Sequence[Mapping[str, Any]] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    """A digest of each, to tell which have changed."""

    @property
    def items(self) -> Counts | None:
        return sum((Counts(**loop["counts"]) for loop in self.loops), Counts()) if self.loops else None

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Checkpoint:
        return cls(data["value"], data["loops"], data["outputs"], data["parameters"])
