import random
from dataclasses import replace

from batchline.flow.results import Phase, Reason, completed
from batchline_operator.api.kinds import QUEUE
from batchline_operator.control.queue import decide
from tests.support.decisions import START, exited, new_job, pod_of, run_pass, spec_of
from tests.support.stage import Stage, job, step


class Line:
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
        self.jobs[name] = new_job({"run": "app", "queue": "q", **spec}, name, uid=name)
        return self.look(name)

    def admission_state(self, run, name):
        position = self.order.index(run.name) + 1 if run.name in self.order else None
        return decide.admission_state(run, name, self.queue if name == "q" else None, position)

    def look(self, name, *pods, after=0):
        self.jobs[name], decision = run_pass(
            self.jobs[name], *pods, after=self.clock + after, admission_state=self.admission_state
        )
        self.started += [name] * bool(decision.pods.create and name not in self.started)
        return self.jobs[name].status

    def admit(self, jobs=None, winding_down=()):
        decision = decide.decide(self.queue, jobs or list(self.jobs.values()), winding_down, START)
        self.queue, self.order = (
            replace(self.queue, status=decision.status),
            [each.name for each in decision.line],
        )

    def turn(self):
        self.admit()
        for name in self.jobs:
            self.look(name)
        return self.started

    def finish(self, name):
        self.look(name, pod_of(self.jobs[name], exit=exited(0, completed())))


def test_the_highest_priority_goes_first_and_then_the_oldest():
    line = Line(maxRunning=1, hold=True)
    for name, priority in (("z", 0), ("low", -1), ("a", 0), ("high", 5)):
        line.add(name, priority=priority)
    assert line.turn() == []
    assert line.jobs["a"].status.message == "It waits at position 3 in the queue q, which is on hold."
    line.queue = replace(line.queue, spec=spec_of({}, QUEUE))
    for _ in range(4):
        line.finish(line.turn()[-1])
    assert line.started == ["high", "z", "a", "low"]


def test_the_limit_holds_however_stale_the_view_of_the_jobs():
    for seed in range(50):
        dice, line = random.Random(seed), Line(maxRunning=3)
        for number in range(10):
            line.add(f"j{number}", priority=dice.randint(0, 2))
        cache = dict(line.jobs)
        while not all(each.status.result for each in line.jobs.values()):
            name = dice.choice(list(line.jobs))
            match dice.randrange(4):
                case 0:
                    cache[name] = line.jobs[name]
                case 1:
                    line.admit(list(cache.values()))
                case 2 if name in line.started:
                    line.finish(name)
                case _:
                    line.look(name)
            assert sum(not line.jobs[each].status.result for each in line.started) <= 3


def test_a_deleted_job_keeps_its_place_until_its_pod_has_stopped_and_a_new_queue_counts_those_that_run():
    line = Line()
    line.add("a")
    line.add("b")
    line.turn()
    line.queue = new_job({"maxRunning": 1}, "q", kind=QUEUE)
    assert line.turn() == ["a"]
    line.admit(winding_down=[line.jobs.pop("a").instance])
    assert (line.look("b").reason, line.turn()) == (Reason.QUEUED, ["a", "b"])


def test_a_waiting_job_can_be_stopped_and_waits_again_after_a_restart():
    line = Line(hold=True)
    line.add("a")
    line.jobs["a"] = replace(line.jobs["a"], annotations={"batchline.dev/stop": "true"})
    assert line.look("a").phase is Phase.STOPPED
    line.jobs["a"] = replace(line.jobs["a"], annotations={"batchline.dev/restart": "1"})
    assert (line.look("a").execution, line.look("a").reason, line.turn()) == (2, Reason.QUEUED, [])


def test_a_missing_queue_is_named_and_the_deadline_ends_the_wait():
    line = Line()
    assert (
        "BatchQueue absent, which does not exist" in line.add("a", queue="absent", deadlineSeconds=60).message
    )
    assert (line.look("a", after=60).reason, line.started) == (Reason.TIMEOUT, [])
    assert "BatchQueue absent" in line.jobs["a"].status.message


def test_far_back_a_position_is_rewritten_only_now_and_then():
    line = Line()
    line.add("a")
    line.order, shown = [*range(999), "a"], set()
    while line.order:
        shown.add(position := line.look("a").queue.position)
        assert abs(position - len(line.order)) <= (len(line.order) / 10 if len(line.order) > 20 else 0)
        line.order.pop(0)
    assert len(shown) < 70


def test_a_chains_queue_is_that_of_its_jobs_outside_finally():
    entries = [{"name": "a", "job": {"run": "app"}}, {"name": "b", "job": {"run": "app", "queue": "own"}}]
    stage = Stage(
        {"jobs": entries, "finally": [{"name": "z", "job": job(step("main"))}], "queue": "q", "priority": 3}
    ).play()
    assert [(each.spec.parsed.queue, each.spec.parsed.priority) for each in stage.world.jobs.values()] == [
        ("q", 3),
        ("own", 3),
        (None, 0),
    ]
