"""Decides when a namespace's store server is created, replaced and deleted."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline_operator.control.pods.pending import POD_AFFINITY_UNMET
from batchline_operator.control.settings import ServerSettings
from batchline_operator.control.store_server.objects import Claim, ServerPod

DELETE_AFTER = timedelta(seconds=30)
# A pod keeps the pull Secrets that it was made with, and those may not open the next image's registry.
PULL_WITH_OLD_SECRETS = timedelta(minutes=5)


@dataclass(frozen=True)
class Observation:
    claim: Claim | None
    server: ServerPod | None
    settings: ServerSettings
    spec_hash: str = ""
    """The hash that a server made now would have."""
    is_in_use: bool = False
    """Whether the namespace has a Running run or a live runner."""
    tolerated: Collection[str] = ()
    """The keys of the taints that a new server would tolerate."""
    default_pull_secrets: Sequence[Mapping[str, str]] = ()
    """The pull Secrets that a new server would get from `podDefaults`."""
    pulling_since: datetime | None = None
    cannot_pull: bool = False
    """Whether the cluster has refused the container that would pull the next image."""


@dataclass(frozen=True)
class Decision:
    create: bool = False
    pull: bool = False
    delete: bool = False
    force: bool = False
    wake_at: datetime | None = None


def decide(observed: Observation, now: datetime) -> Decision:
    claim, server = observed.claim, observed.server
    if server is None:
        return Decision(create=claim is not None and not claim.deleting)
    if server.silent_since:
        if now >= server.silent_since + DELETE_AFTER:
            return Decision(delete=True, force=True)
        return Decision(wake_at=server.silent_since + DELETE_AFTER)
    if server.deleting:
        return Decision()
    if claim is None:
        return Decision(delete=True)
    if claim.deleting:
        # The claim goes once no pod mounts it, and must not take the files of a run that is under way.
        return Decision(delete=not (observed.is_in_use and server.may_answer))
    if server.spec_hash != observed.spec_hash:
        return _upgrade(observed, server, now)
    if "taint" in server.unschedulable and not server.tolerated.issuperset(observed.tolerated):
        return Decision(delete=True)
    # The pod's affinity may be to a runner that has since ended, and the scheduler is slow to look again.
    if server.has_ended or POD_AFFINITY_UNMET in server.unschedulable:
        return _delete_at(server.created + DELETE_AFTER, now)
    return Decision()


def _upgrade(observed: Observation, server: ServerPod, now: datetime) -> Decision:
    """Replace an outdated server, but keep a working one until its node has pulled the next image."""
    image = observed.settings.image
    if not server.is_up or server.images.get(image) or observed.cannot_pull:
        return Decision(delete=True)
    if image not in server.images:
        return Decision(pull=True)
    secrets = (*observed.settings.image_pull_secrets, *observed.default_pull_secrets)
    if not server.pull_secrets.issuperset(each["name"] for each in secrets):
        return _delete_at((observed.pulling_since or now) + PULL_WITH_OLD_SECRETS, now)
    return Decision()


def _delete_at(time: datetime, now: datetime) -> Decision:
    return Decision(delete=True) if now >= time else Decision(wake_at=time)
