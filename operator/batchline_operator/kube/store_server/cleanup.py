"""Has a store server remove what is due, and warns when its volume is nearly full.

The operator decides what goes, since only it knows which jobs exist and which are active.
"""

from __future__ import annotations

import json
import re
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from batchline_operator.api.base import DNS_NAME
from batchline_operator.api.trail import PurgeRequest
from batchline_operator.bundle import runner_config_map
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import Run, digest
from batchline_operator.control.settings import Settings
from batchline_operator.control.store_server.objects import Claim, ServerPod
from batchline_operator.control.store_server.purges import Purge, by_key
from batchline_operator.control.store_server.removals import (
    NEARLY_FULL_CURE,
    ExistingRuns,
    config_maps_used_by,
    instance_of,
    instances_used_by,
    is_earlier_runner,
    nearly_full_warning,
    run_name_of,
)
from batchline_operator.kube.admission_policy import AdmissionPolicy
from batchline_operator.kube.cache import CLEANUP, SERVER, Key
from batchline_operator.kube.client import CONFIG_MAPS, PODS, Client
from batchline_operator.kube.informers import MANAGED_PODS, Informers
from batchline_operator.kube.store_server.client import ServerClients, ServerError

INTERVAL = timedelta(minutes=10)
SOON = timedelta(seconds=3)
USAGE_POLL = timedelta(seconds=60)
WARNING_INTERVAL = timedelta(minutes=30)  # An Event is kept for an hour.
BATCH = 100


@dataclass
class _CleanupState:
    """When each kind of cleanup is next due, for one server's pod."""

    server: str
    orphans_at: datetime
    retention_at: datetime
    warned: dict[str, datetime] = field(default_factory=dict)
    stuck: set[str] = field(default_factory=set)
    """The joblogs and instances that could not be removed. The next server or leader tries again."""
    old_runners: dict[str, str] | None = None
    """The UIDs of earlier releases' runner ConfigMaps, by name, once they have been listed."""
    old_runners_at: datetime | None = None


class Cleanup:
    def __init__(
        self, client: Client, informers: Informers, servers: ServerClients, settings: Settings, key: str
    ) -> None:
        """`key` is the operator's key, which a server requires for a removal."""
        self._client, self._informers, self._servers = client, informers, servers
        self._retention, self._key = settings.joblogs.retention_days, key
        self._states: dict[str, _CleanupState] = {}
        self._policy = AdmissionPolicy(client)
        self._started = datetime.now(UTC)
        self.usage: dict[str, Mapping[str, int]] = {}

    def remove_orphans_soon(self, namespace: str) -> None:
        if (state := self._states.get(namespace)) and state.orphans_at > (soon := datetime.now(UTC) + SOON):
            state.orphans_at = soon
            self._informers.servers.queue.add(Key(CLEANUP, namespace))

    async def reconcile(self, key: Key) -> datetime | None:
        namespace, now = key.namespace, datetime.now(UTC)
        server, claim = (
            informer.cache.get(Key(SERVER, namespace))
            for informer in (self._informers.servers, self._informers.claims)
        )
        if not (isinstance(server, ServerPod) and isinstance(claim, Claim) and server.is_up):
            self._states.pop(namespace, None)
            self.usage.pop(namespace, None)
            await self._servers.close(namespace)
            return None
        state = self._states.get(namespace)
        if state is None or state.server != server.uid:
            state = self._states[namespace] = _CleanupState(server.uid, now, now)
        try:
            await self._run_due_work(server, claim, state, now)
        except ServerError as error:
            # The server may have only just started, or not have seen the new leader's key yet.
            if now < server.created + INTERVAL or error.code == HTTPStatus.FORBIDDEN:
                return now + SOON / 3
            raise
        return min(now + USAGE_POLL, state.orphans_at, state.retention_at)

    async def _run_due_work(
        self, server: ServerPod, claim: Claim, state: _CleanupState, now: datetime
    ) -> None:
        self.usage[claim.namespace] = usage = await self._servers[claim.namespace].get("usage")
        if warning := nearly_full_warning(usage):
            await self._warn(claim, state, "NearlyFull", f"{warning} {NEARLY_FULL_CURE}")
        for purge in server.purges:
            # The name goes with the answer, so that it cannot pass to a later request.
            answer = {purge.key: json.dumps(await self._purge(server, purge)), by_key(purge.key): None}
            if pod := await self._client.annotate(
                PODS.path(server.namespace, server.name), server.uid, answer
            ):
                self._informers.servers.update(pod)
        failures: dict[str, str] = {}
        if now >= state.orphans_at:
            state.orphans_at = now + INTERVAL
            try:
                failures |= await self._remove_orphans(server, state)
            except BaseException:
                state.orphans_at = now
                raise
        if now >= state.retention_at:
            failures |= await self._remove_expired_joblogs(server, state, now)
        state.stuck.update(failures)
        for name, cause in list(failures.items())[:1]:
            await self._warn(claim, state, "NotRemoved", f"{name} could not be removed: {cause}")
        if state.old_runners != {} and now >= (state.old_runners_at or now):
            state.old_runners_at = now + USAGE_POLL / 2
            await self._remove_old_runners(server.namespace, state)

    async def _remove_old_runners(self, namespace: str, state: _CleanupState) -> None:
        """Delete the ConfigMaps of earlier releases' runners that no pod will mount again.

        An operator that finds its own ConfigMap missing, as after a rollback, creates it again.
        """
        if state.old_runners is None:
            own, labels = (
                runner_config_map()["metadata"]["name"],
                f"{MANAGED_PODS},!{names.JOB_LABEL},!{names.CHAIN_LABEL}",
            )
            state.old_runners = {
                each["metadata"]["name"]: each["metadata"]["uid"]
                async for page in self._client.pages(CONFIG_MAPS, namespace, labelSelector=labels)
                for each in page["items"]
                if is_earlier_runner(each, own, self._started)
            }
        if state.old_runners:
            used = {name async for pod in self._live_pods(namespace) for name in config_maps_used_by(pod)}
            for name in state.old_runners.keys() - used:
                await self._client.delete(CONFIG_MAPS.path(namespace, name), state.old_runners[name])
                del state.old_runners[name]

    async def _remove_orphans(self, server: ServerPod, state: _CleanupState) -> dict[str, str]:
        """Remove the records and work files of jobs that are gone."""
        instances = await self._servers[server.namespace].get("instances")
        likely = [
            n for n in ExistingRuns(self._cached_runs(server)).orphans(instances) if n not in state.stuck
        ]
        batch = set(likely[:BATCH])
        if not batch:
            return {}
        folders = {instances[name] for name in batch}
        sharers = [name for name, work in instances.items() if work in folders]
        existing = await self._fetch_existing(server, {*sharers, *folders})
        orphans = [name for name in existing.orphans(instances) if name in batch]
        if len(likely) > len(orphans):  # The rest have pods that are stopping, or were not in the batch.
            state.orphans_at = min(state.orphans_at, datetime.now(UTC) + (SOON if orphans else USAGE_POLL))
        return await self._remove(server, instances=orphans)

    async def _remove_expired_joblogs(
        self, server: ServerPod, state: _CleanupState, now: datetime
    ) -> dict[str, str]:
        """Remove the joblogs that nothing has written to for retentionDays."""
        old: list[str] = []
        if self._retention:
            joblogs, limit = self._servers[server.namespace], now - timedelta(days=self._retention)
            found = await joblogs.get("executions", quietSince=int(limit.timestamp()))
            old = [each["joblog"] for each in found if each["joblog"] not in state.stuck]
            busy = set(ExistingRuns(self._cached_runs(server)).joblogs_in_use(old))
            old = [joblog for joblog in old if joblog not in busy]
        free = await self._not_in_use(server, old[:BATCH])
        failures = await self._remove(server, joblogs=free)
        state.retention_at = now + (SOON if free and len(old) > BATCH else INTERVAL)
        return failures

    async def _purge(self, server: ServerPod, purge: Purge) -> dict[str, object]:
        """Record a user's purge and carry it out, sparing the joblogs that are in use. Returns the answer."""
        try:
            joblogs = [joblog for joblog in map(str, json.loads(purge.text)) if instance_of(joblog)]
        except (ValueError, RecursionError) as error:
            return {"purged": 0, "active": [], "failures": {"the request": str(error)}}
        free = await self._not_in_use(server, joblogs)
        failures = await self._record(server, purge, free) or await self._remove(server, joblogs=free)
        active = sorted({run_name_of(instance_of(joblog)) for joblog in joblogs if joblog not in free})
        return {"purged": len(free) - len(failures), "active": active, "failures": failures}

    async def _record(self, server: ServerPod, purge: Purge, joblogs: list[str]) -> dict[str, str]:
        """Add a purge to the audit trail. If that fails, returns the cause for each of the joblogs."""
        if not joblogs:
            return {}
        has_policy = purge.statement is not None and await self._policy.is_in_force(server.namespace)
        by, now = purge.requester(has_policy=has_policy), datetime.now(UTC).replace(microsecond=0)
        request = PurgeRequest(id=digest(f"{server.uid}/{purge}"), time=now, by=by, joblogs=joblogs)
        self._client.check_leading()
        try:
            await self._servers[server.namespace].post("operator/purging", request.to_json(), self._key)
        except ServerError as error:
            if error.code not in (HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.NOT_FOUND):
                raise
            return dict.fromkeys(joblogs, f"the purge cannot be recorded. {error}")
        return {}

    async def _not_in_use(self, server: ServerPod, joblogs: list[str]) -> list[str]:
        busy = (
            (await self._fetch_existing(server, set(map(instance_of, joblogs)))).joblogs_in_use(joblogs)
            if joblogs
            else []
        )
        return [joblog for joblog in joblogs if joblog not in busy]

    def _cached_runs(self, server: ServerPod) -> list[Run]:
        return [
            run for informer in self._informers.runs for run in informer.cache.in_namespace(server.namespace)
        ]

    async def _fetch_existing(self, server: ServerPod, instances: Iterable[str]) -> ExistingRuns:
        """Read the runs and pods that may need these instances, from the API server itself.

        A cache that is behind would cost someone their checkpoints.
        """
        wanted = {name for name in map(run_name_of, instances) if re.fullmatch(DNS_NAME, name)}
        runs: list[Run] = []
        for informer in self._informers.runs:  # Jobs first, which name their chains.
            for name in sorted(wanted):
                if manifest := await self._client.get(informer.kind, server.namespace, name):
                    runs.append(informer.update_from_response(manifest))
            wanted |= {run.owner.name for run in runs if run.owner}
        used = {name async for pod in self._live_pods(server.namespace) for name in instances_used_by(pod)}
        used |= {pod.instance for pod in self._informers.pool_pods_at_work(server.namespace)}
        return ExistingRuns([*runs, *self._cached_runs(server)], used)

    async def _live_pods(self, namespace: str) -> AsyncIterator[Manifest]:
        unfinished = "status.phase!=Succeeded,status.phase!=Failed"
        async for page in self._client.pages(
            PODS, namespace, labelSelector=f"{MANAGED_PODS},!{names.SERVER_LABEL}", fieldSelector=unfinished
        ):
            for pod in page["items"]:
                yield pod

    async def _remove(self, server: ServerPod, **removals: Collection[str]) -> dict[str, str]:
        if not any(removals.values()):
            return {}
        self._client.check_leading()
        failures: dict[str, str] = await self._servers[server.namespace].post(
            "operator/remove", removals, self._key
        )
        return failures

    async def _warn(self, claim: Claim, state: _CleanupState, reason: str, message: str) -> None:
        now = datetime.now(UTC)
        if reason not in state.warned or now >= state.warned[reason] + WARNING_INTERVAL:
            state.warned[reason] = now
            await self._client.warn_about_claim(claim, reason, message)
