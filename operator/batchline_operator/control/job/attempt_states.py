"""The states that an attempt can be observed in, from the store and from its runner's pod or process."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from batchline.flow.results import Result
from batchline_operator.api.step_status import PodEnding


@dataclass(frozen=True)
class Waiting:
    """The attempt has not begun."""

    cause: str = ""
    """What it waits for, in words for the status. Empty for a routine wait."""
    timed: bool = False
    """Whether the wait is of a kind that startTimeoutSeconds ends."""
    since: datetime | None = None
    """When the wait began, if that was after the attempt became due."""
    node: str | None = None
    has_no_runner: bool = False
    """Whether the attempt has no pod, and waits for the store server or for a pool's runner."""


@dataclass(frozen=True)
class Running:
    """A runner has taken the attempt, and is taken to be at work on it."""

    since: datetime
    node: str | None = None
    trouble: str = ""
    """What holds the attempt up, such as a full volume or an unreachable node."""


@dataclass(frozen=True)
class Ended:
    """The attempt is over, and has a result."""

    result: Result
    started: datetime | None = None
    """When the attempt began. None if it never did."""
    ended: datetime | None = None
    node: str | None = None
    may_retry: bool = True
    """False if another attempt could repeat this one's work."""
    unrecorded: bool = False
    """Whether the step had finished, and its result never reached the store."""


@dataclass(frozen=True)
class PodLeaving:
    """The attempt's pod is going without having taken it, so a new pod may take it."""

    evicted_uid: str = ""
    """The start of the pod's UID, if the pod was evicted or killed."""
    cause: str = ""


@dataclass(frozen=True)
class Unknown:
    """The attempt has or had a runner, and the store has yet to say what that runner did."""

    cause: str
    node: str | None = None
    ending: PodEnding | None = None
    pod_has_ended: bool = False
    is_stored: bool = False
    """Whether the pod says that the store has the result, which a restart would find."""


AttemptState = Waiting | Running | Ended | PodLeaving | Unknown
