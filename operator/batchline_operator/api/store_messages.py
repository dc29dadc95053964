"""The messages between the operator and a store server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from batchline.flow.attempts import Record
from batchline.flow.results import Counts, Result
from batchline.protocol.task import Task

SHARED = ("source", "source_from")


@dataclass(frozen=True)
class StoredAttempt:
    """What the store says of an attempt."""

    record: Record | None = None
    """The attempt's record. None if it has not begun."""
    runner: str | None = None
    """The UID of the pod that took the attempt."""
    fenced: bool = False
    """Whether the attempt has no result, and can no longer get one."""
    checkpointed: bool = False
    """Whether there is a checkpoint. This, `items` and `changed_files` are given for a fenced attempt, which
    could not report them itself.
    """
    items: Counts | None = None
    changed_files: bool = False
    failure: Result | None = None
    """Why the store could not put the attempt on record."""
    trouble: str = ""
    """What the attempt waits for, such as room on the volume."""

    @property
    def result(self) -> Result | None:
        return self.record.result if self.record else None

    def to_json(self) -> dict[str, Any]:
        return {
            **vars(self),
            "record": self.record and self.record.to_json(),
            "items": self.items and asdict(self.items),
            "failure": self.failure and self.failure.to_json(),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> StoredAttempt:
        parts = {
            "record": data["record"] and Record.from_json(data["record"]),
            "items": data["items"] and Counts(**data["items"]),
            "failure": data["failure"] and Result.from_json(data["failure"]),
        }
        return cls(**{**data, **parts})


@dataclass(frozen=True)
class Offers:
    """The tasks offered to one job's runners. An earlier offer that is left out is withdrawn."""

    tasks: Mapping[str, Task] = field(default_factory=dict)
    """The tasks, by the UID of the pod that may take each."""
    dismissed: Sequence[str] = ()
    """The UIDs of the pods that will be offered nothing more."""

    def __bool__(self) -> bool:
        return bool(self.tasks or self.dismissed)

    def to_json(self) -> dict[str, Any]:
        """The offers as JSON. The tasks share their job's files, which may be large and are given once."""
        tasks = {runner: task.to_json() for runner, task in self.tasks.items()}
        files = {name: next(filter(None, (task[name] for task in tasks.values())), None) for name in SHARED}
        bare = {uid: task | {name: None for name in SHARED if task[name]} for uid, task in tasks.items()}
        return {"tasks": bare, **files, "dismissed": list(self.dismissed)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Offers:
        tasks = {
            uid: Task.from_json(task | {name: data[name] for name in SHARED if task.get(name, {}) is None})
            for uid, task in data["tasks"].items()
        }
        return cls(tasks, data["dismissed"])
