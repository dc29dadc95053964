"""Why a namespace's store server does not answer, in words for the status of a job that waits for it."""

from __future__ import annotations

from datetime import datetime, timedelta

from batchline_operator.control import names
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.pods.pending import SOURCE_ADDRESS, VOLUME_MISSING, Refusal, scheduling_cause
from batchline_operator.control.store_server.objects import Claim, Server

PROVISIONING = timedelta(seconds=15)

EVENT = "NoStoreServer"
WAITS = f"It waits for the store server, the pod {names.SERVER}"
CLAIM_CURE = "Fix that, or set the chart's joblogs values and delete the unbound claim."
IMAGE_CURE = "It runs the operator's image. For a private registry, set joblogs.server.imagePullSecrets."
REPLACED = Waiting(f"{WAITS}, which is being replaced.")


def for_the_namespace(cause: str) -> str:
    """The same cause, where no one job is the subject."""
    return cause.replace(WAITS, WAITS.replace("It waits", "Jobs wait"))


def explain_refusal(part: str, refusal: Refusal) -> Waiting:
    """`part` is the server's claim, Service or pod."""
    if refusal.is_for_termination:
        return Waiting(refusal.message)
    if refusal.is_for_quota:
        # What is used changes with each pod that comes or goes.
        shortage = f"exceeded quota: {refusal.shortage}" if refusal.shortage else refusal.message
        return Waiting(f"{WAITS}. The quota has no room for its {part}: {shortage}. Raise the quota.")
    cause = SOURCE_ADDRESS.sub("", refusal.message).rstrip(".")
    return Waiting(f"{WAITS}. Kubernetes refused its {part}: {cause}.", timed=True)


def explain_unread_token_keys(cause: str) -> Waiting:
    return Waiting(
        f"{WAITS}, which cannot check runners' tokens: the operator cannot read /openid/v1/jwks ({cause}). "
        "Bind it to the ClusterRole system:service-account-issuer-discovery.",
        timed=True,
    )


def explain_pod(claim: Claim, server: Server | None, warning: str, now: datetime) -> Waiting:
    """It has no cause while the pod starts as it should, or seems to be up.

    `complaint` is the latest Event about a pod that has a node, or else about the unbound claim.
    """
    if claim.deleting and not (server and server.running):
        cause = "A claim goes only once every pod that names it has, finished ones included."
        return Waiting(f"The claim {names.CLAIM} is being deleted. {cause}", timed=True)
    if server is None or server.running:
        return Waiting()
    if server.out_of_touch:
        return Waiting(f"{WAITS}, whose node {server.node} is not responding.")
    if server.deleting or server.has_ended:
        return REPLACED
    if server.node is None:
        return _no_volume(warning) if warning else _unscheduled(claim, server, now)
    if server.last_exit:
        return Waiting(f"{WAITS}, which is restarting after {server.last_exit}.")
    if server.cannot_pull:
        return Waiting(f"{WAITS}, whose image {server.image} cannot be pulled. {IMAGE_CURE}", timed=True)
    if obstacle := server.obstacle or warning:
        # A volume takes minutes to leave a node that has died.
        is_moving = "Multi-Attach" in obstacle
        return Waiting(f"{WAITS}, which cannot start: {obstacle.rstrip('.')}.", timed=not is_moving)
    return Waiting()


def _unscheduled(claim: Claim, server: Server, now: datetime) -> Waiting:
    cause = scheduling_cause(server.unschedulable)
    if not cause:
        return Waiting()
    if VOLUME_MISSING.search(cause):  # So it is at first, while a volume is provisioned.
        return Waiting() if claim.bound or now < server.created + PROVISIONING else _no_volume(cause)
    return Waiting(f"{WAITS}, which has no node: {cause}")


def _no_volume(cause: str) -> Waiting:
    return Waiting(f"The claim {names.CLAIM} has no volume: {cause.rstrip('.')}. {CLAIM_CURE}", timed=True)
