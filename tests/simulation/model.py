"""A model of what surrounds the pure decisions: an API server, a kubelet, and runners with their volume.

It claims nothing about Kubernetes. It lets events come in orders that a real cluster seldom shows.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count

from batchline.flow.attempts import Record
from batchline.flow.results import Phase, Reason, failed, stopped
from batchline.protocol import report
from batchline_operator.control import names
from batchline_operator.control.pods.pod import Exit, Pod
from tests.support.decisions import START
from tests.support.random_flows import random_result
from tests.support.stage import label


class ConflictError(Exception):
    pass


class Server:
    """Objects by name. Each write is also an event, which a cache may get late, twice or never."""

    def __init__(self):
        self.objects, self.events, self._versions = {}, [], count(1)

    def put(self, item):
        item = self.objects[item.name] = replace(item, version=next(self._versions))
        self.events.append((item, False))
        return item

    def change(self, item, **changes):
        if item.name not in self.objects or self.objects[item.name].version != item.version:
            raise ConflictError
        return self.put(replace(item, **changes))

    def remove(self, name):
        self.events.append((replace(self.objects.pop(name), version=next(self._versions)), True))

    def annotate(self, name, changes):
        item = self.objects[name]
        merged = {**item.annotations, **changes}
        return self.put(
            replace(item, annotations={key: value for key, value in merged.items() if value is not None})
        )


@dataclass
class Work:
    """One real run of an application."""

    label: str
    job_uid: str
    task: object
    asked: int
    """How many restarts the user had asked for when it began."""
    result: object = None


class Nodes:
    def __init__(self, server, dice):
        self.server, self.dice, self.now = server, dice, START
        self.tasks, self.running, self.uids = {}, {}, count()
        self.records = defaultdict(dict)  # The volume: by step, then by attempt.
        self.seen_begun = defaultdict(set)
        self.work, self.restarts = [], 0

    @property
    def pods(self):
        return [item for item in self.server.objects.values() if isinstance(item, Pod)]

    def create(self, job, task):
        name = names.pod(job, task.attempt)
        if name in self.server.objects:
            return self.server.objects[name]
        # The volume's record is the last guard. The operator must not rely on it for what it has seen begin.
        if task.attempt in self.seen_begun[job.uid]:
            assert task.recover_only, f"an attempt started twice: {label(task)}"
        pod = Pod("default", name, f"pod{next(self.uids)}", 0, job.name, job.uid, task.attempt, self.now)
        self.tasks[pod.uid] = task
        return self.server.put(replace(pod, recovering=task.recover_only))

    def delete(self, pod):
        if not pod.deleting:
            self.server.put(replace(pod, deleting=True, gone_by=self.now + timedelta(seconds=135)))

    def vanish(self, pod):
        """As by a forced delete or a dead node: whatever ran in it is killed, and leaves no result."""
        self.running.pop(pod.uid, None)
        self.server.remove(pod.name)

    def evict(self, pod):
        self.delete(self.server.put(replace(pod, evicted=True)))

    def advance(self, pod, *, garble=False):
        if pod.uid in self.running:
            self._finish(pod, garble)
        elif pod.deleting or pod.job_uid not in {item.uid for item in self.server.objects.values()}:
            self.server.remove(pod.name)
        elif not pod.exit:
            self._start(pod, garble)

    def _start(self, pod, garble):
        """As batchline.runner.attempt does."""
        task, records = (
            self.tasks[pod.uid],
            self.records[pod.job_uid, pod.attempt.step, pod.attempt.partition],
        )
        pod = replace(pod, node="node", running_since=self.now)
        if task.recover_only or pod.attempt in records:
            return self._exit(pod, records.get(pod.attempt) or failed(Reason.LOST, "lost"), garble)
        unseen = [
            result
            for attempt, result in records.items()
            if result
            and attempt.execution >= task.since
            and tuple(task.accounted) < attempt.rank < pod.attempt.rank
            if (result.returned if task.partitions is None else result.phase is Phase.COMPLETED)
        ]
        fenced = (
            failed(Reason.LOST, "fenced") if any(other.rank > pod.attempt.rank for other in records) else None
        )
        records[pod.attempt] = (
            fenced or next(reversed(unseen), None) or (pod.stop and stopped(Reason.REQUESTED, "stop"))
        )
        if records[pod.attempt]:
            return self._exit(pod, records[pod.attempt], garble)
        self.running[pod.uid] = Work(label(task), pod.job_uid, task, self.restarts)
        self.work.append(self.running[pod.uid])
        return self.server.put(pod)

    def _finish(self, pod, garble):
        work, dice = self.running.pop(pod.uid), self.dice
        result = random_result(dice)
        while result.resumable:
            result = random_result(dice)
        if pod.stop and dice.random() < 0.7:
            result = stopped(Reason.KILLED if pod.stop == "force" else Reason.REQUESTED, "stop")
        elif pod.deleting and dice.random() < 0.7:
            result = replace(failed(Reason.EVICTED, "evicted"), resumable=dice.random() < 0.5)
        work.result = self.records[pod.job_uid, pod.attempt.step, pod.attempt.partition][pod.attempt] = result
        self._exit(pod, result, garble)

    def _exit(self, pod, result, garble):
        message = report.encode([Record(pod.attempt, pod.running_since, self.now, result)]).decode()
        if garble and not pod.recovering:
            forged = Record(
                pod.attempt,
                self.now,
                self.now,
                replace(result, phase=Phase.COMPLETED, end_code=0, reason=None),
            )
            cut = result.phase is Phase.COMPLETED or self.dice.random() < 0.5
            message = message[5:] if cut else report.encode([forged]).decode()
        end = Exit(report.exit_code(result), "", message, pod.running_since, self.now)
        return self.server.put(replace(pod, exit=end, running_since=None))
