"""A model of a cluster: an API server, and the kubelets.

It claims nothing about Kubernetes. It lets events come in orders that a real cluster seldom shows.
"""

from dataclasses import replace
from datetime import timedelta
from itertools import count

from batchline.flow.results import completed
from batchline.protocol import report
from batchline_operator.control import names
from batchline_operator.control.pods.pod import Exit, Pod
from tests.simulation.runners import Runner
from tests.support.decisions import ADDRESS


class ConflictError(Exception):
    pass


class ApiServer:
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


class Nodes:
    def __init__(self, history):
        self._history, self._api, self.uids = history, history.api, count()
        self.runners = {}
        """By pod UID, until the kubelet has told of their end. One can outlive its pod."""

    @property
    def pods(self):
        return [item for item in self._api.objects.values() if isinstance(item, Pod)]

    def current(self, pod):
        found = self._api.objects.get(pod.name)
        return found if found and found.uid == pod.uid else None

    def create(self, job, task):
        name, uid = names.pod(job, task.attempt), f"pod{next(self.uids)}"
        pod = Pod("default", name, uid, 0, job.name, job.uid, task.attempt, self._history.now, server=ADDRESS)
        return self._api.objects.get(name) or self._api.put(pod)

    def delete(self, pod):
        if not pod.deleting:
            self._api.put(
                replace(pod, deleting=True, deletion_deadline=self._history.now + timedelta(seconds=135))
            )

    def evict(self, pod):
        self.delete(self._api.put(replace(pod, evicted=True)))

    def remove(self, pod):
        """Remove a pod, as a forced delete does. Its runner goes on."""
        self._api.remove(pod.name)

    def vanish(self, pod):
        """Remove a pod as a dead node does: its runner is killed, and reports nothing."""
        self.runners.pop(pod.uid, None)
        self.remove(pod)

    def cut_off(self, pod):
        """Freeze a pod's runner until it is woken. Kubernetes may give the pod up meanwhile."""
        self.runners[pod.uid].is_frozen = True
        if self._history.dice.random() < 0.5:
            self.remove(pod)
        else:
            self.evict(replace(pod, out_of_touch=True))

    def wake(self, runner):
        runner.is_frozen = False
        if pod := self.current(runner.pod):
            self._api.put(replace(pod, out_of_touch=False))

    def end_orphans(self):
        """A kubelet ends the runners whose pods have gone. Tells whether there were any."""
        awake = (each for each in self.runners.values() if not (each.is_frozen or each.terminated))
        orphans = [runner for runner in awake if not self.current(runner.pod)]
        for runner in orphans:
            runner.terminated = True
        return bool(orphans)

    def kill(self, pod):
        """Kill a pod's whole container for memory. Its report is what the runner last wrote."""
        self._show_exit(pod, 137, "OOMKilled")

    def garble(self, pod):
        """The container ends with a report that is cut, or that its application has forged."""
        runner = self.runners[pod.uid]
        record = (found := report.decode(runner.message)) and found.record
        if record and self._history.dice.random() < 0.5:
            forged = replace(record, ended=self._history.now, result=completed())
            runner.message = report.encode(report.Report(forged)).decode()
        else:
            runner.message = runner.message[5:]
        self._show_exit(pod, 1 if runner.exit_code is None else runner.exit_code)

    def moves(self):
        for uid, runner in self.runners.items():
            if runner.exit_code is None:
                yield from [runner.resume] * (2 * runner.is_ready)
            elif not self.current(runner.pod):
                yield lambda uid=uid: self.runners.pop(uid)
        for pod in self.pods:
            if not pod.out_of_touch and (move := self._kubelets_move(pod, self.runners.get(pod.uid))):
                yield move

    def _kubelets_move(self, pod, runner):
        if runner is None:
            if pod.deleting:
                return lambda: self.remove(pod)
            return None if pod.exit else lambda: self.runners.update({pod.uid: Runner(pod, self._history)})
        if runner.exit_code is not None:
            return lambda: self._show_exit(pod, runner.exit_code)
        if not pod.running_since:
            return lambda: self._api.put(replace(pod, node="node", running_since=self._history.now))
        if (runner.stop, runner.terminated) != (pod.stop, pod.deleting):
            return lambda: vars(runner).update(stop=pod.stop, terminated=pod.deleting)
        return None

    def _show_exit(self, pod, code, reason=""):
        end = Exit(code, reason, self.runners.pop(pod.uid).message, pod.running_since, self._history.now)
        self._api.put(replace(pod, exit=end, running_since=None, node="node"))
