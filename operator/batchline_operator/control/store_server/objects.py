"""A namespace's claim, and its store server's pod and Service, reduced to the fields that decisions use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from batchline_operator.control import names
from batchline_operator.control.store_server.purges import Purge, purges_in

Raw = Mapping[str, Any]

PULL_FAILURES = ("ErrImage", "ImagePullBackOff", "InvalidImageName", "RegistryUnavailable")


@dataclass(frozen=True)
class Claim:
    namespace: str
    uid: str
    version: int = 0
    bound: bool = True
    deleting: bool = False
    pinned: bool = True
    """Whether only one node at a time can mount the claim."""
    name: str = names.CLAIM

    @classmethod
    def from_manifest(cls, manifest: Mapping[str, Any]) -> Claim:
        metadata = manifest["metadata"]
        return cls(
            metadata["namespace"],
            metadata["uid"],
            int(metadata["resourceVersion"]),
            bound=manifest.get("status", {}).get("phase") == "Bound",
            deleting="deletionTimestamp" in metadata,
            pinned="ReadWriteMany" not in manifest["spec"]["accessModes"],
        )

    @property
    def reference(self) -> dict[str, str]:
        return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "name": self.name, "uid": self.uid}


@dataclass(frozen=True)
class Service:
    namespace: str
    uid: str
    address: str | None
    version: int = 0
    name: str = names.SERVER

    @classmethod
    def from_manifest(cls, manifest: Raw) -> Service | None:
        """Parse the server's Service. None for a Service of that name that the operator did not make."""
        metadata = manifest["metadata"]
        if not names.MANAGED.items() <= metadata.get("labels", {}).items():
            return None
        address = manifest["spec"].get("clusterIP")
        return cls(metadata["namespace"], metadata["uid"], address, int(metadata["resourceVersion"]))


@dataclass(frozen=True)
class ServerPod:
    """The store server's pod."""

    namespace: str
    uid: str
    spec_hash: str
    """A hash of what the pod was made from."""
    created: datetime
    version: int = 0
    node: str | None = None
    unschedulable: str = ""
    """The scheduler's message, if it cannot place the pod."""
    starting: bool = False
    running: bool = False
    serves_runners: bool = True
    """False for a pod from an earlier release, which only serves joblogs."""
    cannot_pull: bool = False
    obstacle: str = ""
    """The kubelet's message about why the container waits."""
    last_exit: str = ""
    """How its container last ended, if it has."""
    out_of_touch: bool = False
    """Whether its node has stopped reporting."""
    silent_since: datetime | None = None
    """Since when no kubelet has seemed to manage the pod."""
    has_ended: bool = False
    deleting: bool = False
    image: str = ""
    images: Mapping[str, bool] = field(default_factory=dict)
    """The images of all its containers, and whether each has been pulled."""
    ephemeral_containers: Sequence[Raw] = ()
    pull_secrets: frozenset[str] = frozenset()
    tolerations: Sequence[dict[str, Any]] = ()
    trust: Mapping[str, str] = field(default_factory=dict)
    """The annotations by which the server authenticates the operator and runners."""
    purges: Sequence[Purge] = ()
    """The purge requests that have no answer yet."""
    name: str = names.SERVER

    @property
    def may_answer(self) -> bool:
        """Whether a request may reach it. It still serves while it is being deleted, for evicted runners."""
        return self.node is not None and self.serves_runners and not (self.starting or self.has_ended)

    @property
    def knows_token_keys(self) -> bool:
        return bool(self.trust.get(names.TOKEN_KEYS_ANNOTATION))

    @property
    def is_up(self) -> bool:
        """Whether it can accept runners, as far as its pod shows."""
        return self.running and self.serves_runners and self.knows_token_keys

    @property
    def tolerated(self) -> frozenset[str]:
        """The keys of the taints that it tolerates."""
        return frozenset(each.get("key", "") for each in self.tolerations)

    @classmethod
    def from_manifest(cls, manifest: Raw) -> ServerPod | None:
        """Parse the server's pod. None for any other pod."""
        metadata, spec, status = manifest["metadata"], manifest["spec"], manifest.get("status", {})
        if metadata.get("name") != names.SERVER or names.SERVER_LABEL not in metadata.get("labels", {}):
            return None
        annotations, deleting = metadata.get("annotations", {}), "deletionTimestamp" in metadata
        conditions = {each["type"]: each for each in status.get("conditions", [])}
        scheduling, ready = conditions.get("PodScheduled", {}), conditions.get("Ready", {})
        statuses = {
            each["name"]: each
            for each in (*status.get("containerStatuses", []), *status.get("ephemeralContainerStatuses", []))
        }
        container = next(each for each in spec["containers"] if each["name"] == "server")
        own, ephemeral = statuses.get("server", {}), spec.get("ephemeralContainers", [])
        state, waiting = own.get("state", {}), own.get("state", {}).get("waiting", {})
        # The kubelet changes these two together. The node controller changes only the first.
        out_of_touch = (ready.get("status"), conditions.get("ContainersReady", {}).get("status")) == (
            "False",
            "True",
        )
        silent_since = datetime.fromisoformat(ready["lastTransitionTime"]) if out_of_touch else None
        if deleting and not silent_since and "running" not in state and "terminated" not in state:
            grace = timedelta(seconds=metadata.get("deletionGracePeriodSeconds", 0))
            silent_since = datetime.fromisoformat(metadata["deletionTimestamp"]) - grace
        return cls(
            metadata["namespace"],
            metadata["uid"],
            metadata["labels"][names.SERVER_LABEL],
            datetime.fromisoformat(metadata["creationTimestamp"]),
            int(metadata["resourceVersion"]),
            node=spec.get("nodeName"),
            unschedulable=scheduling.get("message", "") if scheduling.get("status") == "False" else "",
            starting=status.get("phase") == "Pending",
            running="running" in state and not (out_of_touch or deleting),
            serves_runners=bool(container.get("ports")),
            cannot_pull=waiting.get("reason", "").startswith(PULL_FAILURES),
            obstacle=waiting.get("message", ""),
            last_exit=_describe_exit(state.get("terminated") or own.get("lastState", {}).get("terminated")),
            out_of_touch=out_of_touch,
            # Only a finalizer holds a pod that has been deleted by force.
            silent_since=None if metadata.get("deletionGracePeriodSeconds") == 0 else silent_since,
            has_ended=status.get("phase") in ("Succeeded", "Failed"),
            deleting=deleting,
            image=container["image"],
            images={
                each["image"]: _is_pulled(statuses.get(each["name"], {})) for each in (*ephemeral, container)
            },
            ephemeral_containers=ephemeral,
            pull_secrets=frozenset(each.get("name", "") for each in spec.get("imagePullSecrets", [])),
            tolerations=spec.get("tolerations", []),
            trust={
                key: annotations.get(key, "") for key in (names.KEY_ANNOTATION, names.TOKEN_KEYS_ANNOTATION)
            },
            purges=purges_in(metadata),
        )


def _is_pulled(status: Raw) -> bool:
    return bool(status.get("state", {}).keys() & {"running", "terminated"})


def _describe_exit(state: Raw | None) -> str:
    if state is None:
        return ""
    if state.get("reason") == "OOMKilled":
        return "a kill for memory (see joblogs.server.resources)"
    return f"exit code {state['exitCode']}"
