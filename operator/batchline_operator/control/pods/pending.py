"""Why a pod has not started, and whether the wait is one that startTimeoutSeconds ends."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline.flow.results import Reason, failed
from batchline_operator.control import names
from batchline_operator.control.job.attempt_states import Ended, Waiting
from batchline_operator.control.pods.pod import Pod

# The scheduler explains itself only in prose. Where that changes, the wait still shows its words.
VOLUME_MISSING = re.compile(
    r"persistentvolumeclaim|persistent volumes to bind|binding volumes", re.IGNORECASE
)
NODE_REASON = re.compile(r"(?:: |, )\d+ ([^,]+)")
SELECTOR = "node affinity/selector"
VOLUME_ELSEWHERE = re.compile(r"volume node affinity conflict|PersistentVolume's node affinity")
POD_AFFINITY_UNMET = "didn't match pod affinity rules"
ROLE_TAINT = "node-role.kubernetes.io/"
NOT_FOUND = 404

# A pod's Events are looked up only after this long. Most pods have started by then, and cost no look-up.
SLOW_START = timedelta(seconds=3)
QUOTA_POLL = timedelta(seconds=120)
LONGEST_POLL = timedelta(seconds=30)

# A port that differs on each try would change the status each time, and so cause the next try at once.
SOURCE_ADDRESS = re.compile(r"\S+:\d+->")

PLACEMENT_CURE = (
    f"With workDirMode: Shared the step must run where the claim {names.CLAIM} is, and it may not run there. "
    "Use workDirMode: Copied, or make the claim ReadWriteMany (joblogs.accessMode)."
)


@dataclass(frozen=True)
class PodEvents:
    """What Events say about a pod. Only they tell of a volume that cannot be mounted."""

    warning: str = ""


@dataclass(frozen=True)
class Refusal:
    """The API server's refusal to create an object, such as a pod or something that a pod needs."""

    code: int
    message: str

    @property
    def is_for_quota(self) -> bool:
        return bool(re.search("exceeded quota|status unknown for quota", self.message))

    @property
    def shortage(self) -> str:
        """The quota that was exceeded, and how much of it was asked for. Empty for any other refusal."""
        found = re.search(r"exceeded quota: (.*?), used:", self.message)
        return found[1] if found else ""

    def without_name(self, prefix: str) -> Refusal:
        """The refusal without the random end of a generated name, which would differ on each try."""
        return Refusal(self.code, re.sub(rf"{re.escape(prefix)}[a-z0-9]{{5}}\b", f"{prefix}*", self.message))

    @property
    def is_for_termination(self) -> bool:
        """Whether the cause is that the namespace is being deleted."""
        return "being terminated" in self.message

    @property
    def may_pass(self) -> bool:
        """Whether the same object may be accepted later.

        A ConfigMap or service account often comes with its job. A 5xx here is a webhook that is down.
        """
        is_missing = self.code == NOT_FOUND or "error looking up service account" in self.message
        return self.is_for_quota or self.is_for_termination or is_missing or self.code >= 500


def next_poll(since: datetime, now: datetime) -> datetime:
    """When to look again at a wait that began at `since`: less often as the wait grows long."""
    return max(since + SLOW_START, now + min(max((now - since) / 10, timedelta(seconds=1)), LONGEST_POLL))


def scheduling_cause(message: str) -> str:
    """The scheduler's message, without its remarks on preemption."""
    return message.partition(" preemption:")[0].removesuffix(" no new claims to deallocate,")


def state_while_pending(pod: Pod, pod_events: PodEvents) -> Waiting | Ended:
    """The state of an attempt whose pod has not started. Ended if the pod can never be scheduled."""
    if pod.node:
        return Waiting(pod.obstacle or pod_events.warning, True, pod.scheduled, pod.node)
    cause = scheduling_cause(pod.unschedulable)
    if "is being deleted" in cause:
        return Waiting(
            f"{cause} A claim goes only once every pod that names it has, finished ones included.", True
        )
    if VOLUME_MISSING.search(cause):
        return Waiting(cause, True)
    return _state_while_unschedulable(pod, cause)


def _state_while_unschedulable(pod: Pod, cause: str) -> Waiting | Ended:
    reasons = NODE_REASON.findall(cause)
    by_claim = [
        text
        for text in reasons
        if VOLUME_ELSEWHERE.search(text) or (pod.only_pinned and POD_AFFINITY_UNMET in text)
    ]
    others = [
        text for text in reasons if text not in by_claim and SELECTOR not in text and ROLE_TAINT not in text
    ]
    if not by_claim:
        return Waiting(cause)
    # So the claim's node is among those that the selector rules out.
    if SELECTOR in cause and not others:
        return Ended(failed(Reason.START_FAILED, f"{cause} {PLACEMENT_CURE}"))
    if SELECTOR in cause and all("taint" in text for text in others):  # A taint may pass, and so may a pod.
        return Waiting(f"{cause} {PLACEMENT_CURE}", True)
    return Waiting(f"{cause} With workDirMode: Shared, it must run on the store server's node.")


def state_after_refusal(refusal: Refusal) -> Waiting | Ended:
    """The state of an attempt whose pod was refused: Waiting if the cause may pass, or else failed."""
    if refusal.is_for_quota or refusal.is_for_termination:
        return Waiting(refusal.message)
    if refusal.may_pass:
        return Waiting(SOURCE_ADDRESS.sub("", refusal.message), True)
    hint = (
        " Check podTemplate." if "unknown field" in refusal.message or "unmarshal" in refusal.message else ""
    )
    return Ended(failed(Reason.START_FAILED, f"Kubernetes refused it: {refusal.message}.{hint}"))
