"""A job gives up its place in a queue while it only waits, and then queues again."""

import asyncio
import random
from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.results import Phase, Reason, completed
from batchline.protocol import report
from batchline_operator.api.kinds import QUEUE
from batchline_operator.api.run_status import JobStatus
from batchline_operator.cli import listing, text
from batchline_operator.cli import status as status_command
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.job.steps import work_by_attempt
from batchline_operator.control.queue import decide
from batchline_operator.kube.execution_specs import spec_of_execution
from batchline_operator.kube.status_writer import keep_spec_of_wait
from tests.support.decisions import START, asked, exited, pod_of, run_pass, spec_of
from tests.support.fake_queue import FakeQueue
from tests.support.scripted_run import CRASH, job, step

MIDNIGHT = {"name": "w", "wait": {"until": "00:00"}}  # A minute after START.
POLLED = step("p", poll={"when": "NOT_YET", "everySeconds": 5})
NO_IMAGE = StoreView(absence=Waiting("The server has no image.", timed=True))


def ended_pods(run, exit_status="COMPLETED"):
    result = completed(exit_status)
    return [pod_of(run, each, exit=exited(0, result, attempt=each)) for each in work_by_attempt(run.status)]


def end(fake, name, exit_status="COMPLETED"):
    return fake.look(name, *ended_pods(fake.jobs[name], exit_status))


def created(fake):
    return [task.name for task in fake.decision.pods.create]


def queued_after_a_wait(*steps, **fields):
    """A queue on hold, with the job `a`, whose wait has just ended."""
    fake = FakeQueue(hold=True)
    assert fake.add("a", **job(MIDNIGHT, *steps, **fields)).reason is Reason.AWAITING
    fake.clock = 60
    fake.look("a")
    fake.turn()
    status = fake.jobs["a"].status
    assert (status.phase, status.reason, fake.started) == (Phase.RUNNING, Reason.QUEUED, [])
    return fake


def admit(fake):
    fake.queue = replace(fake.queue, spec=spec_of({}, QUEUE))
    fake.admit()


def test_a_job_that_waits_lets_another_have_its_place_and_then_queues_again():
    fake = FakeQueue()
    fake.add("a", **job("first", MIDNIGHT, "last"))
    fake.add("b")
    assert fake.turn() == ["a"]
    assert (end(fake, "a").queue, fake.turn()) == (None, ["a", "b"])
    fake.clock = 60
    fake.look("a")
    fake.admit()
    assert (fake.look("a").message, created(fake)) == ("It waits at position 1 in the queue q.", [])
    fake.finish("b")
    fake.admit()
    assert (fake.look("a").reason, created(fake)) == (None, ["last"])


def test_a_place_that_was_given_up_does_not_admit_the_job_again():
    fake = FakeQueue()
    fake.add("a", **job(POLLED))
    fake.turn()
    end(fake, "a", "NOT_YET")
    assert (fake.look("a", after=5).reason, created(fake), fake.queue.status.running) == (
        Reason.QUEUED,
        [],
        1,
    )


def test_a_job_keeps_its_place_while_another_of_its_steps_runs():
    fake = FakeQueue()
    fake.add("a", **job(MIDNIGHT | {"after": []}, step("beside", after=[])))
    fake.add("b")
    assert (fake.turn(), fake.turn(), fake.jobs["a"].status.reason) == (["a"], ["a"], Reason.AWAITING)
    end(fake, "a")
    assert fake.turn() == ["a", "b"]


def test_polls_cannot_keep_a_later_job_from_its_turn():
    fake = FakeQueue()
    for name in ("p1", "p2"):
        fake.add(name, **job(POLLED))
    fake.add("awaited")
    for name in ("p1", "p2"):
        assert fake.turn()[-1] == name
        fake.clock += 10
        fake.turn()
        end(fake, name, "NOT_YET")
    assert fake.turn() == ["p1", "p2", "awaited"]


@pytest.mark.parametrize("fields", [{}, {"partitions": {"count": 3, "parallelism": 2}}])
def test_time_in_the_queue_causes_no_writes_and_is_not_charged_to_the_start(fields):
    fake = queued_after_a_wait(step("s", **fields), startTimeoutSeconds=100)
    queued = fake.jobs["a"].status
    for fake.clock in (61, 500, 5000):
        assert fake.look("a") == fake.look("a", store=NO_IMAGE) == queued
    admit(fake)
    assert (fake.look("a").reason, created(fake)) == (None, ["s.0", "s.1"] if fields else ["s"])
    assert fake.look("a", after=99, store=NO_IMAGE).reason is Reason.WAITING
    assert fake.look("a", after=100, store=NO_IMAGE).reason is Reason.START_FAILED


def test_no_edit_reaches_a_job_that_queues_again():
    fake = queued_after_a_wait("s")
    began_with = fake.jobs["a"].spec
    assert fake.jobs["a"].status.spec == began_with.text
    fake.jobs["a"] = replace(fake.jobs["a"], spec=spec_of(job("other", priority=9)))
    assert fake.look("a", spec=began_with).queue.priority == 0
    admit(fake)
    fake.look("a", spec=began_with)
    assert created(fake) == ["s"]


@pytest.mark.parametrize("scheduled", ["", "2020-01-01T00:00:00Z"], ids=["waiting", "queued after a wait"])
def test_a_spec_too_large_for_the_status_is_kept_from_edits_before_any_pod(scheduled):
    fake, kept = FakeQueue(hold=True), {}

    class Client:
        async def ensure(self, kind, namespace, manifest):
            kept[manifest["metadata"]["name"]] = manifest

        async def get(self, kind, namespace, name):
            return kept.get(name)

    fake.add(
        "a", **job(MIDNIGHT, "s", source={"app.py": "#" * 5000}, parameters={"scheduledTime": scheduled})
    )
    run = fake.jobs["a"]
    asyncio.run(keep_spec_of_wait(Client(), JobStatus(), run, run.spec))
    assert asyncio.run(spec_of_execution(Client(), replace(run, spec=spec_of(job("other"))))) == run.spec


@pytest.mark.parametrize("fields", [{}, {"partitions": {"count": 3}}])
@pytest.mark.parametrize("ending", [Reason.REQUESTED, Reason.TIMEOUT])
def test_a_stop_or_the_deadline_ends_the_queueing_and_finally_needs_no_place(ending, fields):
    fake = queued_after_a_wait(step("s", **fields), last=["z"], deadlineSeconds=1000)
    assert fake.decision.wake_at == START + timedelta(seconds=1001)
    fake.clock = 1001 if ending is Reason.TIMEOUT else 900
    fake.jobs["a"] = asked(fake.jobs["a"], **({} if ending is Reason.TIMEOUT else {"stop": "true"}))
    assert (fake.look("a").queue, created(fake)) == (None, ["z"])
    assert end(fake, "a").reason is ending


def test_a_finally_step_that_has_queued_for_long_gets_its_chance_under_a_stop():
    fake = queued_after_a_wait(last=["z"])
    fake.jobs["a"], fake.clock = asked(fake.jobs["a"], stop="true"), 5000
    fake.look("a")
    status = fake.look("a", pod_of(fake.jobs["a"], fake.decision.pods.create[0].attempt), after=1)
    assert status.reached["z"].phase is Phase.PENDING


SHAPES = [
    job("a"),
    job(POLLED, "a"),
    job("a", MIDNIGHT, step("b", partitions={"count": 2})),
    job(MIDNIGHT | {"after": []}, "a", POLLED | {"after": []}),
]


@pytest.mark.parametrize("seed", range(12))
def test_the_limit_holds_however_stale_the_views_and_every_job_completes(seed):
    dice, fake, pods = random.Random(seed), FakeQueue(maxRunning=2), {}
    for number in range(6):
        fake.add(f"j{number}", **dice.choice(SHAPES), priority=dice.randint(0, 1))
    seen_jobs, seen_queues = dict(fake.jobs), dict.fromkeys(fake.jobs, fake.queue)
    for _ in range(5000):
        if not (active := [name for name, each in fake.jobs.items() if not each.status.result]):
            break
        name, fake.clock = dice.choice([*active, dice.choice(list(fake.jobs))]), fake.clock + 1
        if dice.random() < 0.5:
            seen_jobs[name] = fake.jobs[name]
            fake.admit(list(seen_jobs.values()))
            continue
        seen_queues[name] = dice.choice([seen_queues[name], fake.queue])
        running = pods.setdefault(name, {})
        ended = [running.pop(each) for each in list(running) if dice.random() < 0.6]
        answers = [completed(dice.choice(["NOT_YET", "READY"])) for _ in ended]
        fake.jobs[name], decision = run_pass(
            fake.jobs[name],
            *running.values(),
            *(
                replace(pod, exit=exited(0, end, attempt=pod.attempt))
                for pod, end in zip(ended, answers, strict=True)
            ),
            after=fake.clock,
            admission_state=lambda run, queue: decide.admission_state(
                run, queue, seen_queues[run.name], None
            ),
        )
        for task in decision.pods.create:
            running[task.attempt] = pod_of(fake.jobs[name], task.attempt, running_since=START)
        assert sum(map(bool, pods.values())) <= 2
    assert {each.status.phase for each in fake.jobs.values()} == {Phase.COMPLETED}


def test_a_job_that_queues_again_still_names_its_failed_branch():
    fake = FakeQueue()
    fake.add("a", **job(step("bad", after=[]), {**MIDNIGHT, "after": []}, "last"))
    fake.turn()
    (pod,) = (each for each in work_by_attempt(fake.jobs["a"].status) if each.step == "bad")
    fake.look("a", pod_of(fake.jobs["a"], pod, exit=exited(report.exit_code(CRASH), CRASH, attempt=pod)))
    fake.clock = 60
    status = fake.look("a")
    assert (status.phase, status.reason) == (Phase.RUNNING, Reason.QUEUED)
    assert status.message == f"Step bad failed. {status.reached['last'].message}"


def test_the_command_line_shows_a_job_that_queues_again_as_running_and_its_time_in_the_queue(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.setattr(text, "duration", lambda start, end=None: f"since {start}")
    fake = queued_after_a_wait("last")
    assert listing._run_row(fake.jobs["a"])[1] == "Running (Queued, 1)"
    (row,) = status_command._queue_rows(fake.queue, [*fake.jobs.values()])
    assert row == ["1", "a", "0", f"since {START + timedelta(seconds=60)}"]
