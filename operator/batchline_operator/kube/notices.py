"""Hands the notices in statuses to each namespace's store server, and reports what becomes of them.

This is done apart from a run's own pass, so that a server that does not answer delays no run.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from batchline_operator.api import API_VERSION, GROUP
from batchline_operator.api.kinds import CHAIN, JOB, SCHEDULE
from batchline_operator.api.notice_messages import NoticeAnswer, NoticeRequest, Submission, Unsent
from batchline_operator.control import names, owned_objects
from batchline_operator.control.notices import handover
from batchline_operator.control.notices.recording import Notifying
from batchline_operator.kube import metrics
from batchline_operator.kube.cache import NOTICES, SERVER, Key, key_of
from batchline_operator.kube.client import PODS, ApiError, Client, NotLeadingError
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.status_writer import StaleError, StatusWriter
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests
from batchline_operator.kube.store_server.reconciler import ServerReconciler

NOTIFYING_KINDS = (JOB.name, CHAIN.name, SCHEDULE.name)
BATCH = 200
MAX_OF_DELETED = 1000
SOON, LATER = timedelta(seconds=2), timedelta(seconds=15)
# The kubelet brings a changed Secret within a minute or two, or at once when the pod is annotated.
REFRESH_ANNOTATION = f"{GROUP}/refresh"
REFRESH_EVERY, REFRESH_FOR = timedelta(seconds=10), timedelta(minutes=2)
SHOW_TROUBLE_AFTER = timedelta(seconds=3)

log = logging.getLogger(__name__)


@dataclass
class _State:
    """What the operator remembers of one namespace's notices."""

    of_deleted: dict[str, Submission] = field(default_factory=dict)
    """The notices of deleted runs and schedules, by their IDs."""
    checked: set[tuple[str, int]] = field(default_factory=set)
    """The UID and generation of each resource whose channels the last pass asked about."""
    troubled_since: dict[str, datetime] = field(default_factory=dict)
    """Since when each channel has been unusable or failing."""
    refreshed_at: datetime | None = None
    warned: set[tuple[str, str]] = field(default_factory=set)
    """The ID and channel of each unsent notice that has had its event."""
    offered: dict[str, datetime] = field(default_factory=dict)
    """When each notice that has not been taken was last offered, so that all of them get a turn."""
    waiting: int = 0
    """How many the server last said that it still has to send."""


class NoticeHandover:
    def __init__(
        self, client: Client, informers: Informers, requests: OperatorRequests, servers: ServerReconciler
    ) -> None:
        self._client, self._informers, self._requests, self._servers = client, informers, requests, servers
        self._states = defaultdict[str, _State](_State)

    def wake(self, namespace: str) -> None:
        self._informers.jobs.queue.add(Key(NOTICES, namespace))

    def after_pass(self, resource: Notifying | None) -> None:
        """Queue a pass if the resource has a notice, or channels that have not been checked."""
        if resource and handover.is_watched(resource, datetime.now(UTC)):
            state = self._states[resource.namespace]
            is_new = any(each.id not in state.offered for each in resource.status.notices)
            if is_new or (resource.uid, resource.generation) not in state.checked:
                self.wake(resource.namespace)

    def note_gone(self, resource: Notifying) -> None:
        """Keep in memory what there is to send for a deleted run or schedule, if this replica leads."""
        with suppress(NotLeadingError):
            self._client.check_leading()
            for each in handover.left_by_deleted(resource, datetime.now(UTC)):
                if len(kept := self._states[resource.namespace].of_deleted) < MAX_OF_DELETED:
                    kept.setdefault(each.notice.id, each)
                self.wake(resource.namespace)

    async def reconcile(self, key: Key) -> datetime | None:
        namespace, state, now = key.namespace, self._states[key.namespace], datetime.now(UTC)
        caches = (self._informers.for_kind(kind).cache for kind in NOTIFYING_KINDS)
        watched = [
            each
            for cache in caches
            for each in cache.in_namespace(namespace)
            if handover.is_watched(each, now)
        ]
        state.checked = {(each.uid, each.generation) for each in watched}
        if any(map(handover.needs_server, watched)):
            self._servers.request_claim(namespace)
        pending = [
            *state.of_deleted.values(),
            *(s for each in watched for s in handover.submissions_of(each)),
        ]
        answer = await self._offer(namespace, state, pending, watched, now)

        taken = set(answer.taken if answer else ())
        left = [each for each in pending if each.notice.id not in taken]
        too_old = [each for each in left if handover.is_too_old(each.notice, now)]
        finished = taken | {each.notice.id for each in too_old}
        state.of_deleted = {id_: each for id_, each in state.of_deleted.items() if id_ not in finished}
        await self._report(namespace, state, answer, left, too_old, now)
        unusable = await self._lasting_troubles(namespace, state, answer, now) if answer else None
        all_written = await self._write_statuses(watched, finished, unusable)

        if not (watched or pending or state.waiting or state.of_deleted) and (
            answer or not self._requests.server_of(namespace)
        ):
            del self._states[namespace]
            metrics.NOTICE_BACKLOGS.pop(namespace, None)
            return None
        is_fresh = any(now < since + REFRESH_FOR for since in state.troubled_since.values())
        is_busy = left or is_fresh or not all_written or not answer or (answer.waiting and not answer.failing)
        return datetime.now(UTC) + (SOON if is_busy and self._requests.server_of(namespace) else LATER)

    async def _offer(
        self,
        namespace: str,
        state: _State,
        pending: Sequence[Submission],
        watched: Sequence[Notifying],
        now: datetime,
    ) -> NoticeAnswer | None:
        """Offer a batch of notices, and ask about the channels. None if the server does not answer."""
        never = datetime.min.replace(tzinfo=UTC)
        state.offered = {each.notice.id: state.offered.get(each.notice.id, never) for each in pending}
        batch = sorted(pending, key=lambda each: state.offered[each.notice.id])[:BATCH]
        state.offered |= {each.notice.id: now for each in batch}
        channels = sorted({channel for each in watched for channel in handover.channels_of(each)})
        try:
            request = NoticeRequest(notices=batch, channels=channels)
            answer = NoticeAnswer.model_validate(
                await self._requests.post(namespace, "notices", request.to_json())
            )
        except ServerError as error:
            log.debug("%s: the store server has not been asked about notices: %s", namespace, error)
            if not self._informers.claims.cache.get(Key(SERVER, namespace)):
                state.waiting = 0
            return None
        state.waiting = answer.waiting
        return answer

    async def _report(
        self,
        namespace: str,
        state: _State,
        answer: NoticeAnswer | None,
        left: Sequence[Submission],
        too_old: Sequence[Submission],
        now: datetime,
    ) -> None:
        """Update the metrics, and record an event for each notice that is newly unsent or given up."""
        metrics.NOTICE_BACKLOGS[namespace] = state.waiting
        dropped = [*map(handover.not_taken, too_old), *(answer.dropped if answer else ())]
        if answer or dropped:
            metrics.NOTICES_DROPPED.labels(namespace).inc(len(dropped))
        stuck = [each for each in left if now >= each.notice.time + handover.NOT_TAKEN_AFTER]
        unsent = [*(answer.unsent if answer else ()), *map(handover.not_taken, stuck)]
        new = {
            (each.id, each.channel): each for each in unsent if (each.id, each.channel) not in state.warned
        }
        state.warned = {(each.id, each.channel) for each in unsent} | (set() if answer else state.warned)
        for each in new.values():
            await self._warn(namespace, each, is_dropped=False)
        for each in dropped:
            await self._warn(namespace, each, is_dropped=True)

    async def _warn(self, namespace: str, unsent: Unsent, *, is_dropped: bool) -> None:
        subject = {"apiVersion": API_VERSION, "namespace": namespace, **unsent.subject.to_json()}
        event = handover.failure_event(unsent, is_dropped=is_dropped)
        await self._client.record_event(
            namespace, owned_objects.event_about(subject, event, datetime.now(UTC))
        )

    async def _lasting_troubles(
        self, namespace: str, state: _State, answer: NoticeAnswer, now: datetime
    ) -> dict[str, str] | None:
        """Have the Secret read again for a new trouble. Returns the unusable channels once that is sure."""
        state.troubled_since = {
            channel: state.troubled_since.get(channel, now) for channel in (*answer.unusable, *answer.failing)
        }
        latest, server = max(state.troubled_since.values(), default=None), self._requests.server_of(namespace)
        is_due = latest == now or now >= (state.refreshed_at or now) + REFRESH_EVERY
        if server and latest and now < latest + REFRESH_FOR and is_due:
            state.refreshed_at = now
            with suppress(ApiError):  # The kubelet then takes its own time.
                note = {REFRESH_ANNOTATION: now.isoformat(timespec="seconds")}
                await self._client.annotate(PODS.path(namespace, names.SERVER), server, note)
        is_sure = all(now >= state.troubled_since[each] + SHOW_TROUBLE_AFTER for each in answer.unusable)
        return answer.unusable if is_sure else None

    async def _write_statuses(
        self, watched: Sequence[Notifying], finished: Collection[str], unusable: Mapping[str, str] | None
    ) -> bool:
        """Write what has changed for each resource, as it is by now. Returns whether all writes were made."""
        all_written = True
        for seen in watched:
            informer = self._informers.for_kind(seen.kind.name)
            resource = informer.cache.get(key_of(seen))
            if resource is None or resource.unreadable or resource.uid != seen.uid:
                continue
            status, events = handover.status_after(resource, finished, unusable)
            try:
                await StatusWriter(self._client, informer).write_status(
                    resource, status, acting=False, events=events
                )
            except (StaleError, ApiError):
                all_written = False
        return all_written
