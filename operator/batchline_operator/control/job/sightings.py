"""What is known of an attempt's runner, be it a pod or a local process."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from batchline.flow.attempts import Record
from batchline.flow.results import Result


@dataclass(frozen=True)
class Waiting:
    cause: str = ""
    timed: bool = False
    """Whether the wait is of a kind that startTimeoutSeconds ends."""
    since: datetime | None = None
    """When it began, if that was after the attempt became due."""
    node: str | None = None
    refused: bool = False
    """There is no pod, since the API server would not have it."""


@dataclass(frozen=True)
class Running:
    since: datetime
    node: str | None = None
    trouble: str = ""
    winding_up: bool = False
    """Its runner will begin nothing more."""


@dataclass(frozen=True)
class Ended:
    result: Result
    started: datetime | None = None
    """None if the runner itself never started."""
    ended: datetime | None = None
    node: str | None = None


@dataclass(frozen=True)
class Leaving:
    """The runner is going without a result. Once it has gone, a new one finds the truth on the volume."""

    begun: datetime | None = None
    """When the attempt began, if it is known to have."""
    evicted: str = ""
    """The pod's UID, if Kubernetes evicted it."""
    cause: str = ""


@dataclass(frozen=True)
class Passed:
    """It has ended, and the same runner has begun another."""

    end: Ended
    onward: Record
    pod: str


Sighting = Waiting | Running | Ended | Leaving | Passed
