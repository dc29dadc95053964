"""A model of what surrounds the pure decisions: an API server, a kubelet, and runners with their volume.

It claims nothing about Kubernetes. It lets events come in orders that a real cluster seldom shows.
"""

import random
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count

from batchline.flow.attempts import Record
from batchline.flow.results import Phase, Reason, failed, stopped
from batchline.protocol import report
from batchline.protocol.itinerary import Itinerary
from batchline.protocol.report import Trail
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
    def __init__(self, server, dice, seed):
        self.server, self.dice, self.seed, self.now = server, dice, seed, START
        self.trails, self.exiting, self.went_on = {}, {}, 0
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
        return self.server.put(replace(pod, recovering=task.recover_only, stretch=bool(task.itinerary)))

    def delete(self, pod):
        if not pod.deleting:
            self.server.put(replace(pod, deleting=True, gone_by=self.now + timedelta(seconds=135)))

    def vanish(self, pod):
        """As by a forced delete or a dead node: whatever ran in it is killed, and leaves no result."""
        self.running.pop(pod.uid, None)
        self.server.remove(pod.name)

    def evict(self, pod):
        self.delete(self.server.put(replace(pod, evicted=True)))

    def kill(self, pod):
        """As for memory: the container ends, and its report is what the runner last wrote."""
        if self.running.pop(pod.uid, None):
            message = report.encode(self.trails[pod.uid]).decode()
            end = Exit(137, "OOMKilled", message, pod.running_since, self.now)
            self.server.put(replace(pod, exit=end, running_since=None))

    def advance(self, pod, *, garble=False):
        if pod.uid in self.running:
            self._finish(pod, garble)
        elif pod.uid in self.exiting:
            self._show_exit(pod)
        elif pod.deleting or pod.job_uid not in {item.uid for item in self.server.objects.values()}:
            self.server.remove(pod.name)
        elif not pod.exit:
            self._begin(replace(pod, node="node", running_since=self.now), self.tasks[pod.uid], garble)

    def _records(self, pod, task):
        return self.records[pod.job_uid, task.attempt.step, task.attempt.partition]

    def _begin(self, pod, task, garble):
        """As batchline.runner.attempt does."""
        attempt, records = task.attempt, self._records(pod, task)
        if task.recover_only or attempt in records:
            return self._end(
                pod, task, records.get(attempt) or failed(Reason.LOST, "lost"), garble, own=False
            )
        unseen = [
            result
            for earlier, result in records.items()
            if result
            and earlier.execution >= task.since
            and tuple(task.accounted) < earlier.rank < attempt.rank
            if (result.returned if task.partitions is None else result.phase is Phase.COMPLETED)
        ]
        fenced = any(other.rank > attempt.rank for other in records) and failed(Reason.LOST, "fenced")
        records[attempt] = (
            fenced
            or next(reversed(unseen), None)
            or (pod.stop and self.dice.random() < 0.7 and stopped(Reason.REQUESTED, "stop"))
            or None
        )
        if records[attempt]:
            return self._end(pod, task, records[attempt], garble)
        self.running[pod.uid] = Work(label(task), pod.job_uid, task, self.restarts)
        self.work.append(self.running[pod.uid])
        self._tell(pod, Record(attempt, self.now))
        return pod if pod == self.server.objects[pod.name] else self.server.put(pod)

    def _finish(self, pod, garble):
        work, dice = self.running.pop(pod.uid), self.dice
        # What an application does depends on nothing but which attempt it is.
        own_dice = random.Random(f"{self.seed}/{work.label}/{work.task.attempt.rank}")
        while (result := random_result(own_dice)).resumable:
            pass
        if pod.stop and dice.random() < 0.7:
            result = stopped(Reason.KILLED if pod.stop == "force" else Reason.REQUESTED, "stop")
        elif pod.deleting and dice.random() < 0.7:
            result = replace(failed(Reason.EVICTED, "evicted"), resumable=dice.random() < 0.5)
        work.result = self._records(pod, work.task)[work.task.attempt] = result
        self._end(pod, work.task, result, garble)

    def _tell(self, pod, record):
        trail = self.trails.get(pod.uid, Trail(()))
        passed = [each for each in trail.records if each.attempt != record.attempt]
        # A slow partition gives up those reserved behind it.
        slow = record.attempt.partition is not None and self.dice.random() < 0.1
        self.trails[pod.uid] = Trail((*passed, record), trail.final or slow)

    def _end(self, pod, task, result, garble, *, own=True):
        """As batchline.runner.stretch does."""
        self._tell(pod, Record(task.attempt, self.now, self.now, result))
        first, trail = self.tasks[pod.uid], self.trails[pod.uid]
        following = (
            first.itinerary
            and not trail.final
            and Itinerary.from_json(first.itinerary).after(first, trail.records)
        )
        if following and following.attempt in self._records(pod, following):
            return self._begin(pod, replace(following, recover_only=True), garble)
        # A stop can take a moment to arrive, and a stretch can end early, as when its report is full.
        heard_of_a_stop = pod.stop and self.dice.random() < 0.7
        if following and own and not (pod.deleting or heard_of_a_stop or garble) and self.dice.random() < 0.9:
            self.went_on += 1
            return self._begin(pod, following, garble)
        return self._exit(pod, result, garble)

    def _exit(self, pod, result, garble):
        *passed, last = self.trails[pod.uid].records
        message = report.encode(Trail((*passed, last), final=True)).decode()
        if garble and not pod.recovering:
            forged = replace(last, result=replace(result, phase=Phase.COMPLETED, end_code=0, reason=None))
            cut = result.phase is Phase.COMPLETED or self.dice.random() < 0.5
            message = message[5:] if cut else report.encode(Trail((*passed, forged), final=True)).decode()
        self.trails[pod.uid] = replace(self.trails[pod.uid], final=True)
        self.exiting[pod.uid] = Exit(report.exit_code(result), "", message, pod.running_since, self.now)
        return self.server.put(pod) if self.dice.random() < 0.5 else self._show_exit(pod)

    def _show_exit(self, pod):
        """The kubelet sees it later than the joblog server can."""
        return self.server.put(replace(pod, exit=self.exiting.pop(pod.uid), running_since=None))
