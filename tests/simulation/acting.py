"""Carries decisions out in the order that batchline_operator.kube does, and can die after any write."""

from dataclasses import replace

from batchline.flow.results import Phase
from batchline_operator.api.job import JobSpec
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.requests import STOP
from batchline_operator.api.status import JobStatus
from batchline_operator.control.chain import decide as chains
from batchline_operator.control.job import decide as jobs
from batchline_operator.control.job.attempts import attempt_of
from batchline_operator.control.job.steps import work_in
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Owner, Resource, Spec, canonical
from tests.simulation.model import ConflictError
from tests.support.decisions import SETTINGS


class Operator:
    def __init__(self, server, nodes):
        self.server, self.nodes, self.cache, self.wakes = server, nodes, {}, {}
        self.trails = {}
        self.dirty = {}  # The work queue, as an ordered set.

    def relist(self):
        self.cache = dict(self.server.objects)
        self.dirty = {name: None for name, item in self.cache.items() if not isinstance(item, Pod)}
        self.server.events.clear()

    def hear(self, item, deleted=False):
        known = self.cache.get(item.name)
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

    def ask_joblog_server(self, pod):
        self.trails[pod.uid] = self.nodes.trails[pod.uid]
        self.dirty[pod.job] = None

    def begin_pass(self, name):
        """A generator that pauses before each write, so that anything can happen in between."""
        del self.dirty[name]
        if run := self.cache.get(name):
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
        server = self.server
        for name in {work.pod for step in job.status.steps for work in work_in(step)} - self.cache.keys():
            if name in server.objects:
                self.hear(server.objects[name])
        pods = [item for item in self.cache.values() if isinstance(item, Pod) and item.job == job.name]
        chain = self.cache.get(job.owner.name) if job.owner else None
        seen = jobs.Observation(job, job.spec, pods, chain, trails=dict(self.trails))
        decision = jobs.decide(seen, SETTINGS, self.nodes.now)
        job = yield from self._settle(job, decision, decision.create or decision.delete or decision.stops)
        working = [(step.name, work) for step in job.status.steps for work in work_in(step)]
        self.nodes.seen_begun[job.uid] |= {
            attempt_of(*each) for each in working if each[1].phase is Phase.RUNNING
        }
        changes = [
            (pod, lambda pod, stop=stop: server.put(replace(pod, stop=stop))) for pod, stop in decision.stops
        ]
        changes += [(pod, self.nodes.delete) for pod in decision.delete]
        for pod, change in [*changes, *((pod, self.nodes.vanish) for pod in decision.force_delete)]:
            yield
            current = server.objects.get(pod.name)
            change(current) if current and current.uid == pod.uid else self.hear(pod, deleted=True)
        for task in decision.create:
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
            chains.Observation(chain, chain.spec, children, winding_down), self.nodes.now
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
            owner, uid = Owner(chain.name, chain.uid, launch.entry), f"job{next(self.nodes.uids):05}"
            self.hear(server.put(Resource(JOB, "default", launch.name, uid, spec, JobStatus(), owner=owner)))
