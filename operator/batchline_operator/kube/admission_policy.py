"""Finds out whether the chart's admission policy is in force in a namespace, by trying a false name.

A dry run shows what the API server really does, which reading the policy and its binding would not, and it
needs no right outside the namespace.
"""

from __future__ import annotations

import time
from http import HTTPStatus

from batchline_operator.api import API_VERSION
from batchline_operator.api.annotation_keys import SUBMITTED_BY
from batchline_operator.api.kinds import JOB
from batchline_operator.kube.client import JOBS, ApiError, Client

TRUSTED_SECONDS = 5
REFUSAL = f"{SUBMITTED_BY} must begin with your own user name"
PROBE = {
    "apiVersion": API_VERSION,
    "kind": JOB.name,
    "metadata": {"generateName": "batchline-probe-", "annotations": {SUBMITTED_BY: "batchline:nobody"}},
    "spec": {"run": "probe"},
}


class AdmissionPolicy:
    def __init__(self, client: Client) -> None:
        self._client, self._seen_at = client, dict[str, float]()

    async def is_in_force(self, namespace: str) -> bool:
        """Raises ApiError if the API server cannot tell just now."""
        now = time.monotonic()
        self._seen_at = {key: at for key, at in self._seen_at.items() if now < at + TRUSTED_SECONDS}
        if namespace in self._seen_at:
            return True
        try:
            await self._client.request("POST", JOBS.path(namespace), PROBE, {"dryRun": "All"})
        except ApiError as error:
            if REFUSAL in error.message:
                self._seen_at[namespace] = now
            elif error.code == HTTPStatus.TOO_MANY_REQUESTS or (
                error.code >= HTTPStatus.INTERNAL_SERVER_ERROR
                and "failed calling webhook" not in error.message
            ):
                raise
        return namespace in self._seen_at
