"""What the operator offers a runner, and what the server adds when the runner takes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, NamedTuple

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import Result
from batchline.volume.checkpoint import Checkpoint

WorkDirMode = Literal["Copied", "Shared"]


class AttemptKey(NamedTuple):
    """Names an attempt within a namespace."""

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
    """Where below the execution's folder a flow or partition writes. Empty for the main flow."""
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
    """In seconds since 1970."""
    grace_seconds: int
    outage_seconds: int
    """How long an unfinished step waits for a server that is away."""
    part_bytes: int
    since: int
    """Checkpoints and results from before this execution have been cleared."""
    accounted: Sequence[int]
    """The rank of the last attempt whose own result the status has had."""
    has_checkpoint: bool
    is_last: bool
    """No other attempt can follow in the same pod, so the runner need not ask for one."""

    @property
    def key(self) -> AttemptKey:
        return AttemptKey(self.instance, self.attempt)

    @property
    def name(self) -> str:
        """As the joblog gives it."""
        partition = self.attempt.partition
        return self.attempt.step + ("" if partition is None else f".{partition}")

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "attempt": vars(self.attempt)}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Task:
        """It passes over fields that a later operator has added."""
        known = {each.name: data[each.name] for each in fields(cls)}
        return cls(**{**known, "attempt": Attempt(**data["attempt"])})


@dataclass(frozen=True)
class Assignment:
    """An attempt that is on record as begun by one runner."""

    task: Task
    record: Record
    checkpoint: Checkpoint | None = None
    adopted: Record | None = None
    """An earlier attempt whose result the status never got. That result stands, and nothing is run."""
    failure: Result | None = None
    """Why the step must not run, such as a damaged checkpoint."""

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
        )
