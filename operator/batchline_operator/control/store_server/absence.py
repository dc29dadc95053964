"""Explains why a namespace's store server does not answer, for its jobs' statuses and its claim's Events."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline_operator.control import names
from batchline_operator.control.pods.pending import SOURCE_ADDRESS, VOLUME_MISSING, Refusal, scheduling_cause
from batchline_operator.control.store_server.objects import Claim, ServerPod

PROVISIONING = timedelta(seconds=15)

EVENT = "NoStoreServer"
CLAIM_CURE = "Fix that, or set the chart's joblogs values and delete the unbound claim."
IMAGE_CURE = "It runs the operator's image. For a private registry, set joblogs.server.imagePullSecrets."


@dataclass(frozen=True)
class Absence:
    """Why the server does not answer. The default stands for no known fault."""

    text: str = ""
    timed: bool = False
    """Whether a job's wait for the server is of a kind that startTimeoutSeconds ends."""
    is_suffix: bool = False
    """Whether `text` follows an opening that says who waits for the server."""
    is_routine: bool = False
    """Whether it is no fault, and so gets no Event."""

    @property
    def cause(self) -> str:
        """The explanation for one job's status."""
        return self._sentence("It waits")

    @property
    def namespace_cause(self) -> str:
        """The explanation where no one job is the subject, as in the claim's Event."""
        return self._sentence("Jobs wait")

    def _sentence(self, who_waits: str) -> str:
        opening = f"{who_waits} for the store server, the pod {names.SERVER}"
        return opening + self.text if self.is_suffix else self.text


REPLACED = Absence(", which is being replaced.", is_suffix=True, is_routine=True)


def explain_refusal(part: str, refusal: Refusal) -> Absence:
    """The absence when Kubernetes refuses to create `part`: the server's claim, Service or pod."""
    if refusal.is_for_termination:
        return Absence(refusal.message)
    if refusal.is_for_quota:
        # Leave out the quota's usage, which changes with each pod that comes or goes.
        shortage = f"exceeded quota: {refusal.shortage}" if refusal.shortage else refusal.message
        return Absence(
            f". The quota has no room for its {part}: {shortage}. Raise the quota.", is_suffix=True
        )
    cause = SOURCE_ADDRESS.sub("", refusal.message).rstrip(".")
    return Absence(f". Kubernetes refused its {part}: {cause}.", timed=True, is_suffix=True)


def explain_unread_token_keys(cause: str) -> Absence:
    return Absence(
        f", which cannot check runners' tokens: the operator cannot read /openid/v1/jwks ({cause}). "
        "Bind it to the ClusterRole system:service-account-issuer-discovery.",
        timed=True,
        is_suffix=True,
    )


def explain_pod(claim: Claim, server: ServerPod | None, warning: str, now: datetime) -> Absence:
    """The absence that the claim and the pod show. It has no cause while the pod starts well or seems up.

    `warning` is the latest Event about the pod if that has a node, or else about the unbound claim.
    """
    if claim.deleting and not (server and server.running):
        cause = "A claim goes only once every pod that names it has, finished ones included."
        return Absence(f"The claim {names.CLAIM} is being deleted. {cause}", timed=True)
    if server is None or server.running:
        return Absence()
    if server.out_of_touch:
        return Absence(f", whose node {server.node} is not responding.", is_suffix=True)
    if server.deleting or server.has_ended:
        return REPLACED
    if server.node is None:
        return _no_volume(warning) if warning else _unscheduled(claim, server, now)
    if server.last_exit:
        return Absence(f", which is restarting after {server.last_exit}.", is_suffix=True)
    if server.cannot_pull:
        return Absence(
            f", whose image {server.image} cannot be pulled. {IMAGE_CURE}", timed=True, is_suffix=True
        )
    if obstacle := server.obstacle or warning:
        # A volume takes minutes to leave a node that has died.
        is_moving = "Multi-Attach" in obstacle
        return Absence(f", which cannot start: {obstacle.rstrip('.')}.", timed=not is_moving, is_suffix=True)
    return Absence()


def _unscheduled(claim: Claim, server: ServerPod, now: datetime) -> Absence:
    cause = scheduling_cause(server.unschedulable)
    if not cause:
        return Absence()
    if VOLUME_MISSING.search(cause):  # That is normal at first, while a volume is provisioned.
        return Absence() if claim.bound or now < server.created + PROVISIONING else _no_volume(cause)
    return Absence(f", which has no node: {cause}", is_suffix=True)


def _no_volume(cause: str) -> Absence:
    return Absence(f"The claim {names.CLAIM} has no volume: {cause.rstrip('.')}. {CLAIM_CURE}", timed=True)
