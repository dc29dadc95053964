"""Looks up what only Events say about a pod that is slow to start."""

from __future__ import annotations

from collections.abc import Iterable

from batchline_operator.control import manifests
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.pods.waits import Clues
from batchline_operator.control.settings import Settings
from batchline_operator.kube.client import CLAIMS, EVENTS, ApiError, Client

OBSTACLES = ("Failed", "ProvisioningFailed", "NetworkNotReady")


async def find_clues(client: Client, pod: Pod, others: Iterable[Pod], settings: Settings) -> Clues:
    if pod.node:
        return Clues() if pod.obstacle else Clues(pod=await _last_complaint(client, pod.namespace, pod.uid))
    try:
        # The cure for a claim that cannot be bound is to delete it, so it may need making again.
        claim = await client.ensure(CLAIMS, pod.namespace, manifests.claim(settings.joblogs))
    except ApiError as error:
        return Clues(claim=error.message)
    if claim.get("status", {}).get("phase") == "Bound":
        return Clues(
            claim_in_use=any(other.node and other.may_run and not other.deleting for other in others)
        )
    return Clues(claim=await _last_complaint(client, pod.namespace, claim["metadata"]["uid"]))


async def _last_complaint(client: Client, namespace: str, uid: str) -> str:
    complaints = [
        (event.get("lastTimestamp") or event["metadata"]["creationTimestamp"], event.get("message", ""))
        async for page in client.pages(EVENTS, namespace, fieldSelector=f"involvedObject.uid={uid}")
        for event in page["items"]
        # By reason, since FailedBinding is a Normal event, and some Warnings are no obstacle.
        if event.get("reason", "").startswith(OBSTACLES) and event["reason"] != "FailedScheduling"
    ]
    message: str = max(complaints, default=("", ""))[1]
    return message
