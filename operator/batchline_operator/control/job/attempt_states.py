"""What is known of an attempt, from the store and from its runner's pod or process."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from batchline.flow.results import Result
from batchline_operator.api.status import PodEnding


@dataclass(frozen=True)
class Waiting:
    cause: str = ""
    timed: bool = False
    """Whether the wait is of a kind that startTimeoutSeconds ends."""
    since: datetime | None = None
    """When it began, if that was after the attempt became due."""
    node: str | None = None
    for_server: bool = False
    """It has no pod, and gets none until the store server answers."""


@dataclass(frozen=True)
class Running:
    since: datetime
    node: str | None = None
    trouble: str = ""


@dataclass(frozen=True)
class Ended:
    result: Result
    started: datetime | None = None
    """None if the attempt never began."""
    ended: datetime | None = None
    node: str | None = None
    may_retry: bool = True
    unrecorded: bool = False
    """The step had finished, and its result never reached the store."""


@dataclass(frozen=True)
class Leaving:
    """The pod is going without having taken the attempt, so a new one may."""

    evicted: str = ""
    """The pod's UID, if Kubernetes evicted it."""
    cause: str = ""


@dataclass(frozen=True)
class Unknown:
    """The attempt has or had a runner, and the store cannot be asked what that did."""

    cause: str
    node: str | None = None
    ending: PodEnding | None = None
    is_over: bool = False
    """Its pod has ended or gone."""
    is_stored: bool = False
    """Its pod says that the store has its result, which a restart would find."""


AttemptState = Waiting | Running | Ended | Leaving | Unknown
