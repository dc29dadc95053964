"""Keeps a store server and its Service in each namespace that has a claim, and explains its absence."""

from __future__ import annotations

import json
import logging
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.job import JobSpec
from batchline_operator.bundle import runner_config_map
from batchline_operator.control import input_files, names, owned_objects
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.notices.handover import needs_server
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.pods.pending import SLOW_START, next_poll
from batchline_operator.control.settings import Settings
from batchline_operator.control.store_server import absence, decide, server_spec
from batchline_operator.control.store_server.absence import Absence
from batchline_operator.control.store_server.objects import Claim, ServerPod
from batchline_operator.kube.cache import CONNECTION, SERVER, Key
from batchline_operator.kube.client import CLAIMS, PODS, SERVICES, ApiError, Client
from batchline_operator.kube.informers import Informer, Informers
from batchline_operator.kube.pod_admission import PodAdmission, as_refusal
from batchline_operator.kube.pod_events import PodEventReader
from batchline_operator.kube.store_server.token_keys import REFRESH, TokenKeys
from batchline_operator.server.key_digest import digest

log = logging.getLogger(__name__)


@dataclass
class _ServerState:
    """What the cluster's objects do not say about one namespace's server."""

    absence: Absence = field(default_factory=Absence)
    timed_since: datetime | None = None
    """Since when the absence has been of a kind that startTimeoutSeconds ends."""
    down_since: datetime | None = None
    refusal: Absence | None = None
    retry_at: datetime | None = None
    tolerations: list[Manifest] = field(default_factory=list)
    """The tolerations that the last server needed, or that the next one does."""
    pulling_since: datetime | None = None
    cannot_pull: bool = False


class _RefusedError(Exception):
    def __init__(self, absence: Absence) -> None:
        self.absence = absence


class ServerReconciler:
    def __init__(self, client: Client, informers: Informers, settings: Settings) -> None:
        self._client, self._informers, self._settings = client, informers, settings
        self._event_reader, self._token_keys = PodEventReader(client), TokenKeys(client)
        self._admission = PodAdmission(client, settings)
        self._release = runner_config_map()["metadata"]["name"]
        self._states: dict[str, _ServerState] = {}
        self._claim_requested: set[str] = set()
        self.holds_up_deletions: Callable[[str], bool] = lambda namespace: False
        """Whether a namespace has runs that are due to be deleted, once their audit trail is on a claim."""
        self.key = secrets.token_urlsafe()
        """Proves to a server that a request is this process's. The server's pod has only its digest."""

    def request_claim(self, namespace: str) -> None:
        """Have the namespace's claim created if it has none. The Service and the pod follow."""
        key = Key(SERVER, namespace)
        if namespace not in self._claim_requested and not self._informers.claims.cache.get(key):
            self._claim_requested.add(namespace)
            self._informers.claims.queue.add(key)

    def address(self, namespace: str) -> str | None:
        """The Service's address, as the host of a URL. None also while the server can accept no runner."""
        key = Key(SERVER, namespace)
        service, server = self._informers.services.cache.get(key), self._informers.servers.cache.get(key)
        if not (service and service.address and server and server.knows_token_keys):
            return None
        return f"[{service.address}]" if ":" in service.address else service.address

    def absence(self, namespace: str) -> Waiting:
        """Why the server does not answer. The namespace's jobs are woken when that changes."""
        state = self._states.get(namespace, _ServerState())
        return Waiting(state.absence.cause, state.absence.timed, state.timed_since)

    async def reconcile(self, key: Key) -> datetime | None:
        namespace, informers, now = key.namespace, self._informers, datetime.now(UTC)
        if informers.claims.cache.get(key) or not self._needs_claim(namespace):
            self._claim_requested.discard(namespace)
        if not (
            namespace in self._claim_requested
            or informers.claims.cache.get(key)
            or informers.servers.cache.get(key)
        ):
            self._states.pop(namespace, None)
            return None
        state, wake_at = self._states.setdefault(namespace, _ServerState()), None
        if state.retry_at and now >= state.retry_at:
            state.refusal = state.retry_at = None
        try:
            wake_at = await self._sync(key, state, now)
            state.refusal = state.retry_at = None
        except _RefusedError as refused:
            state.refusal = refused.absence
            state.retry_at = state.retry_at or next_poll(state.down_since or now, now)
        await self._update_absence(key, state, now)
        poll_at = next_poll(state.down_since, now) if state.down_since else now + REFRESH
        return min(filter(None, [wake_at, state.retry_at, poll_at]))

    def _needs_claim(self, namespace: str) -> bool:
        if self.holds_up_deletions(namespace) or self._informers.pools.cache.in_namespace(namespace):
            return True
        informers = self._informers
        if any(map(input_files.needs_server, informers.chains.cache.in_namespace(namespace))):
            return True
        caches = (informers.jobs.cache, informers.chains.cache, informers.schedules.cache)
        return any(not job.status.result for job in informers.jobs.cache.in_namespace(namespace)) or any(
            needs_server(each) for cache in caches for each in cache.in_namespace(namespace)
        )

    async def _sync(self, key: Key, state: _ServerState, now: datetime) -> datetime | None:
        """Create, change or delete the claim, the pod and the Service. Returns when to look again."""
        namespace, informers, settings = key.namespace, self._informers, self._settings
        if namespace in self._claim_requested:
            create = partial(
                self._client.create_or_find, CLAIMS, namespace, owned_objects.claim(settings.joblogs)
            )
            await self._create("claim", informers.claims, create, state)
        trust = {names.KEY_ANNOTATION: digest(self.key)}
        if token_keys := await self._token_keys.read():
            trust[names.TOKEN_KEYS_ANNOTATION] = token_keys
        claim, server = informers.claims.cache.get(key), informers.servers.cache.get(key)
        if server:
            needed = self._tolerations_of_jobs(namespace) if "taint" in server.unschedulable else []
            state.tolerations = server_spec.inheritable_tolerations([*server.tolerations, *needed])
        decision = decide.decide(self._observe(claim, server, state, namespace), now)
        if server:
            await self._update_pod(server, decision, trust, state)
        if claim and decision.create:
            await self._create(
                "pod", informers.servers, partial(self._create_pod, claim, trust, state), state
            )
            state.pulling_since, state.cannot_pull = None, False
        if claim and not (claim.deleting or informers.services.cache.get(key)):
            create = partial(self._client.create_or_find, SERVICES, namespace, server_spec.service(claim))
            await self._create("Service", informers.services, create, state)
        return decision.wake_at

    def _observe(
        self, claim: Claim | None, server: ServerPod | None, state: _ServerState, namespace: str
    ) -> decide.Observation:
        return decide.Observation(
            claim,
            server,
            self._settings.joblogs.server,
            spec_hash=server_spec.spec_hash(claim, self._settings, self._release) if claim else "",
            is_in_use=bool(claim and claim.deleting) and self._is_in_use(namespace),
            tolerated=[each["key"] for each in state.tolerations],
            default_pull_secrets=self._settings.pod_defaults.image_pull_secrets,
            pulling_since=state.pulling_since,
            cannot_pull=state.cannot_pull,
        )

    def _is_in_use(self, namespace: str) -> bool:
        runs = (run for informer in self._informers.runs for run in informer.cache.in_namespace(namespace))
        return any(run.status.phase is Phase.RUNNING for run in runs) or any(
            runner.may_run for runner in self._informers.pods_of_jobs(namespace)
        )

    def _tolerations_of_jobs(self, namespace: str) -> list[Manifest]:
        """The tolerations of the namespace's podTemplates and runners.

        A claim may be tied to a node that only a podTemplate tolerates, or all nodes may be tainted so.
        """
        specs = [job.spec.parsed for job in self._informers.jobs.cache.in_namespace(namespace)]
        found = [
            toleration
            for spec in specs
            if isinstance(spec, JobSpec)
            for holder in (spec, *spec.own_steps.values())
            if holder.pod_template
            for toleration in holder.pod_template.to_json().get("spec", {}).get("tolerations") or []
        ]
        runners = {runner.tolerations for runner in self._informers.runners(namespace)}
        return [*found, *(toleration for text in runners for toleration in json.loads(text))]

    async def _create(
        self,
        part: str,
        informer: Informer[Any],
        create: Callable[[], Awaitable[Manifest]],
        state: _ServerState,
    ) -> None:
        if state.refusal:
            raise _RefusedError(state.refusal)
        try:
            found = await create()
        except ApiError as error:
            raise _RefusedError(absence.explain_refusal(part, as_refusal(error))) from error
        if informer.parse(found) is None:
            raise _RefusedError(Absence(f"Another {part} has the store server's name, {names.SERVER}.", True))
        informer.update(found)

    async def _create_pod(self, claim: Claim, trust: dict[str, str], state: _ServerState) -> Manifest:
        return await self._admission.admit(
            claim.namespace,
            lambda platform: server_spec.server_pod(
                claim, self._settings, platform, self._release, trust, state.tolerations
            ),
            partial(self._client.create_or_find, PODS, claim.namespace),
        )

    async def _update_pod(
        self, server: ServerPod, decision: decide.Decision, trust: dict[str, str], state: _ServerState
    ) -> None:
        servers, path = self._informers.servers, PODS.path(server.namespace, server.name)
        if decision.delete:
            answer = await self._client.delete(path, server.uid, force=decision.force)
        elif not trust.items() <= server.trust.items():
            answer = await self._client.annotate(path, server.uid, trust)
        else:
            if decision.pull:
                await self._pull(server, state)
            return
        if answer is None:
            servers.forget(server)
        elif (known := servers.cache.cached_copy(server)) and known.uid == server.uid:
            servers.update(answer)

    async def _pull(self, server: ServerPod, state: _ServerState) -> None:
        containers = [*server.ephemeral_containers, server_spec.pull_container(self._settings.joblogs.server)]
        change = {"op": "add", "path": "/spec/ephemeralContainers", "value": containers}
        path = f"{PODS.path(server.namespace, server.name)}/ephemeralcontainers"
        try:
            self._informers.servers.update(await self._client.json_patch(path, server.version, change))
            state.pulling_since = datetime.now(UTC)
        except ApiError as error:
            cause = as_refusal(error).message
            log.warning("%s: the next image cannot be pulled in advance: %s", server.namespace, cause)
            state.cannot_pull = True
            self._informers.servers.queue.add(Key(SERVER, server.namespace))

    async def _update_absence(self, key: Key, state: _ServerState, now: datetime) -> None:
        """Work out why the server is away. If that has changed, wake the jobs and warn on the claim."""
        claim, server = self._informers.claims.cache.get(key), self._informers.servers.cache.get(key)
        is_up = bool(server and server.is_up and self._informers.services.cache.get(key))
        state.down_since = None if is_up else state.down_since or now
        found = state.refusal or Absence()
        if claim and not found.cause:
            found = absence.explain_pod(claim, server, await self._latest_warning(claim, server, now), now)
        if server and server.running and not (is_up or found.cause) and self._token_keys.trouble:
            found = absence.explain_unread_token_keys(self._token_keys.trouble)
        # A pod that has only just been made says nothing yet, though it may be stuck just as the last was.
        is_new = server is not None and not server.node and not server.unschedulable
        if found == state.absence or (is_new and not found.cause):
            return
        state.absence, state.timed_since = found, (state.timed_since or now) if found.timed else None
        self._informers.servers.queue.add(Key(CONNECTION, key.namespace))
        if claim and found.cause and not found.is_routine and not claim.deleting:
            await self._client.warn_about_claim(claim, absence.EVENT, found.namespace_cause)

    async def _latest_warning(self, claim: Claim, server: ServerPod | None, now: datetime) -> str:
        if server is None or not server.starting or now < server.created + SLOW_START:
            return ""
        if server.node:
            return await self._event_reader.pod_warning(server.namespace, server.uid)
        return "" if claim.bound else await self._event_reader.claim_warning(claim)
