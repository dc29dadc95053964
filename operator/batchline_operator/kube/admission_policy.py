"""Finds out whether the chart's admission policy is in force in a namespace, by trying a false name.

A dry run shows what the API server really does, which reading the policy and its binding would not, and it
needs no right outside the namespace.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Protocol, TypeVar

from batchline_operator.api import API_VERSION
from batchline_operator.api.annotation_keys import SUBMITTED_BY
from batchline_operator.api.kinds import JOB
from batchline_operator.api.status import NotifyingStatus
from batchline_operator.control.audit.entries import depends_on_policy
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.kube.client import JOBS, ApiError, Client

log = logging.getLogger(__name__)

TRUSTED_SECONDS = 5
REFUSAL = f"{SUBMITTED_BY} must begin with your own user name"
PROBE = {
    "apiVersion": API_VERSION,
    "kind": JOB.name,
    "metadata": {"generateName": "batchline-probe-", "annotations": {SUBMITTED_BY: "batchline:nobody"}},
    "spec": {"run": "probe"},
}


class _Decision(Protocol):
    @property
    def status(self) -> NotifyingStatus: ...


D = TypeVar("D", bound=_Decision)


async def refuses_false_names(client: Client, namespace: str) -> bool:
    """Whether the policy is in force. Raises ApiError if the trial is refused for any other cause."""
    try:
        await client.request("POST", JOBS.path(namespace), PROBE, {"dryRun": "All"})
    except ApiError as error:
        if REFUSAL not in error.message:
            raise
        return True
    return False


class AdmissionPolicy:
    """The operator's view of the policy. One that has been seen in force is trusted for a few seconds."""

    def __init__(self, client: Client) -> None:
        self._client, self._seen_at = client, dict[str, float]()

    async def decide(self, resource: Run | Schedule, decide: Callable[[bool], Awaitable[D]]) -> D:
        """Call `decide` as if there were no policy. If that matters, find out, and call it again.

        Nothing is awaited after the last call, so the decision is as fresh as the caches.
        """
        decision = await decide(False)
        if depends_on_policy(resource.status, decision.status):
            return await decide(await self.is_in_force(resource.namespace))
        return decision

    async def is_in_force(self, namespace: str) -> bool:
        """Raises ApiError if the API server cannot tell just now.

        A refusal that may last, such as another policy's, counts as no, so that it holds up no run.
        """
        now = time.monotonic()
        self._seen_at = {key: at for key, at in self._seen_at.items() if now < at + TRUSTED_SECONDS}
        if namespace in self._seen_at:
            return True
        try:
            is_in_force = await refuses_false_names(self._client, namespace)
        except ApiError as error:
            if _will_pass(error):
                raise
            log.warning(
                "%s: the admission policy cannot be tried, so no name is trusted: %s", namespace, error
            )
            return False
        if is_in_force:
            self._seen_at[namespace] = now
        return is_in_force


def _will_pass(error: ApiError) -> bool:
    if error.code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return "failed calling webhook" not in error.message
    return error.code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.TOO_MANY_REQUESTS)
