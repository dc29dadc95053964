"""Whether a namespace should have its joblog server now. It must never keep a job from running."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline_operator.control.joblogs.objects import Claim, Server
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pods.waits import APART_FROM_RUNNERS

PATIENCE = timedelta(seconds=30)
# A node that dies while it starts a pod leaves no mark on that pod, so only time tells it from a slow pull.
SLOWEST_START = timedelta(minutes=2)
AWAY = timedelta(seconds=15)
# What kept a job waiting may have changed since, and left only the server in its way.
SECOND_CHANCE = timedelta(minutes=3)


@dataclass(frozen=True)
class Yielded:
    """The server made way for these. If they still cannot start, it was not what kept them."""

    to: frozenset[Hashable]
    time: datetime


@dataclass(frozen=True)
class Observation:
    claim: Claim | None
    server: Server | None
    recipe: str = ""
    runners: Sequence[Pod] = ()
    short_of_quota: Collection[Hashable] = ()
    yielded: Yielded | None = None


@dataclass(frozen=True)
class Decision:
    create: bool = False
    delete: bool = False
    yielded: Yielded | None = None
    wake_at: datetime | None = None


def decide(seen: Observation, now: datetime) -> Decision:
    claim, server, live = seen.claim, seen.server, [pod for pod in seen.runners if pod.may_run]
    at_work = any(pod.node for pod in live)
    yielded = None if at_work or (seen.yielded and now >= seen.yielded.time + SECOND_CHANCE) else seen.yielded
    if claim is None or claim.deleting or not claim.bound:  # A claim cannot go while a pod names it.
        return Decision(delete=server is not None)
    apart = [pod for pod in live if server and server.node and APART_FROM_RUNNERS in pod.unschedulable]
    blocked = frozenset([*((pod.instance, pod.attempt) for pod in apart), *seen.short_of_quota])
    if not at_work and blocked - (yielded.to if yielded else frozenset()):
        # Also when it is not there, or it would race the next job for the quota that the last has freed.
        return Decision(delete=server is not None, yielded=Yielded(blocked, now), wake_at=now + AWAY)
    if server is None:
        if yielded and now < yielded.time + AWAY:
            return Decision(yielded=yielded, wake_at=yielded.time + AWAY)
        # Let runners choose the node, and have the quota.
        unplaced = not at_work and any(not pod.unschedulable for pod in live)
        if unplaced or (at_work and seen.short_of_quota):
            return Decision(yielded=yielded, wake_at=now + PATIENCE)
        return Decision(create=True, yielded=yielded)
    return _keep_or_replace(server, seen.recipe, yielded, now)


def _keep_or_replace(server: Server, recipe: str, yielded: Yielded | None, now: datetime) -> Decision:
    # With no node, it may be tied to a runner that has ended, and the scheduler is slow to look again.
    limits = [
        server.created + PATIENCE if server.over or not server.node else None,
        server.created + SLOWEST_START if server.starting else None,
        server.unready_since and server.unready_since + PATIENCE,
    ]
    if server.recipe != recipe or any(limit and now >= limit for limit in limits):
        return Decision(delete=True, yielded=yielded)
    times = [*limits, yielded.time + SECOND_CHANCE if yielded else None]
    return Decision(yielded=yielded, wake_at=min(filter(None, times), default=None))
