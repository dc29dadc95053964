"""Tells a store server which files a run waits for, and whose keys open the run's work_dir.

The server cannot tell who has come by port-forward. So a user proves the right to change a run by annotating
it with the digest of a key, which the operator passes on.
"""

from __future__ import annotations

from contextlib import suppress

from batchline_operator.api.annotation_keys import WORK_KEY
from batchline_operator.control import input_files
from batchline_operator.control.flow_status import F, S
from batchline_operator.control.input_files import Arrival
from batchline_operator.control.resource import Resource, Run, Spec
from batchline_operator.kube.client import Client
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.status_writer import StaleError, StatusWriter
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests
from batchline_operator.kube.store_server.reconciler import ServerReconciler


class WorkAccess:
    def __init__(
        self, client: Client, informers: Informers, requests: OperatorRequests, servers: ServerReconciler
    ) -> None:
        self._client, self._informers, self._requests, self._servers = client, informers, requests, servers

    async def pass_on_key(self, run: Run) -> None:
        """Give the server the digest in the run's annotation, if any, and remove that. Raises StaleError."""
        if (digest := run.annotations.get(WORK_KEY)) is None:
            return
        grant = {"digest": digest[:64], "work": input_files.work_instance(run)}
        with suppress(ServerError):  # The user's command asks again.
            await self._requests.post(run.namespace, "grant", grant)
        await StatusWriter(self._client, self._informers.for_kind(run.kind.name)).unannotate(run, [WORK_KEY])
        raise StaleError

    async def arrival(self, run: Resource[F, S], spec: Spec[F]) -> Arrival:
        """Tell the server of the files that the run waits for. It puts them in work_dir once it has all."""
        if run.deleting or not (files := input_files.awaited(run.status, spec)):
            return Arrival()
        self._servers.request_claim(run.namespace)
        expected = {
            "kind": run.kind.name,
            "name": run.name,
            "instance": run.instance,
            "execution": run.status.execution or 1,
            "files": [each.to_json() for each in files],
        }
        try:
            answer = await self._requests.post(run.namespace, "expect", expected)
        except ServerError as error:
            return Arrival(trouble=self._servers.absence(run.namespace).cause or str(error))
        return Arrival(answer["received"], answer["quietSeconds"])
