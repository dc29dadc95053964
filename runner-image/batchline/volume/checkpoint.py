"""How far a step has come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from batchline.flow.results import Counts, Result

BYTES = 2**20


@dataclass(frozen=True)
class Checkpoint:
    """One commit. `value` is the application's own, and `loops` is the progress of `batchline.process`."""

    value: Any = None
    loops: Sequence[Mapping[str, Any]] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    """A digest of each, to tell which have changed."""
    once: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The calls of `once` that have returned, by name."""
    pages: int = 0
    """How many pages hold the older `loops` and `once`, which keeps each commit small."""
    paged_items: Mapping[str, int] = field(default_factory=dict)
    """The counts of the loops in those pages, added up."""
    has_position: bool = True
    """False if only `once` has saved anything, so that the step's other work would start again."""
    growing_files: Mapping[str, int] = field(default_factory=dict)
    """The files that the step adds to, with the sizes that they began at."""

    @property
    def items(self) -> Counts | None:
        counts = (Counts(**loop["counts"]) for loop in self.loops)
        return sum(counts, Counts(**self.paged_items)) if self.loops else None

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Checkpoint:
        names = ("once", "pages", "paged_items", "has_position", "growing_files")
        optional = {name: data[name] for name in names if name in data}
        return cls(data["value"], data["loops"], data["outputs"], data["parameters"], **optional)


def with_progress(result: Result, checkpoint: Checkpoint | None) -> Result:
    """The result with what the checkpoint tells, which after a kill is all that is known."""
    return (
        replace(result, checkpointed=True, items=result.items or checkpoint.items) if checkpoint else result
    )


@dataclass(frozen=True)
class Page:
    """Finished loops and calls of `once` that have been moved out of a checkpoint. It never changes."""

    loops: Sequence[Mapping[str, Any]]
    once: Mapping[str, Mapping[str, Any]]

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Page:
        return cls(data["loops"], data["once"])
