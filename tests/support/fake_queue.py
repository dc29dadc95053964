"""A BatchQueue and its jobs, as plain values that the real decisions act on."""

from dataclasses import replace

from batchline.flow.results import completed
from batchline_operator.api.kinds import QUEUE
from batchline_operator.control.queue import decide
from tests.support.decisions import START, exited, new_job, pod_of, run_pass


class FakeQueue:
    def __init__(self, **spec):
        self.queue, self.jobs, self.started, self.order, self.clock = (
            new_job({"maxRunning": 1, **spec}, "q", kind=QUEUE),
            {},
            [],
            [],
            0,
        )

    def add(self, name, **spec):
        self.clock += 1
        self.jobs[name] = new_job(
            {**({} if "steps" in spec else {"run": "app"}), "queue": "q", **spec}, name, uid=name
        )
        return self.look(name)

    def admission_state(self, run, name):
        position = self.order.index(run.name) + 1 if run.name in self.order else None
        return decide.admission_state(run, name, self.queue if name == "q" else None, position)

    def look(self, name, *pods, after=0, **seen):
        self.jobs[name], decision = run_pass(
            self.jobs[name], *pods, after=self.clock + after, admission_state=self.admission_state, **seen
        )
        self.decision = decision
        self.started += [name] * bool(decision.pods.create and name not in self.started)
        return self.jobs[name].status

    def admit(self, jobs=None, winding_down=()):
        decision = decide.decide(self.queue, jobs or list(self.jobs.values()), winding_down, START)
        self.queue, self.order = (
            replace(self.queue, status=decision.status),
            [each.name for each in decision.waiting],
        )

    def turn(self):
        self.admit()
        for name in self.jobs:
            self.look(name)
        return self.started

    def finish(self, name):
        self.look(name, pod_of(self.jobs[name], exit=exited(0, completed())))
