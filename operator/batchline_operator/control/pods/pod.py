"""A runner pod, reduced to the facts that decisions need."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from batchline.flow.attempts import Attempt
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.kinds import JOB
from batchline_operator.api.pod_settings import RUNNER_CONTAINER
from batchline_operator.control import names
from batchline_operator.control.pods.pod_spec import CLAIM_AFFINITY, REQUIRED
from batchline_operator.control.pods.resources import memory_limit_of
from batchline_operator.control.resource import SCHEDULE_LABEL

Raw = Mapping[str, Any]

# How long after its deletion deadline a pod is waited for.
DELETION_MARGIN = timedelta(seconds=60)
ROUTINE_WAITS = ("ContainerCreating", "PodInitializing")
NO_ATTEMPT = Attempt("", 0, 0)
# A kubelet refuses a pod with OutOfcpu or the like if it has less room than the scheduler thought.
TURNED_OUT = ("Evicted", "OutOf")
LOST_BY_NODE = ("ContainerStatusUnknown", "Unknown")


@dataclass(frozen=True)
class Exit:
    """How the runner's container ended. `message` is its termination message."""

    code: int
    reason: str
    message: str
    started: datetime | None
    finished: datetime | None


@dataclass(frozen=True)
class Pod:
    namespace: str
    name: str
    uid: str
    version: int
    job: str
    job_uid: str
    attempt: Attempt
    """The attempt that the pod was made for. A reused pod goes on to others."""
    created: datetime
    deleting: bool = False
    node: str | None = None
    scheduled: datetime | None = None
    unschedulable: str = ""
    """The scheduler's reasons, while it has any."""
    only_pinned: bool = False
    """Whether its only pod affinity is ours, which keeps it on the claim's node."""
    obstacle: str = ""
    """What the kubelet says keeps a container from starting, or ended the pod."""
    running_since: datetime | None = None
    exit: Exit | None = None
    evicted: bool = False
    """Whether Kubernetes has marked it as evicted or disrupted. A plain deletion does not count."""
    over: bool = False
    """Whether its phase is Succeeded or Failed, so that no container runs or will."""
    sidecars_alive: bool = False
    past_deadline: bool = False
    """Whether its activeDeadlineSeconds ended it."""
    stop: str | None = None
    """The stop that has been passed on to it."""

    server: str = ""
    """Its copy of the store server's address and certificate. Empty if it predates the server."""
    out_of_touch: bool = False
    """Whether its node has stopped reporting, so that nothing else here is current."""
    deletion_deadline: datetime | None = None
    """When its deletion's grace period ends."""
    forced: bool = False
    """Whether it has been deleted with no grace period."""
    is_gone: bool = False
    """Whether the pod no longer exists, and this is its last state."""
    instance: str = ""
    chain: str | None = None
    schedule: str | None = None
    tolerations: str = "[]"
    """Its tolerations, as JSON."""
    pool: str | None = None
    """The BatchPool that it serves, if any. It is then no job's, and was made for no attempt."""
    settings: str = ""
    """In a pool: a hash of the settings that it was made from."""
    memory_limit: int | None = None
    """The runner's, in bytes."""

    @property
    def run(self) -> str:
        """The name of its job's chain, or else of its job."""
        return self.chain or self.job

    @property
    def predates_server(self) -> bool:
        """Whether it is from a release with no store server, and so writes its job's records itself."""
        return not self.server

    @property
    def has_yet_to_start(self) -> bool:
        return self.may_run and not (self.running_since or self.deleting)

    @property
    def may_run(self) -> bool:
        """Whether its runner is running, or could still start."""
        return not (self.exit or self.over or self.is_gone)

    @property
    def was_killed(self) -> bool:
        """Whether something outside the pod ended its runner, as the restart of a node does."""
        exit = self.exit
        return exit is not None and (
            exit.reason in LOST_BY_NODE or (exit.code, exit.reason) == (137, "Error")
        )

    @property
    def given_up_at(self) -> datetime | None:
        """When a pod that is being deleted counts as gone, though no kubelet has said so."""
        return self.deletion_deadline and self.deletion_deadline + (
            timedelta() if self.out_of_touch and not self.forced else DELETION_MARGIN
        )

    def needs_address(self, address: str) -> bool:
        """Whether its copy of the store server's address and certificate is to be replaced with this one."""
        return self.may_run and not self.deleting and bool(address) and self.server not in ("", address)

    def is_overdue(self, now: datetime) -> bool:
        return self.given_up_at is not None and now >= self.given_up_at

    def is_live(self, now: datetime) -> bool:
        """Whether its runner may run, and has not been given up. No later attempt starts while it is.

        A pod is given up once it is force-deleted and overdue, since a finalizer can keep it much longer.
        """
        return self.may_run and not (self.forced and self.is_overdue(now))

    def may_run_at(self, now: datetime) -> bool:
        """Whether its runner may run, and its deletion is not overdue.

        Use this for a deleted job's pod, which nobody will delete by force if its node is dead.
        """
        return self.may_run and not self.is_overdue(now)

    @classmethod
    def from_manifest(cls, manifest: Raw) -> Pod | None:
        """Read a pod's manifest. Returns None for a pod that is not a job's runner."""
        metadata = manifest["metadata"]
        labels = metadata.get("labels", {})
        try:
            (owner,) = (
                o
                for o in metadata.get("ownerReferences", [])
                if o.get("controller") and o["kind"] == JOB.name
            )
            attempt = Attempt(
                labels[names.STEP_LABEL],
                int(labels[names.EXECUTION_LABEL]),
                int(labels[names.ATTEMPT_LABEL]),
                int(labels[names.PARTITION_LABEL]) if names.PARTITION_LABEL in labels else None,
            )
        except (KeyError, ValueError):
            return None
        return cls._read(manifest, owner["name"], owner["uid"], attempt)

    @classmethod
    def of_pool(cls, manifest: Raw) -> Pod | None:
        """Read a pod's manifest. Returns None for a pod that is not a pool's runner."""
        is_ours = {names.POOL_LABEL, names.SETTINGS_LABEL} <= manifest["metadata"].get("labels", {}).keys()
        return cls._read(manifest, "", "", NO_ATTEMPT) if is_ours else None

    @classmethod
    def _read(cls, manifest: Raw, job: str, job_uid: str, attempt: Attempt) -> Pod:
        metadata, spec, status = manifest["metadata"], manifest["spec"], manifest.get("status", {})
        labels = metadata.get("labels", {})
        conditions = {condition["type"]: condition for condition in status.get("conditions", [])}
        scheduling, disruption = conditions.get("PodScheduled", {}), conditions.get("DisruptionTarget", {})
        containers = {container["name"]: container for container in status.get("containerStatuses", [])}
        state = containers.get(RUNNER_CONTAINER, {}).get("state", {})
        return cls(
            namespace=metadata["namespace"],
            name=metadata["name"],
            uid=metadata["uid"],
            version=int(metadata["resourceVersion"]),
            job=job,
            job_uid=job_uid,
            attempt=attempt,
            created=datetime.fromisoformat(metadata["creationTimestamp"]),
            deleting="deletionTimestamp" in metadata,
            node=spec.get("nodeName"),
            scheduled=_time(scheduling.get("lastTransitionTime"))
            if scheduling.get("status") == "True"
            else None,
            unschedulable=scheduling.get("message", "") if scheduling.get("status") == "False" else "",
            only_pinned=spec.get("affinity", {}).get("podAffinity", {}).get(REQUIRED) == [CLAIM_AFFINITY],
            obstacle=status.get("message") or disruption.get("message") or _container_obstacle(status),
            running_since=_time(state.get("running", {}).get("startedAt")),
            exit=_exit(state["terminated"]) if "terminated" in state else None,
            evicted=status.get("reason", "").startswith(TURNED_OUT) or disruption.get("status") == "True",
            over=status.get("phase") in ("Succeeded", "Failed"),
            sidecars_alive=any("terminated" not in c.get("state", {}) for c in containers.values()),
            server=sys.intern(metadata.get("annotations", {}).get(names.SERVER_ANNOTATION, "")),
            # The kubelet changes these two together. The node controller changes only the first.
            out_of_touch=[conditions.get(kind, {}).get("status") for kind in ("Ready", "ContainersReady")]
            == ["False", "True"]
            and not spec.get("readinessGates"),
            deletion_deadline=_time(metadata.get("deletionTimestamp")),
            chain=labels.get(names.CHAIN_LABEL),
            schedule=labels.get(SCHEDULE_LABEL),
            instance=metadata.get("annotations", {}).get(names.INSTANCE_ANNOTATION, ""),
            tolerations=sys.intern(json.dumps(spec.get("tolerations", []))),
            forced=metadata.get("deletionGracePeriodSeconds") == 0,
            past_deadline=status.get("reason") == "DeadlineExceeded",
            stop=metadata.get("annotations", {}).get(STOP),
            pool=None if job else labels[names.POOL_LABEL],
            settings=labels.get(names.SETTINGS_LABEL, ""),
            memory_limit=memory_limit_of(spec),
        )


def _container_obstacle(status: Raw) -> str:
    first = status.get("initContainerStatuses", [])
    for container in [*first, *status.get("containerStatuses", [])]:
        waiting, ended = (
            container.get("state", {}).get("waiting"),
            container.get("state", {}).get("terminated"),
        )
        if waiting and waiting.get("reason", ROUTINE_WAITS[0]) not in ROUTINE_WAITS:
            return f"{waiting['reason']}: {waiting.get('message', '')}"
        if ended and ended["exitCode"] and container in first:
            return f"Init container {container['name']} exited with code {ended['exitCode']}."
    return ""


def _exit(state: Raw) -> Exit:
    return Exit(
        state["exitCode"],
        state.get("reason", ""),
        state.get("message", ""),
        _time(state.get("startedAt")),
        _time(state.get("finishedAt")),
    )


def _time(text: str | None) -> datetime | None:
    # A container that never started says that it did in 1970.
    return datetime.fromisoformat(text) if text and text > "1971" else None
