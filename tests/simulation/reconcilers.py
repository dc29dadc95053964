"""Carries decisions out in the order that batchline_operator.kube does, and can die after any write."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from batchline.protocol.task import AttemptKey
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.store_messages import Offers
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.job import decide as jobs
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.job.observing import StoreView, attempts_to_inspect
from batchline_operator.control.job.pod_reuse import last_records
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import OwningChain, Resource, Spec, canonical
from batchline_operator.control.settings import Settings
from tests.simulation.cluster import ConflictError
from tests.simulation.store_server import AwayError
from tests.support import decisions

OUTAGE_SECONDS = 60
QUIET = timedelta(seconds=5)
_VALUES = decisions.SETTINGS.to_json()
SETTINGS = Settings.model_validate(
    _VALUES | {"joblogs": _VALUES["joblogs"] | {"server": {"outageSeconds": OUTAGE_SECONDS}}}
)


@dataclass
class _Connection:
    dispatcher: object
    since: datetime
    version: int
    attempts: dict = field(default_factory=lambda: defaultdict(dict))
    offered: dict = field(default_factory=dict)
    in_flight: list = field(default_factory=list)

    def note(self, changes):
        for version, (instance, attempt), stored in changes:
            if version >= self.attempts[instance].get(attempt, (0,))[0]:
                self.attempts[instance][attempt] = version, stored


class StoreConnection:
    """A model of the operator's connection to the server, in kube/store_server/connections.py."""

    def __init__(self, history, wake):
        self._history, self._store, self._wake = history, history.store, wake
        self.connection, self._lost_at, self.broken_until = None, history.now, history.now

    def moves(self):
        known, dispatcher = self.connection, self._store.dispatcher
        if known is None:
            return [self._connect] if dispatcher and self._history.now >= self.broken_until else []
        if known.in_flight:
            return [self._hear]
        if known.dispatcher is not dispatcher:
            return [self.lose]
        return [self._listen] if known.version < dispatcher.version else []

    def lose(self, seconds=0):
        self.broken_until = self._history.now + timedelta(seconds=seconds)
        if self.connection:
            self.connection, self._lost_at = None, self._history.now
            self._wake()

    def view(self, instance):
        if known := self.connection:
            attempts = {attempt: stored for attempt, (_, stored) in known.attempts[instance].items()}
            return StoreView(attempts, address=decisions.ADDRESS, since=known.since)
        return decisions.AWAY if self._history.now >= self._lost_at + QUIET else StoreView(absence=Waiting())

    def inspect(self, instance, attempts, live):
        async def inspect(dispatcher):
            keys = [(AttemptKey(instance, attempt), since) for attempt, since in attempts.items()]
            changes = [await dispatcher.inspect(key, since, live) for key, since in keys]
            self._history.audit.note_inspected([key for key, _ in keys], live)
            return changes

        return self.view(instance) if self._send(inspect) else StoreView(absence=Waiting())

    def offer(self, job, instance, offers):
        if known := self.connection:
            last_instance, last = known.offered.get(job, (instance, None))
            if last_instance != instance:
                self._send(lambda dispatcher: dispatcher.offer(last_instance, Offers()))
            if (last_instance, last) != (instance, offers):
                self._history.audit.note_offered(offers)
                self._send(lambda dispatcher: dispatcher.offer(instance, offers))
                known.offered[job] = instance, offers

    def withdraw(self, job):
        if (known := self.connection) and job in known.offered:
            self.offer(job, known.offered[job][0], Offers())
            known.attempts.pop(known.offered.pop(job)[0], None)

    def keep_only(self, instance, active, pods):
        known = self.connection.attempts[instance] if self.connection else {}
        last = last_records(stored for _, stored in known.values())
        for attempt in known.keys() - {*active, *(last[uid].attempt for uid in pods if uid in last)}:
            del known[attempt]

    def _connect(self):
        self.connection = _Connection(
            self._store.dispatcher, self._history.now, self._store.dispatcher.version
        )
        self._wake()

    def _listen(self):
        known = self.connection
        known.in_flight = self._store.answer(lambda dispatcher: dispatcher.changes_after(known.version, 0))

    def _hear(self):
        known = self.connection
        changes, known.in_flight = known.in_flight, []
        known.note(changes)
        known.version = changes[-1].version
        for change in changes:
            self._wake(change.key.instance.rpartition("-")[0])

    def _send(self, request):
        if (known := self.connection) is None:
            return False
        self._store.change_count += 1
        try:
            changes = self._store.answer(request)
        except AwayError:
            self.lose()
            return False
        if known.dispatcher is self._store.dispatcher:
            known.note(changes or ())
        return known.dispatcher is self._store.dispatcher


class Operator:
    """A model of kube/job/reconciler.py and kube/chain/reconciler.py."""

    def __init__(self, history):
        self.history, self.server, self.nodes = history, history.api, history.nodes
        self.cache, self.wakes, self.gone, self.store_connection = (
            {},
            {},
            {},
            StoreConnection(history, self._wake_jobs),
        )
        self.dirty = {}  # The work queue, as an ordered set.
        self.relist()

    def _wake_jobs(self, name=None):
        jobs = (item for item in self.cache.values() if getattr(item, "kind", None) is JOB)
        self.dirty.update(
            dict.fromkeys([name] if name else (job.name for job in jobs if not job.status.result))
        )

    def relist(self):
        self.cache = dict(self.server.objects)
        self.dirty = {name: None for name, item in self.cache.items() if not isinstance(item, Pod)}
        self.server.events.clear()

    def hear(self, item, deleted=False):
        known = self.cache.get(item.name)
        if deleted and isinstance(item, Pod):
            self.gone[item.uid] = replace(item, is_gone=True)
        if known and known.version >= item.version + deleted:
            return item
        if deleted:
            self.cache.pop(item.name, None)
        else:
            self.cache[item.name] = item
        if isinstance(item, Pod):
            concerned = [item.job]
        elif item.kind is CHAIN:
            concerned = [
                item.name,
                *(entry.job for entry in item.status.jobs if entry.uid and not entry.result),
            ]
        else:
            concerned = [item.name, *([item.owner.name] if item.owner else [])]
        self.dirty.update(dict.fromkeys(concerned))
        return item

    def begin_pass(self, name):
        """A generator that pauses before each write, so that anything can happen in between."""
        del self.dirty[name]
        if (run := self.cache.get(name)) is None:
            self.store_connection.withdraw(name)
        else:
            try:
                yield from self._chain(run) if run.kind is CHAIN else self._job(run)
            except ConflictError:
                self.hear(self.server.objects[name]) if name in self.server.objects else self.hear(
                    run, deleted=True
                )
                self.dirty[name] = None

    def _settle(self, run, decision, acting):
        self.wakes[run.name] = decision.wake_at
        yield
        if decision.unannotate:
            kept = {key: value for key, value in run.annotations.items() if key not in decision.unannotate}
            return self.hear(self.server.change(run, annotations=kept))
        if decision.status != run.status:
            return self.hear(self.server.change(run, status=decision.status))
        if acting and getattr(self.server.objects.get(run.name), "version", None) != run.version:
            raise ConflictError
        return run

    def _job(self, job):
        chain, is_current = self.cache.get(job.owner.name) if job.owner else None, False
        while True:
            pods, store = yield from self._pods_and_store(job)
            seen = jobs.Observation(job, job.spec, pods, chain, store=store)
            decision = jobs.decide(seen, SETTINGS, self.history.now)
            acting = (decision.pods.create or decision.pods.delete or decision.pods.stops) and not is_current
            before, job = job, (yield from self._settle(job, decision, acting))
            if decision.unannotate:
                return
            self.history.audit.note_seen(before, pods)
            yield from self._act(job, decision, pods)
            is_current, active = (
                is_current or job is not before or decision.pods.create,
                work_by_attempt(job.status),
            )
            is_given = all(active[each].pod for each in active.keys() - work_by_attempt(before.status).keys())
            if is_given and not decision.pods.create:
                return

    def _pods_and_store(self, job):
        gone = sorted(self.gone.values(), key=lambda pod: -pod.version)
        pods = [item for item in (*self.cache.values(), *gone) if getattr(item, "job", None) == job.name]
        needed = work_by_attempt(job.status) or any(pod.may_run for pod in pods)
        store, now = self.store_connection.view(job.instance) if needed else StoreView(), self.history.now
        own = [pod for pod in pods if pod.job_uid == job.uid]
        if wanted := attempts_to_inspect(job, own, store, now):
            yield
            store = self.store_connection.inspect(
                job.instance, wanted, [pod.uid for pod in own if pod.is_live(now)]
            )
        return pods, store

    def _act(self, job, decision, pods):
        live = [pod.uid for pod in pods if pod.may_run]
        yield
        if not (decision.needs_server or live):
            self.store_connection.withdraw(job.name)
        elif decision.pods.offers is not None and (decision.pods.offers or live):
            self.store_connection.offer(job.name, job.instance, decision.pods.offers)
        self.store_connection.keep_only(job.instance, work_by_attempt(job.status), live)
        changes = [
            *(
                (pod, lambda pod, stop=stop: self.server.put(replace(pod, stop=stop)))
                for pod, stop in decision.pods.stops
            ),
            *((pod, self.nodes.delete) for pod in decision.pods.delete),
            *((pod, self.nodes.remove) for pod in decision.pods.force_delete),
        ]
        for pod, change in changes:
            yield
            change(current) if (current := self.nodes.current(pod)) else self.hear(pod, deleted=True)
        for task in decision.pods.create:
            yield
            self.hear(self.nodes.create(job, task))

    def _chain(self, chain):
        server = self.server
        for entry in chain.status.jobs:
            if (
                entry.uid
                and getattr(self.cache.get(entry.job), "uid", None) != entry.uid
                and entry.job in server.objects
            ):
                self.hear(server.objects[entry.job])
        children = [self.cache[entry.job] for entry in chain.status.jobs if entry.job in self.cache]
        winding_down = [
            item.job_uid for item in self.cache.values() if isinstance(item, Pod) and item.may_run
        ]
        decision = chains.decide(
            chains.Observation(chain, chain.spec, children, winding_down), self.history.now
        )
        yield from self._settle(chain, decision, decision.stops or decision.launches)
        for job, stop in decision.stops:
            yield
            if getattr(server.objects.get(job.name), "uid", None) == job.uid:
                self.hear(server.annotate(job.name, {STOP: stop.value}))
        for launch in decision.launches:
            yield
            self._launch(chain, launch)

    def _launch(self, chain, launch):
        server, spec = self.server, Spec(JobSpec, canonical(launch.spec))
        if launch.job:
            kept = {key: value for key, value in launch.job.annotations.items() if key != STOP}
            try:
                self.hear(server.change(launch.job, spec=spec, annotations=kept))
            except ConflictError:
                self.hear(
                    server.objects.get(launch.name, launch.job), deleted=launch.name not in server.objects
                )
                raise
        elif launch.name in server.objects:
            self.hear(server.objects[launch.name])
        else:
            owner, uid = OwningChain(chain.name, chain.uid, launch.entry), f"job{next(self.nodes.uids):05}"
            self.hear(server.put(Resource(JOB, "default", launch.name, uid, spec, JobStatus(), owner=owner)))
