"""The operator's connection to each namespace's store server: it sends offers, and learns of attempts."""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any

from batchline.flow.attempts import Attempt
from batchline.protocol import server_api
from batchline.protocol.task import AttemptKey
from batchline_operator.api.kinds import JOB
from batchline_operator.api.saved_runs import SavedRun
from batchline_operator.api.store_messages import Offers, StoredAttempt
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.job.pod_reuse import last_records
from batchline_operator.control.store_server.removals import run_name_of
from batchline_operator.kube.cache import CONNECTION, SERVER, Key
from batchline_operator.kube.client import NotLeadingError
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerClients, ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests
from batchline_operator.kube.store_server.reconciler import ServerReconciler

PAUSE_SECONDS = (0.1, 2)
# A new leader needs a moment to connect, and a status need not tell of that.
REPORT_FAILURE_AFTER = timedelta(seconds=5)

log = logging.getLogger(__name__)


class _RecordsError(Exception):
    """The server cannot use one job's records. The connection is sound, and other jobs need it."""


@dataclass
class _Connection:
    """What the operator has learned from one server process."""

    server: str
    since: datetime
    version: int
    identity: Mapping[str, str]
    attempts: defaultdict[str, dict[Attempt, tuple[int, StoredAttempt]]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """The attempts' states by instance, each with the version of the change that reported it."""
    pool_runners_version: int = 0

    def update(self, changes: Sequence[Sequence[Any]]) -> list[str]:
        """Keep the changes that are no older than what is known, and return their instances."""
        instances = []
        for version, key, data in changes:
            (instance, attempt), stored = AttemptKey.from_json(key), StoredAttempt.from_json(data)
            if version >= self.attempts[instance].get(attempt, (0,))[0]:
                self.attempts[instance][attempt] = version, stored
                instances.append(instance)
        return instances


class StoreConnections:
    def __init__(
        self,
        informers: Informers,
        servers: ServerClients,
        requests: OperatorRequests,
        server_reconciler: ServerReconciler,
    ) -> None:
        self._informers, self._servers, self._requests = informers, servers, requests
        self._server_reconciler = server_reconciler
        self._connections: dict[str, _Connection] = {}
        self._listeners: dict[str, tuple[str, asyncio.Task[None]]] = {}
        self._failing: dict[str, tuple[datetime, str]] = {}
        self._offered: defaultdict[str, dict[str, tuple[str, Offers | None]]] = defaultdict(dict)
        """By namespace and job: the instance, and the offers that the server has, or None if unsure."""
        self._unfenced: defaultdict[str, list[AttemptKey]] = defaultdict(list)

    async def reconcile(self, key: Key) -> None:
        """Listen to the namespace's server for as long as its pod may answer."""
        namespace, server = key.namespace, self._informers.servers.cache.get(Key(SERVER, key.namespace))
        uid = server.uid if server and server.may_answer else None
        listened_to, listener = self._listeners.get(namespace, (None, None))
        if listener and (listened_to != uid or listener.done()):
            del self._listeners[namespace]
            listener.cancel()
            self._mark_disconnected(namespace)
            await self._servers.close(namespace)  # A connection to a pod that has gone may only fall silent.
        if uid is None:
            self._failing.pop(namespace, None)
            self._offered.pop(namespace, None)
        elif namespace not in self._listeners:
            self._failing[namespace] = datetime.now(UTC), ""
            self._listeners[namespace] = uid, asyncio.create_task(self._listen(namespace))
        self._wake_jobs(namespace)

    def close(self) -> None:
        for _, listener in self._listeners.values():
            listener.cancel()

    def view(self, namespace: str, instance: str) -> StoreView:
        """What is known of an instance's attempts without asking the server, or why the server is away."""
        connection, host = self._connections.get(namespace), self._server_reconciler.address(namespace)
        key = Key(SERVER, namespace)
        claim, server = self._informers.claims.cache.get(key), self._informers.servers.cache.get(key)
        if not (connection and host and "certificate" in connection.identity):
            return StoreView(absence=self._absence(namespace, connection))
        return StoreView(
            {attempt: stored for attempt, (_, stored) in connection.attempts.get(instance, {}).items()},
            address=f"{host}:{server_api.RUNNER_PORT}\n{connection.identity['certificate']}",
            since=connection.since if server and not server.deleting else None,
            is_shared=claim is not None and not claim.pinned,
        )

    async def inspect(
        self, namespace: str, instance: str, attempts: Mapping[Attempt, int], live: Collection[str]
    ) -> StoreView:
        """Ask about the attempts, fencing those whose runners are not live. Returns the updated view."""
        keys = [[AttemptKey(instance, attempt).to_json(), since] for attempt, since in attempts.items()]
        try:
            if await self._send(namespace, "inspect", {"attempts": keys, "live": list(live)}):
                return self.view(namespace, instance)
        except _RecordsError as error:
            return StoreView(absence=Waiting(str(error), timed=True))
        return StoreView(absence=self._absence(namespace, None))

    def fence_later(self, namespace: str, instance: str, attempts: Collection[Attempt]) -> None:
        """Fence these attempts when the server is back.

        They were given up while it was away, and their runners may only be cut off.
        """
        self._unfenced[namespace] += [AttemptKey(instance, attempt) for attempt in attempts]

    async def read_ahead(self, namespace: str, instance: str) -> SavedRun | Waiting | None:
        """The store's copy of a status that was ahead of the written one, or why it cannot be read."""
        try:
            answer = await self._send(namespace, "ahead", {"instance": instance})
        except _RecordsError as error:
            return Waiting(str(error))
        if answer is None:
            return self._absence(namespace, None)
        return SavedRun.model_validate(answer["saved"]) if answer["saved"] else None

    def has_offers(self, namespace: str, job: str) -> bool:
        return job in self._offered.get(namespace, {})

    async def offer(
        self, namespace: str, job: str, instance: str, offers: Offers, ahead: SavedRun | None = None
    ) -> bool:
        """Send a job's offers, unless the server has them. After a failure, reconnecting wakes the job.

        The server first stores `ahead`. Returns whether it has all that it was to have.
        """
        offered = self._offered[namespace]
        if job in offered and offered[job][0] != instance:
            await self.withdraw(namespace, job)
        # An earlier leader may have left offers, so the first are sent even if there are none.
        if offered.get(job) != (instance, offers):
            offered[job] = instance, None
            body = {"instance": instance, "offers": offers.to_json()}
            answer = await self._send(
                namespace, "offer", body | ({"ahead": ahead.to_json()} if ahead else {})
            )
            if answer is None or (ahead and not answer.get("saved")):
                return False
            offered[job] = instance, offers
        return True

    async def withdraw_tasks(
        self, namespace: str, job: str, instance: str, attempts: Mapping[Attempt, int], live: Collection[str]
    ) -> StoreView:
        """Withdraw the offers of these attempts, and then `inspect` them. None can begin afterwards."""
        known, sent = self._offered[namespace].get(job, (instance, None))
        offers = sent if sent and known == instance else Offers()
        rest = {runner: task for runner, task in offers.tasks.items() if task.attempt not in attempts}
        if not await self.offer(namespace, job, instance, replace(offers, tasks=rest)):
            return StoreView(absence=self._absence(namespace, None))
        return replace(await self.inspect(namespace, instance, attempts, live), withdrawn=attempts.keys())

    async def withdraw(self, namespace: str, job: str) -> None:
        """Withdraw the offers of a job that no longer needs the server, and forget its attempts."""
        if job in (offered := self._offered.get(namespace, {})):
            instance = offered[job][0]
            await self.offer(namespace, job, instance, Offers())
            if connection := self._connections.get(namespace):
                del offered[job]
                connection.attempts.pop(instance, None)

    def keep_only(
        self, namespace: str, instance: str, active: Collection[Attempt], pods: Collection[str]
    ) -> None:
        """Forget an instance's attempts, except the active ones and the last of each of these pods."""
        if (connection := self._connections.get(namespace)) and (known := connection.attempts.get(instance)):
            last = last_records(stored for _, stored in known.values())
            for attempt in known.keys() - {*active, *(last[uid].attempt for uid in pods if uid in last)}:
                del known[attempt]
            if not known:
                del connection.attempts[instance]

    def _absence(self, namespace: str, connection: _Connection | None) -> Waiting:
        if connection and "trouble" in connection.identity:
            return Waiting(connection.identity["trouble"], timed=True)
        absence = self._server_reconciler.absence(namespace)
        since, cause = self._failing.get(namespace, (None, ""))
        if not absence.cause and since and datetime.now(UTC) >= since + REPORT_FAILURE_AFTER:
            return replace(absence, cause=f"It waits for the store server. {cause}".strip())
        return absence

    async def _send(self, namespace: str, route: str, body: object) -> Mapping[str, Any] | None:
        """Send a request, and apply the changes in its answer. None unless the known server answered."""
        if (connection := self._connections.get(namespace)) is None:
            return None
        try:
            answer: Mapping[str, Any] = await self._post(namespace, route, body)
        except ServerError as error:
            self._mark_disconnected(namespace, str(error))
            self._informers.pods.queue.add(Key(CONNECTION, namespace))
            if listener := self._listeners.pop(namespace, None):
                listener[1].cancel()
            return None
        if answer["server"] != connection.server or self._connections.get(namespace) is not connection:
            return None
        connection.update(answer["changes"])
        self._update_pool_runners(namespace, connection, answer)
        return answer

    def _update_pool_runners(
        self, namespace: str, connection: _Connection, answer: Mapping[str, Any]
    ) -> None:
        """Keep what the server says of the pools' runners. One that is due to be upgraded may say nothing."""
        if (news := answer.get("poolRunners")) and news["version"] > connection.pool_runners_version:
            connection.pool_runners_version = news["version"]
            runners = {uid: key and AttemptKey.from_json(key) for uid, key in news["attempts"].items()}
            self._informers.assignments[namespace].runners = runners
            self._informers.wake_pools(namespace)

    async def _post(self, namespace: str, route: str, body: object) -> Any:
        try:
            return await self._requests.post(namespace, route, body)
        except ServerError as error:
            if route in ("inspect", "ahead") and error.code == HTTPStatus.INTERNAL_SERVER_ERROR:
                raise _RecordsError(str(error)) from error
            raise

    async def _listen(self, namespace: str) -> None:
        """Long-poll the server for changes, reconnecting as needed, until this replica stops leading."""
        pause = PAUSE_SECONDS[0]
        with suppress(NotLeadingError):
            while True:
                known = self._connections.get(namespace)
                position: dict[str, object] = {
                    "server": known and known.server,
                    "version": known and known.version,
                }
                position["poolRunners"] = known.pool_runners_version if known else 0
                try:
                    self._apply_changes(namespace, known, await self._post(namespace, "changes", position))
                    await self._fence_given_up(namespace)
                    pause = PAUSE_SECONDS[0]
                except NotLeadingError:
                    raise
                except Exception as error:
                    if known:
                        log.warning("%s: the store server was lost: %r", namespace, error)
                    self._mark_disconnected(namespace, str(error))
                    await asyncio.sleep(pause)
                    pause = min(1.3 * pause, PAUSE_SECONDS[1])
        self._mark_disconnected(namespace)

    async def _fence_given_up(self, namespace: str) -> None:
        if keys := list(self._unfenced.get(namespace, ())):
            live = [pod.uid for pod in self._informers.runners(namespace) if pod.may_run]
            with suppress(_RecordsError):  # The step's next attempt fences it.
                await self._post(
                    namespace, "inspect", {"attempts": [[key.to_json(), 1] for key in keys], "live": live}
                )
            del self._unfenced[namespace][: len(keys)]

    def _apply_changes(self, namespace: str, known: _Connection | None, answer: Mapping[str, Any]) -> None:
        if known is None or answer["changes"] is None or answer["identity"] != known.identity:
            now = datetime.now(UTC)
            self._connections[namespace] = _Connection(
                answer["server"], now, answer["version"], answer["identity"]
            )
            self._informers.assignments[namespace].runners = {}
            self._update_pool_runners(namespace, self._connections[namespace], answer)
            self._failing.pop(namespace, None)
            for job, (instance, _) in (offered := self._offered[namespace]).items():
                offered[job] = instance, None
                self._informers.jobs.queue.add(Key(JOB.name, namespace, job))
            self._wake_jobs(namespace)
            return
        known.version = answer["version"]
        self._update_pool_runners(namespace, known, answer)
        for instance in known.update(answer["changes"]):
            self._informers.jobs.queue.add(Key(JOB.name, namespace, run_name_of(instance)))

    def _mark_disconnected(self, namespace: str, cause: str = "") -> None:
        self._failing[namespace] = self._failing.get(namespace, (datetime.now(UTC),))[0], cause
        if self._connections.pop(namespace, None):
            self._informers.assignments[namespace].runners = {}
            self._wake_jobs(namespace)

    def _wake_jobs(self, namespace: str) -> None:
        self._informers.wake_pools(namespace)
        for job in self._informers.jobs.cache.in_namespace(namespace):
            if not job.status.result:
                self._informers.jobs.queue.add(self._informers.jobs.cache.key_of(job))
