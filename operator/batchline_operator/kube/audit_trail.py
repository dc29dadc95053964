"""Copies the audit trails in statuses to the claim, and holds up the operator's own deletions until then.

Entries that leave the cluster first, with a deleted run or from a full status, wait in memory.
"""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import islice

from batchline_operator.api.kinds import JOB, RUN_KINDS, SCHEDULE
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.api.trail import TrailBatch, TrailRecord
from batchline_operator.control.audit import trail
from batchline_operator.control.audit.trail import Audited
from batchline_operator.control.resource import Run
from batchline_operator.kube.cache import SERVER, Key, key_of
from batchline_operator.kube.claim_copier import RETRY, ClaimCopier
from batchline_operator.kube.client import Client, NotLeadingError
from batchline_operator.kube.informers import Informers
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.kube.store_server.operator_requests import OperatorRequests
from batchline_operator.kube.store_server.reconciler import ServerReconciler

MAX_KEPT = 10_000
KEPT_BATCH = 200
# Most likely the namespace has been deleted.
FORGET_WITH_NO_CLAIM = timedelta(hours=1)

log = logging.getLogger(__name__)


@dataclass
class _Kept:
    """What one namespace's claim is to get, and no status has any more."""

    since: datetime
    records: dict[tuple[str, str], TrailRecord] = field(default_factory=dict)
    lines: dict[tuple[str, str], None] = field(default_factory=dict)
    """Each joblog with each of its messages."""


class TrailCopier(ClaimCopier[Audited]):
    work, subject, kinds = "Audit", "the audit trail", (*RUN_KINDS, SCHEDULE.name)

    def __init__(
        self, client: Client, informers: Informers, requests: OperatorRequests, servers: ServerReconciler
    ) -> None:
        super().__init__(informers, requests)
        self._client, self._servers = client, servers
        self._kept: dict[str, _Kept] = {}
        self._held_up = defaultdict[str, dict[Key, set[Key]]](dict)
        """By namespace, for each run that is not copied yet: those whose passes would delete it."""

    def may_delete(self, run: Run, asker: Key) -> bool:
        """Whether the run, and a chain's jobs, have nothing left for the store server.

        If they have, `asker` gets another pass once that is copied, and a namespace with no claim gets one.
        """
        names = [entry.job for entry in run.status.jobs] if isinstance(run.status, ChainStatus) else []
        found = (self._informers.jobs.cache.get(Key(JOB.name, run.namespace, name or "")) for name in names)
        family: list[Run] = [run, *(job for job in found if job and job.owner and job.owner.uid == run.uid)]
        unfinished = [each for each in family if each.status.notices or not self.is_copied(each)]
        for each in unfinished:
            self._held_up[run.namespace].setdefault(key_of(each), set()).add(asker)
        if unfinished:
            self._servers.request_claim(run.namespace)
        return not unfinished

    def holds_up_deletions(self, namespace: str) -> bool:
        return namespace in self._held_up

    def note_pass(self, key: Key, before: Audited | None, after: Audited | None) -> None:
        """Schedule a copy if the pass has added entries, and keep those that it has dropped."""
        if before and after and trail.drops_anything(before, after) and not self.is_copied(before):
            self._keep(key.namespace, trail.batch_of([before]))
        self.after_pass(key, after)
        self._release(key)

    def note_gone(self, resource: Audited) -> None:
        """Keep what the claim lacks of a deleted run or schedule, if this replica leads."""
        with suppress(NotLeadingError):
            self._client.check_leading()
            if trail.is_unfinished(resource) or not self.is_copied(resource):
                self._keep(resource.namespace, trail.batch_of_deleted(resource, datetime.now(UTC)))

    async def reconcile(self, key: Key) -> datetime | None:
        times = [await self._send_kept(key.namespace), await super().reconcile(key)]
        for held in list(self._held_up.get(key.namespace, ())):
            self._release(held)
        return min(filter(None, times), default=None)

    def _fingerprint(self, resource: Audited) -> int | None:
        return trail.fingerprint(resource)

    async def _send(self, namespace: str, resources: Sequence[Audited]) -> dict[str, str]:
        failures = await self._post(namespace, trail.batch_of(resources))
        # After rerunOnChange, a run also has the entries of its earlier instances.
        return failures | {
            each.instance: failures[entry.instance]
            for each in resources
            for entry in each.status.audit
            if entry.instance in failures
        }

    async def _post(self, namespace: str, batch: TrailBatch) -> dict[str, str]:
        failures: dict[str, str] = await self._requests.post(namespace, "audit", batch.to_json())
        return failures

    def _release(self, key: Key) -> None:
        """Queue the passes that wait for this run, if they need wait no longer."""
        if key not in (held := self._held_up.get(key.namespace, {})):
            return
        informer = self._informers.for_kind(key.kind)
        if (run := informer.cache.get(key)) is None or (self.is_copied(run) and not run.status.notices):
            for asker in held.pop(key):
                informer.queue.add(asker)
        if not held:
            del self._held_up[key.namespace]

    def _keep(self, namespace: str, batch: TrailBatch) -> None:
        kept = self._kept.setdefault(namespace, _Kept(datetime.now(UTC)))
        if len(kept.records) >= MAX_KEPT:
            lost = sorted({each.instance for each in batch.records})
            log.error(
                "%s: too many audit entries wait for the store server. Some of %s are lost.", namespace, lost
            )
            return
        for record in batch.records:
            kept.records.setdefault((record.instance, record.id), record)
        kept.lines.update({(joblog, line): None for joblog, lines in batch.lines.items() for line in lines})
        self.wake(namespace)

    def _forget_if_hopeless(self, namespace: str, kept: _Kept) -> datetime | None:
        """Forget what has waited too long for a claim. Returns when to look again."""
        if self._informers.claims.cache.get(Key(SERVER, namespace)):
            return None
        if datetime.now(UTC) < kept.since + FORGET_WITH_NO_CLAIM:
            return kept.since + FORGET_WITH_NO_CLAIM
        log.warning("%s has no claim, so %d audit entries are dropped.", namespace, len(kept.records))
        del self._kept[namespace]
        return None

    async def _send_kept(self, namespace: str) -> datetime | None:
        """Send a batch of what is kept in memory. Returns when to go on, if any is left."""
        if (kept := self._kept.get(namespace)) is None:
            return None
        if self._requests.server_of(namespace) is None:  # A change of the server or claim wakes this.
            return self._forget_if_hopeless(namespace, kept)
        records, lines = list(islice(kept.records.values(), KEPT_BATCH)), list(islice(kept.lines, KEPT_BATCH))
        by_joblog = defaultdict[str, list[str]](list)
        for joblog, line in lines:
            by_joblog[joblog].append(line)
        try:
            failures = await self._post(namespace, TrailBatch(records=records, lines=by_joblog))
        except ServerError as error:
            log.info("%s: audit entries are not on the claim yet: %s", namespace, error)
            return datetime.now(UTC) + RETRY
        for record in records:
            del kept.records[record.instance, record.id]
            if record.instance in failures:
                kept.records[record.instance, record.id] = record
        for each in lines:
            del kept.lines[each]
        if not (kept.records or kept.lines):
            del self._kept[namespace]
            return None
        return datetime.now(UTC) + (RETRY if failures else timedelta())
