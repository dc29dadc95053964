"""A checkpoint, which records how far a step has come, and the pages that hold its older parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from batchline.flow.results import Counts, Result

BYTES = 2**20


@dataclass(frozen=True)
class Checkpoint:
    """What one commit saves. `value` is the application's, and `loops` is `batchline.process`'s progress."""

    value: Any = None
    loops: Sequence[Mapping[str, Any]] = ()
    outputs: Mapping[str, str] = field(default_factory=dict)
    parameters: Mapping[str, str] = field(default_factory=dict)
    """A digest of each parameter, to tell which have changed since the commit."""
    once: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The calls of `once` that have returned, by name."""
    pages: int = 0
    """How many pages hold the older `loops` and `once`, which keeps each commit small."""
    paged_items: Mapping[str, int] = field(default_factory=dict)
    """The counts of the loops in those pages, added up."""
    has_position: bool = True
    """Whether the step can resume. False if only `once` has saved anything, so other work starts again."""
    growing_files: Mapping[str, int] = field(default_factory=dict)
    """The files that the step appends to, with the sizes that they began at."""
    result: str | None = None
    """The step's `job.result` as JSON text, if it has set one. It does not count against BYTES."""

    @property
    def items(self) -> Counts | None:
        """The item counts of all loops, added up. None if there is no loop."""
        counts = (Counts(**loop["counts"]) for loop in self.loops)
        return sum(counts, Counts(**self.paged_items)) if self.loops else None

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Checkpoint:
        names = ("once", "pages", "paged_items", "has_position", "growing_files", "result")
        optional = {name: data[name] for name in names if name in data}
        return cls(data["value"], data["loops"], data["outputs"], data["parameters"], **optional)


def with_progress(result: Result, checkpoint: Checkpoint | None) -> Result:
    """Mark a result as checkpointed, and give it the checkpoint's item counts if it has none.

    After a kill, the checkpoint's counts are all that is known.
    """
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
