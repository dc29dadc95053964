"""The result of a step or a run: its phase, reason, end code and exit status."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from enum import Enum
from typing import Any

from batchline.flow.usage import Usage


class Phase(str, Enum):
    PENDING = "Pending"
    RUNNING = "Running"
    STOPPING = "Stopping"
    STOPPED = "Stopped"
    COMPLETED = "Completed"
    FAILED = "Failed"
    ABANDONED = "Abandoned"

    @property
    def finished(self) -> bool:
        return self not in (Phase.PENDING, Phase.RUNNING, Phase.STOPPING)


SEVERITY = (Phase.FAILED, Phase.STOPPED, Phase.COMPLETED)
"""The phases of a result, worst first."""
SETTLED = (Phase.COMPLETED, Phase.ABANDONED)
"""The phases of a run that has ended and needs nothing more."""
UNSETTLED = (Phase.FAILED, Phase.STOPPED)
"""The phases of a run that has ended, and is yet to be restarted or abandoned."""


class Reason(str, Enum):
    WAITING = "Waiting"
    QUEUED = "Queued"
    RETRYING = "Retrying"
    AWAITING = "Awaiting"
    SKIPPED = "Skipped"
    TRANSITION = "Transition"
    NO_TRANSITION_MATCHED = "NoTransitionMatched"
    START_LIMIT = "StartLimit"
    JOB_FAILED = "JobFailed"
    END_CODE = "EndCode"
    EXCEPTION = "Exception"
    ENTRY_POINT_NOT_FOUND = "EntryPointNotFound"
    IMPORT_FAILED = "ImportFailed"
    START_FAILED = "StartFailed"
    INVALID_SPEC = "InvalidSpec"
    OOM_KILLED = "OOMKilled"
    SIGNAL = "Signal"
    TIMEOUT = "Timeout"
    WAIT_TIMEOUT = "WaitTimeout"
    REJECTED = "Rejected"
    EVICTED = "Evicted"
    LOST = "Lost"
    REQUESTED = "Requested"
    KILLED = "Killed"
    SYSTEM_ERROR = "SystemError"


@dataclass(frozen=True)
class Counts:
    """Numbers of items, over all of a step's attempts. Items read but not committed are read again."""

    read: int = 0
    written: int = 0
    filtered: int = 0
    skipped: int = 0
    committed: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(**{name: number + vars(other)[name] for name, number in vars(self).items()})


@dataclass(frozen=True)
class Result:
    phase: Phase
    end_code: int | None
    exit_status: str
    reason: Reason | None = None
    message: str = ""
    outputs: Mapping[str, str] = field(default_factory=dict)
    items: Counts | None = None
    checkpointed: bool = False
    """Whether the step had a checkpoint when the attempt ended."""
    resumable: bool = False
    """Whether the attempt was evicted in a way that lets the operator start the next one unasked.

    Either the step had not begun, or it stopped cleanly and has a checkpoint (see `runner/eviction.py`). It
    is False for every other result, even one whose step a restart would resume from a checkpoint.
    """
    stalled: bool = False
    """Whether a resumable attempt committed nothing new."""
    usage: Usage | None = field(default=None, compare=False)
    """What the attempt cost. None if its step did not run, or its runner went without saying."""

    @property
    def returned(self) -> bool:
        """Whether the application chose this result, as opposed to crashing or being ended."""
        return self.phase is Phase.COMPLETED or self.reason is Reason.END_CODE

    def noting(self, note: str) -> Result:
        """The result with a sentence added to its message."""
        return replace(self, message=f"{self.message} {note}".strip())

    def to_json(self) -> dict[str, Any]:
        return {
            "phase": self.phase.value,
            "endCode": self.end_code,
            "exitStatus": self.exit_status,
            "reason": self.reason.value if self.reason else None,
            "message": self.message,
            "outputs": dict(self.outputs),
            "items": asdict(self.items) if self.items else None,
            "checkpointed": self.checkpointed,
            "resumable": self.resumable,
            "stalled": self.stalled,
            **({"usage": self.usage.to_json()} if self.usage else {}),
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Result:
        """Parse a result. Raises KeyError, TypeError or ValueError unless `to_json` could have written it."""
        result = cls(
            Phase(data["phase"]),
            data["endCode"],
            data["exitStatus"],
            None if data["reason"] is None else Reason(data["reason"]),
            data["message"],
            dict(data["outputs"]),
            None if data["items"] is None else Counts(**data["items"]),
            data["checkpointed"] is True,
            data["resumable"] is True,
            data.get("stalled") is True,
            usage=Usage.from_json(data["usage"]) if "usage" in data else None,
        )
        numbers = [*vars(result.items or Counts()).values()]
        if result.phase is not Phase.STOPPED or result.end_code is not None:
            numbers.append(result.end_code)
        ended = result.phase in (Phase.COMPLETED, Phase.FAILED, Phase.STOPPED)
        if not (ended and all(map(is_end_code, numbers))):
            raise ValueError("not the result of a finished step")
        for text in (result.exit_status, result.message, *result.outputs, *result.outputs.values()):
            str.encode(text)  # It must be text that can be stored.
        return result


def is_end_code(value: object) -> bool:
    """Whether the value is an int that fits the 64 bits that Kubernetes gives an integer."""
    return type(value) is int and abs(value) < 2**63


def completed(exit_status: str = "COMPLETED") -> Result:
    return Result(Phase.COMPLETED, 0, exit_status)


def ended_with(end_code: int, success_codes: Collection[int]) -> Result:
    """The result of a step that gave this end code: Completed if it is a success code, or else Failed."""
    if end_code in success_codes:
        return Result(Phase.COMPLETED, end_code, str(end_code))
    message = f"End code {end_code} is not in successCodes {list(success_codes)}."
    return Result(Phase.FAILED, end_code, str(end_code), Reason.END_CODE, message)


def says_failed(exit_status: str) -> bool:
    """Whether an exit status is FAILED in any case, or FAILED and a cause, as in `FAILED: no rates`."""
    return re.match(r"(?i:failed)$|FAILED[: ]", exit_status.strip()) is not None


def with_exit_status(result: Result, exit_status: str) -> Result:
    """The result with the exit status that the function chose. FAILED turns a success into a failure."""
    if result.phase is Phase.COMPLETED and says_failed(exit_status):
        message = f"The step gave the exit status {exit_status.strip()}."
        return Result(Phase.FAILED, result.end_code or 1, exit_status, Reason.END_CODE, message)
    return replace(result, exit_status=exit_status)


def failed(reason: Reason, message: str) -> Result:
    return Result(Phase.FAILED, 1, "FAILED", reason, message)


def stopped(reason: Reason, message: str) -> Result:
    return Result(Phase.STOPPED, None, "STOPPED", reason, message)


TIMEOUT, REJECTED = "TIMEOUT", "REJECTED"
WAIT_FAILURES = {Reason.WAIT_TIMEOUT: TIMEOUT, Reason.REJECTED: REJECTED}
"""The exit status of each way in which a wait can fail. Only a literal `when` matches it."""


def timed_out(message: str) -> Result:
    """The result of a wait or poll that has run out of time. It has no end code, as no program gave one."""
    return Result(Phase.FAILED, None, TIMEOUT, Reason.WAIT_TIMEOUT, message)


def rejected(message: str) -> Result:
    return Result(Phase.FAILED, None, REJECTED, Reason.REJECTED, message)


SKIPPED = Result(Phase.COMPLETED, 0, "SKIPPED", Reason.SKIPPED, "A restart skipped it.")
PAST_DEADLINE = failed(Reason.TIMEOUT, "The job ran for longer than deadlineSeconds.")


def worst_end_code(end_codes: Iterable[int | None]) -> int:
    """The end code farthest from 0, the positive one in a tie, or 0 if there are none."""
    return max((code or 0 for code in end_codes), key=lambda code: (abs(code), code), default=0)


def common_exit_status(exit_statuses: Iterable[str]) -> str:
    """The exit status that all share, MIXED if they differ, or COMPLETED if there are none."""
    distinct = set(exit_statuses) or {"COMPLETED"}
    return distinct.pop() if len(distinct) == 1 else "MIXED"
