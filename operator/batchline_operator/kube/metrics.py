"""The Prometheus metrics. No label holds a run's name, so the number of series does not grow with runs."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily as Gauge
from prometheus_client.registry import Collector

from batchline.flow.results import SETTLED, UNSETTLED, Phase, Reason
from batchline_operator.api.kinds import KINDS
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.notices.handover import needs_server
from batchline_operator.control.notices.of_schedules import count_late_times
from batchline_operator.control.pool_overview import stall_of
from batchline_operator.control.resource import AnyResource
from batchline_operator.kube.cache import CLEANUP, CONNECTION, NOTICES, SERVER, Caches

SECONDS = (1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 12 * 3600, 24 * 3600)

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
ENDED = Counter(
    "batchline_executions",
    "Executions that have ended.",
    ["namespace", "kind", "phase", "reason"],
    registry=REGISTRY,
)
DURATION = Histogram(
    "batchline_execution_duration_seconds",
    "From an execution's start to its end, waiting included.",
    ["namespace", "kind"],
    buckets=SECONDS,
    registry=REGISTRY,
)
QUEUE_WAIT = Histogram(
    "batchline_queue_wait_seconds",
    "How long jobs waited to be let in.",
    ["namespace", "queue"],
    buckets=SECONDS,
    registry=REGISTRY,
)
ERRORS = Counter(
    "batchline_reconcile_errors", "Passes that failed, and are retried.", ["kind"], registry=REGISTRY
)
REQUESTS = Counter(
    "batchline_api_requests",
    "Requests to the API server, but for watches and the Lease.",
    ["method"],
    registry=REGISTRY,
)
NOTICES_DROPPED = Counter(
    "batchline_notices_dropped", "Notices that were given up.", ["namespace"], registry=REGISTRY
)
NOTICE_BACKLOGS: dict[str, int] = {}
"""By namespace: how many notices its store server last said that it has to send."""
for _kind in (*KINDS, SERVER, CLEANUP, CONNECTION, NOTICES):
    ERRORS.labels(_kind)  # A counter that appears at 1 shows no increase.


def count_change(before: AnyResource, after: AnyResource) -> None:
    """Update the counters and histograms for a status that has just been written."""
    old, new, labels = before.status, after.status, (after.namespace, after.kind.name)
    if not (isinstance(old, RunStatus) and isinstance(new, RunStatus)):
        return
    if new.restored and new.restored.found and not (old.restored and old.restored.found):
        return  # A restored status was counted when the original ran.
    if new.start_time and not old.start_time:
        DURATION.labels(*labels)  # A series that first appears at 1 shows no increase.
    same_execution = (old.instance, old.execution) == (new.instance, new.execution)
    if (result := new.result) and new.completion_time and not (old.result and same_execution):
        ENDED.labels(*labels, result.phase.value, result.reason.value if result.reason else "").inc()
        DURATION.labels(*labels).observe(
            (new.completion_time - (new.start_time or new.completion_time)).total_seconds()
        )
    since, place = _queued_since(old), new.queue if isinstance(new, JobStatus) else None
    if since and place and place.admission_time:
        QUEUE_WAIT.labels(after.namespace, place.name).observe((place.admission_time - since).total_seconds())


def _queued_since(status: RunStatus) -> datetime | None:
    """When a job that waits in a queue joined it. Time that it ran or was Awaiting before does not count."""
    place = status.queue if isinstance(status, JobStatus) and not status.result else None
    return (place.since or status.start_time) if place and not place.admission_time else None


def drop_series(**labels: str) -> None:
    """Drop the series of a namespace or a queue that has gone."""
    for metric in (QUEUE_WAIT,) if "queue" in labels else (ENDED, DURATION, QUEUE_WAIT, NOTICES_DROPPED):
        metric.remove_by_labels(labels)


class StateCollector(Collector):
    """The gauges of what the cluster holds. Only the leader reports them, so sums over replicas are right."""

    def __init__(
        self,
        cache: Caches,
        usage: Mapping[str, Mapping[str, int]],
        server_image: str,
        leads: Callable[[], bool],
    ) -> None:
        self._cache, self._usage, self._server_image, self._leads = cache, usage, server_image, leads

    def collect(self) -> Iterator[Gauge]:
        yield Gauge("batchline_leader", "1 for the replica that acts.", value=int(self._leads()))
        if self._leads():
            yield from (self._runs(), *self._queues(), *self._schedules(), *self._claims(), *self._servers())
            yield from (self._late(), self._awaiting_approval(), *self._notices(), *self._pools())

    def _runs(self) -> Gauge:
        gauge = _gauge("runs", "Chains, and jobs outside them, that exist.", "kind", "phase", "reason")
        tally = collections.Counter(
            (
                run.namespace,
                run.kind.name,
                (run.status.phase or Phase.PENDING).value,
                getattr(run.status.reason, "value", ""),
            )
            for cache in (self._cache.jobs, self._cache.chains)
            for run in cache
            if not run.owner  # A chain stands for its jobs, whose failures it may have handled.
        )
        for labels, count in tally.items():
            gauge.add_metric(labels, count)
        return gauge

    def _late(self) -> Gauge:
        gauge = _gauge("runs_late", "Late runs that have not completed, and late times with no run.", "kind")
        tally = collections.Counter[tuple[str, str]]()
        for run in (*self._cache.jobs, *self._cache.chains):
            tally[run.namespace, run.kind.name] += run.status.is_late and run.status.phase not in SETTLED
        for schedule in self._cache.schedules:
            tally[schedule.namespace, schedule.kind.name] += count_late_times(schedule.status)
        for labels, count in tally.items():
            gauge.add_metric(labels, count)
        return gauge

    def _awaiting_approval(self) -> Gauge:
        gauge = _gauge("runs_awaiting_approval", "Runs that wait for the answer to an approval.", "kind")
        tally = collections.Counter[tuple[str, str]]()
        for run in (*self._cache.jobs, *self._cache.chains):
            tally[run.namespace, run.kind.name] += bool(open_questions(run.status))
        for labels, count in tally.items():
            gauge.add_metric(labels, count)
        return gauge

    def _notices(self) -> list[Gauge]:
        unsent = _gauge("notices_unsent", "Notices that are still to be sent, once for each channel.")
        troubled = _gauge("notice_channel_troubles", "Schedules and active runs with an unusable channel.")
        backlogs, troubles = collections.Counter(NOTICE_BACKLOGS), collections.Counter[str]()
        for each in (*self._cache.jobs, *self._cache.chains, *self._cache.schedules):
            backlogs[each.namespace] += sum(len(notice.to) for notice in each.status.notices)
            troubles[each.namespace] += bool(each.status.notice_trouble) and needs_server(each)
        for gauge, tally in ((unsent, backlogs), (troubled, troubles)):
            for namespace, count in tally.items():
                gauge.add_metric([namespace], count)
        return [unsent, troubled]

    def _queues(self) -> list[Gauge]:
        waiting = _gauge("queue_waiting", "Jobs that wait in a queue, even in one that is missing.", "queue")
        running = _gauge("queue_running", "Jobs that hold a place in a queue.", "queue")
        oldest = _gauge(
            "queue_oldest_timestamp_seconds", "Since when the longest-waiting job waits.", "queue"
        )
        waiting_since: dict[tuple[str, str], list[datetime]] = {
            (q.namespace, q.name): [] for q in self._cache.queues
        }
        for job in self._cache.jobs:
            if job.status.queue and (since := _queued_since(job.status)):
                waiting_since.setdefault((job.namespace, job.status.queue.name), []).append(since)
        for labels, line in waiting_since.items():
            waiting.add_metric(labels, len(line))
            if line:
                oldest.add_metric(labels, min(line).timestamp())
        for queue in self._cache.queues:
            running.add_metric((queue.namespace, queue.name), queue.status.running or 0)
        return [waiting, running, oldest]

    def _pools(self) -> list[Gauge]:
        runners = _gauge("pool_runners", "A pool's runners: busy, idle and starting.", "pool")
        busy = _gauge("pool_busy", "Runners that have a step or partition.", "pool")
        idle = _gauge("pool_idle", "Runners that are ready for one.", "pool")
        waiting = _gauge("pool_waiting", "Jobs that wait for a runner.", "pool")
        stalled = _gauge("pool_stalled", "1 if the pool is invalid, or its runners cannot start.", "pool")
        for pool in self._cache.pools:
            for gauge, value in (
                (runners, pool.status.runners),
                (busy, pool.status.busy),
                (idle, pool.status.idle),
                (waiting, pool.status.waiting),
                (stalled, int(stall_of(pool) is not None)),
            ):
                gauge.add_metric((pool.namespace, pool.name), value or 0)
        return [runners, busy, idle, waiting, stalled]

    def _schedules(self) -> list[Gauge]:
        success = _gauge(
            "schedule_last_success_timestamp_seconds", "When a run last ended Completed.", "schedule"
        )
        upcoming = _gauge("schedule_next_timestamp_seconds", "The next time.", "schedule")
        failing = _gauge(
            "schedule_failing",
            "1 if it cannot start runs, the last did not complete, or a date is Failed.",
            "schedule",
        )
        created = _gauge("schedule_created_timestamp_seconds", "When it was created.", "schedule")
        skipped = _gauge("schedule_skipped_times", "How many times it has passed over.", "schedule")
        failed_dates = _gauge("schedule_failed_dates", "How many of its dates are Failed.", "schedule")
        for schedule in self._cache.schedules:
            status, labels = schedule.status, (schedule.namespace, schedule.name)
            for gauge, time in (
                (success, status.last_success_time),
                (upcoming, status.next_time),
                (created, schedule.created),
            ):
                if time:
                    gauge.add_metric(labels, time.timestamp())
            failed = status.last_run is not None and status.last_run.phase in UNSETTLED
            is_blocked = status.reason not in (None, Reason.AWAITING)  # That is a date's wait for its turn.
            failing.add_metric(labels, int(failed or is_blocked or status.failed > 0))
            failed_dates.add_metric(labels, status.failed)
            skipped.add_metric(labels, status.skipped)
        return [success, upcoming, created, failing, failed_dates, skipped]

    def _claims(self) -> list[Gauge]:
        used = _gauge("claim_used_bytes", "What the joblog volume holds.")
        size = _gauge("claim_size_bytes", "What it can hold.")
        for namespace, usage in self._usage.items():
            used.add_metric([namespace], usage["usedBytes"])
            size.add_metric([namespace], usage["bytes"])
        return [used, size]

    def _servers(self) -> list[Gauge]:
        up = _gauge("store_server_up", "1 if the store server's pod runs and has its Service.")
        outdated = _gauge("store_server_outdated", "1 if it does not have the operator's image yet.")
        for claim in self._cache.claims:
            key = self._cache.claims.key_of(claim)
            server, service = self._cache.servers.get(key), self._cache.services.get(key)
            up.add_metric([claim.namespace], int(bool(server and server.is_up and service)))
            outdated.add_metric([claim.namespace], int(bool(server and server.image != self._server_image)))
        return [up, outdated]


def _gauge(name: str, text: str, *labels: str) -> Gauge:
    return Gauge(f"batchline_{name}", text, labels=["namespace", *labels])
