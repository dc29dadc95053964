import random
from dataclasses import replace

from batchline.flow.results import Phase, Reason
from batchline_operator.api.kinds import QUEUE
from tests.support.decisions import new_job, spec_of
from tests.support.fake_queue import FakeQueue
from tests.support.scripted_run import ScriptedRun, job, step


def test_the_highest_priority_goes_first_and_then_the_oldest():
    fake = FakeQueue(maxRunning=1, hold=True)
    for name, priority in (("z", 0), ("low", -1), ("a", 0), ("high", 5)):
        fake.add(name, priority=priority)
    assert fake.turn() == []
    assert fake.jobs["a"].status.message == "It waits at position 3 in the queue q, which is on hold."
    fake.queue = replace(fake.queue, spec=spec_of({}, QUEUE))
    for _ in range(4):
        fake.finish(fake.turn()[-1])
    assert fake.started == ["high", "z", "a", "low"]


def test_the_limit_holds_however_stale_the_view_of_the_jobs():
    for seed in range(50):
        dice, fake = random.Random(seed), FakeQueue(maxRunning=3)
        for number in range(10):
            fake.add(f"j{number}", priority=dice.randint(0, 2))
        cache = dict(fake.jobs)
        while not all(each.status.result for each in fake.jobs.values()):
            name = dice.choice(list(fake.jobs))
            match dice.randrange(4):
                case 0:
                    cache[name] = fake.jobs[name]
                case 1:
                    fake.admit(list(cache.values()))
                case 2 if name in fake.started:
                    fake.finish(name)
                case _:
                    fake.look(name)
            assert sum(not fake.jobs[each].status.result for each in fake.started) <= 3


def test_a_deleted_job_keeps_its_place_until_its_pod_has_stopped_and_a_new_queue_counts_those_that_run():
    fake = FakeQueue()
    fake.add("a")
    fake.add("b")
    fake.turn()
    fake.queue = new_job({"maxRunning": 1}, "q", kind=QUEUE)
    assert fake.turn() == ["a"]
    fake.admit(winding_down=[fake.jobs.pop("a").instance])
    assert (fake.look("b").reason, fake.turn()) == (Reason.QUEUED, ["a", "b"])


def test_a_waiting_job_can_be_stopped_and_waits_again_after_a_restart():
    fake = FakeQueue(hold=True)
    fake.add("a")
    fake.jobs["a"] = replace(fake.jobs["a"], annotations={"batchline.dev/stop": "true"})
    assert fake.look("a").phase is Phase.STOPPED
    fake.jobs["a"] = replace(fake.jobs["a"], annotations={"batchline.dev/restart": "1"})
    assert (fake.look("a").execution, fake.look("a").reason, fake.turn()) == (2, Reason.QUEUED, [])


def test_a_missing_queue_is_named_and_the_deadline_ends_the_wait():
    fake = FakeQueue()
    assert (
        "BatchQueue absent, which does not exist" in fake.add("a", queue="absent", deadlineSeconds=60).message
    )
    assert (fake.look("a", after=60).reason, fake.started) == (Reason.TIMEOUT, [])
    assert "BatchQueue absent" in fake.jobs["a"].status.message


def test_far_back_a_position_is_rewritten_only_now_and_then():
    fake = FakeQueue()
    fake.add("a")
    fake.order, shown = [*range(999), "a"], set()
    while fake.order:
        shown.add(position := fake.look("a").queue.position)
        assert abs(position - len(fake.order)) <= (len(fake.order) / 10 if len(fake.order) > 20 else 0)
        fake.order.pop(0)
    assert len(shown) < 70


def test_a_chains_queue_is_that_of_its_jobs_outside_finally():
    entries = [{"name": "a", "job": {"run": "app"}}, {"name": "b", "job": {"run": "app", "queue": "own"}}]
    scripted = ScriptedRun(
        {"jobs": entries, "finally": [{"name": "z", "job": job(step("main"))}], "queue": "q", "priority": 3}
    ).run_to_end()
    assert [(each.spec.parsed.queue, each.spec.parsed.priority) for each in scripted.state.jobs.values()] == [
        ("q", 3),
        ("own", 3),
        (None, 0),
    ]
