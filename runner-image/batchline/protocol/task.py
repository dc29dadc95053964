"""The task that the operator offers a runner, and the assignment that the runner gets on taking it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal, NamedTuple

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import Result
from batchline.protocol import file_wait
from batchline.protocol.polling import Polling
from batchline.protocol.step_values import StepValue
from batchline.volume.checkpoint import Checkpoint

WorkDirMode = Literal["Copied", "Shared"]


class AttemptKey(NamedTuple):
    """Identifies an attempt within a namespace."""

    instance: str
    attempt: Attempt

    def to_json(self) -> list[Any]:
        return [self.instance, *vars(self.attempt).values()]

    @classmethod
    def from_json(cls, data: Sequence[Any]) -> AttemptKey:
        return cls(str(data[0]), Attempt.checked(*data[1:]))


@dataclass(frozen=True)
class Task:
    """All that a runner needs to run one attempt."""

    job: str
    chain: str | None
    chain_execution: int
    application: str
    instance: str
    joblog: str
    joblog_branch: str
    """The folder, below the execution's, for a flow's or partition's joblog. Empty for the main flow."""
    work: str
    """The instance whose work folder to use: the job's own, or its chain's."""
    work_dir_mode: WorkDirMode
    work_files: Sequence[str] | None
    """Patterns of the files to fetch. None for all."""
    attempt: Attempt
    partitions: int | None
    run: str | None
    command: Sequence[str]
    args: Sequence[str]
    parameters: Mapping[str, str]
    source: Mapping[str, str]
    success_codes: Sequence[int]
    timeout_seconds: int | None
    deadline: float | None
    """The execution's deadline, in seconds since 1970."""
    grace_seconds: int
    outage_seconds: int
    """How long an unfinished step waits for a server that is unavailable."""
    part_bytes: int
    """The size at which the joblog goes on in a new file."""
    since: int
    """The first execution whose checkpoints and results count. A restart has cleared earlier ones."""
    accounted: Sequence[int]
    """The rank of the last attempt whose own result reached the status. Only a later one is adopted."""
    has_checkpoint: bool
    """Whether the status knows of a checkpoint, so that a missing one is an error."""
    is_last: bool
    """Whether no other attempt can follow in the same pod, so that the runner need not ask for one."""
    polling: Polling | None = None
    """Set if the step polls, or waits for a file."""
    pool: str | None = None
    """The BatchPool, if the step runs in one. Its pod then has nothing of the job's, so the next two do."""
    env: Mapping[str, str] = field(default_factory=dict)
    source_from: Mapping[str, str] = field(default_factory=dict)
    """The files of `sourceFrom`, in base64."""
    item: str | None = None
    """The partition's item as JSON text, if its step fans out over a list."""
    earlier: Mapping[str, Any] = field(default_factory=dict)
    """For each step that comes before this one: a ValueSource as JSON, or why that step has no value."""

    @property
    def is_look(self) -> bool:
        """Whether it is a look for a file, which runs none of the job's own code."""
        return self.run == file_wait.PROGRAM

    @property
    def key(self) -> AttemptKey:
        return AttemptKey(self.instance, self.attempt)

    @property
    def name(self) -> str:
        """The step's name as the joblog shows it, with `.N` for a partition."""
        partition = self.attempt.partition
        return self.attempt.step + ("" if partition is None else f".{partition}")

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "attempt": vars(self.attempt), "polling": self.polling and vars(self.polling)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Task:
        """Parse a task, ignoring any fields that a later operator has added."""
        known = {each.name: data[each.name] for each in fields(cls) if each.name in data}
        polling = Polling(**data["polling"]) if data.get("polling") else None
        return cls(**{**known, "attempt": Attempt(**data["attempt"]), "polling": polling})


@dataclass(frozen=True)
class Assignment:
    """A task that a runner has taken, with what the store holds from the step's earlier attempts."""

    task: Task
    record: Record
    checkpoint: Checkpoint | None = None
    adopted: Record | None = None
    """An earlier attempt whose result the status never got. That result stands, and nothing is run."""
    failure: Result | None = None
    """The result if the step must not run, such as for a damaged checkpoint."""
    adopted_value: StepValue | None = None
    """The value that goes with the adopted result."""

    def to_json(self) -> dict[str, Any]:
        return {name: value and value.to_json() for name, value in vars(self).items()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Assignment:
        return cls(
            Task.from_json(data["task"]),
            Record.from_json(data["record"]),
            data["checkpoint"] and Checkpoint.from_json(data["checkpoint"]),
            data["adopted"] and Record.from_json(data["adopted"]),
            data["failure"] and Result.from_json(data["failure"]),
            StepValue.from_json(data.get("adopted_value")),
        )
