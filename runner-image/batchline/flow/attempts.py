"""An attempt, which is one try of a step or partition, and the record of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

from batchline.flow.results import Result


@dataclass(frozen=True)
class Attempt:
    """Identifies one try of a step or partition within an instance. No attempt is ever run twice."""

    step: str
    execution: int
    number: int
    partition: int | None = None

    @classmethod
    def checked(cls, step: object, execution: object, number: object, partition: object) -> Attempt:
        """Make an attempt from untrusted values. Raises TypeError if one has the wrong type."""
        if not (type(step) is str and type(execution) is int and type(number) is int):
            raise TypeError("not an attempt")
        if not (partition is None or type(partition) is int):
            raise TypeError("not a partition")
        return cls(step, execution, number, partition)

    @property
    def rank(self) -> tuple[int, int]:
        """The key that sorts the attempts of one step or partition from first to last."""
        return self.execution, self.number


@dataclass(frozen=True)
class Record:
    """The times and result of an attempt that has begun. Without a result, it was not seen to end."""

    attempt: Attempt
    started: datetime
    ended: datetime | None = None
    result: Result | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "step": self.attempt.step,
            "partition": self.attempt.partition,
            "execution": self.attempt.execution,
            "attempt": self.attempt.number,
            "started": self.started.isoformat(timespec="seconds"),
            "ended": self.ended.isoformat(timespec="seconds") if self.ended else None,
            "result": self.result.to_json() if self.result else None,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Record:
        """Parse a record. Raises one of MALFORMED unless `to_json` could have written the data."""
        return cls(
            Attempt.checked(data["step"], data["execution"], data["attempt"], data["partition"]),
            _time(data["started"]),
            None if data["ended"] is None else _time(data["ended"]),
            None if data["result"] is None else Result.from_json(data["result"]),
        )


MALFORMED = (KeyError, TypeError, ValueError, OverflowError, RecursionError)
"""The exceptions that parsing JSON of the wrong shape can raise."""


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(timezone.utc)
