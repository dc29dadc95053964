"""How a job's attempts get a pool's runners, and when its status may lag behind them."""

from dataclasses import replace

import pytest

from batchline.flow.attempts import Attempt, Record
from batchline.flow.results import Reason, completed, failed
from batchline.protocol import report
from batchline.protocol.stop import Stop
from batchline.protocol.task import AttemptKey
from batchline_operator.api.store_messages import Offers, StoredAttempt
from batchline_operator.control.events import events_between
from batchline_operator.control.job import status_writes
from batchline_operator.control.job.decide import Observation, decide
from batchline_operator.control.job.observing import StoreView
from batchline_operator.control.job.pool_runners import (
    OFFER_LASTS,
    PoolState,
    PoolsView,
    offer_stands,
)
from batchline_operator.control.job.pool_waits import waiting_for
from batchline_operator.control.pods.pending import Refusal
from tests.support.decisions import (
    ADDRESS,
    AWAY,
    MAIN,
    SETTINGS,
    START,
    asked,
    exited,
    new_job,
    pool_pod,
    run_pass,
    taken,
)

ONE, TWO = pool_pod("one"), pool_pod("two")
SPEC = {"run": "app", "pool": "p"}
STEPS = {"pool": "p", "steps": [{"name": name, "run": "app"} for name in "ab"]}
A, B = Attempt("a", 1, 1), Attempt("b", 1, 1)
WAITS = "It waits for a runner of the pool p."


def pool(*free, pods=(ONE, TWO), reserved=0, wait=None, files=None):
    state = PoolState(wait or waiting_for("p"), free, reserved)
    return PoolsView(pods, lambda name, priority: state, files)


def offered(spec=SPEC):
    return run_pass(new_job(spec), pools=pool(ONE))[0]


def running():
    return run_pass(offered(), pools=pool(), stored={MAIN: taken(ONE, MAIN)})[0]


def test_an_attempt_is_offered_to_a_free_runner_with_what_its_pod_lacks():
    spec = SPEC | {"env": [{"name": "A", "value": "$1"}], "sourceFrom": {"configMap": "code"}}
    shared = StoreView(address=ADDRESS, since=START, is_shared=True)
    job, decision = run_pass(new_job(spec), pools=pool(ONE, TWO, files={"app.py": "eA=="}), store=shared)
    ((runner, task),) = Offers.from_json(decision.pods.offers.to_json()).tasks.items()
    assert (runner, job.status.steps[0].pod, decision.pods.create) == (ONE.uid, "one", [])
    assert (task.env, task.source_from, task.work_dir_mode) == ({"A": "$1"}, {"app.py": "eA=="}, "Copied")
    assert not task.is_last


def test_a_look_for_a_file_does_not_take_the_source_from_the_steps_beside_it():
    steps = [{"name": "look", "wait": {"file": "x"}}, {"name": "a", "run": "app", "after": []}]
    _, decision = run_pass(
        new_job({"pool": "p", "steps": steps, "source": {"app.py": ""}}), pools=pool(ONE, TWO)
    )
    tasks = Offers.from_json(decision.pods.offers.to_json()).tasks.values()
    assert {task.attempt.step: task.source for task in tasks} == {"look": {}, "a": {"app.py": ""}}


def test_nothing_is_offered_before_the_source_is_copied_and_a_missing_one_fails_the_start():
    job, decision = run_pass(new_job(SPEC | {"sourceFrom": {"configMap": "code"}}), pools=pool(ONE))
    assert not decision.pods.offers
    refusals = {MAIN: Refusal(404, "no code")}
    assert run_pass(job, pools=pool(ONE), refusals=refusals)[0].status.message == "no code"
    assert run_pass(job, pools=pool(ONE), refusals=refusals, after=600)[0].status.reason == "StartFailed"


def test_a_job_waits_without_limit_for_busy_runners_and_its_first_status_says_so():
    job = new_job(SPEC)
    decision = decide(Observation(job, job.spec, store=StoreView(since=START), pools=pool()), SETTINGS, START)
    job = job.with_status(decision.status)
    assert (job.status.phase, job.status.message, decision.wanted_runners) == ("Pending", WAITS, {"p": 1})
    job, decision = run_pass(job, pools=pool(), after=86400)
    assert (job.status.message, decision.pods.create) == (WAITS, [])
    job, decision = run_pass(job, pools=pool(ONE), after=86401)
    assert (job.status.reason, list(decision.pods.offers.tasks), decision.wanted_runners) == (
        None,
        [ONE.uid],
        {},
    )


@pytest.mark.parametrize("pools", [PoolsView(), pool(wait=waiting_for("p", "It is stalled.", timed=True))])
def test_a_missing_or_stalled_pool_fails_the_start(pools):
    job, decision = run_pass(new_job(SPEC | {"startTimeoutSeconds": 5}), pools=pools)
    assert (decision.wake_at - START).seconds == 5
    status = run_pass(job, pools=pools, after=5)[0].status
    assert (status.reason, WAITS in status.message) == ("StartFailed", True)


def test_a_wait_for_a_runner_is_a_warning_only_once_the_pool_has_trouble():
    job = new_job(SPEC)
    waiting = run_pass(job, pools=pool())[0]
    missing = run_pass(waiting, pools=PoolsView())[0]
    assert [each.reason for each in events_between(job.status, waiting.status)] == ["Started"]
    assert [each.reason for each in events_between(waiting.status, missing.status)] == ["Waiting"]


def test_runners_are_left_for_the_jobs_that_go_first():
    spec = {"pool": "p", "steps": [{"name": "a", "run": "app", "partitions": {"count": 3}}]}
    _, decision = run_pass(new_job(spec), pools=pool(ONE, TWO, reserved=1))
    assert (list(decision.pods.offers.tasks), decision.wanted_runners) == ([ONE.uid], {"p": 2})


def test_a_step_can_leave_its_jobs_pool():
    spec = {"pool": "p", "image": "own", "steps": [{"name": "a", "run": "app", "pool": ""}]}
    _, decision = run_pass(new_job(spec), pools=pool(ONE))
    assert [task.attempt for task in decision.pods.create] == [A]


def test_a_stop_ends_a_wait_at_once_but_an_offer_only_once_it_is_withdrawn():
    waiting = run_pass(new_job(SPEC), pools=pool())[0]
    assert run_pass(asked(waiting, stop="true"), pools=pool(ONE))[0].status.phase == "Stopped"
    job, decision = run_pass(asked(offered(), stop="true"), pools=pool(), after=1000)
    assert (job.status.phase, decision.pods.offers.tasks) == ("Stopping", {})
    withdrawn = StoreView({MAIN: StoredAttempt()}, since=START, withdrawn=[MAIN])
    assert run_pass(job, pools=pool(), store=withdrawn)[0].status.phase == "Stopped"


def test_a_stop_names_its_attempt_and_no_pod_of_the_pool_is_deleted():
    job, decision = run_pass(asked(running(), stop="force"), pools=pool(), stored={MAIN: taken(ONE, MAIN)})
    assert decision.pods.stops == [(ONE, Stop.FORCE.only_for(AttemptKey(job.instance, MAIN)))]
    job, decision = run_pass(job, pools=pool(), stored={MAIN: taken(ONE, MAIN, completed())})
    assert (bool(job.status.result), decision.pods.delete) == (True, [])


def test_an_offer_that_the_volume_holds_up_stands_until_the_start_fails():
    job, held_up = offered(), StoredAttempt(trouble="The joblog volume cannot be used.")
    later, stopping = START + OFFER_LASTS, run_pass(asked(job, stop="true"), pools=pool())[0]
    assert offer_stands(START, held_up, job.status, later)
    assert not offer_stands(START, held_up, stopping.status, later)
    assert not offer_stands(START, StoredAttempt(), job.status, later)
    assert not offer_stands(None, StoredAttempt(), job.status, START)
    assert run_pass(job, pools=pool(), stored={MAIN: held_up}, after=600)[0].status.reason == "StartFailed"


def reported(instance, result, code):
    message = report.encode(report.Report(Record(MAIN, START, START, result), report.instance_mark(instance)))
    return replace(ONE, exit=exited(code, message=message.decode()))


@pytest.mark.parametrize("code", [0, report.NOT_RECORDED, 137])
def test_a_runner_that_ends_after_another_jobs_attempt_of_the_same_numbers_is_replaced(code):
    ended = reported("other-ffffffff", completed(), code)
    job, decision = run_pass(offered(), pools=pool(TWO, pods=[ended, TWO]))
    assert (job.status.steps[0].attempts, list(decision.pods.offers.tasks)) == (1, [TWO.uid])


def test_finished_work_whose_runner_is_lost_is_not_retried():
    job = offered(SPEC | {"retry": {"limit": 1, "backoffSeconds": 0}})
    ended = reported(job.instance, completed(), 137)
    status = run_pass(job, pools=pool(TWO, pods=[ended, TWO]), stored={MAIN: taken(ended, MAIN)})[0].status
    assert (status.reason, status.steps[0].unrecorded) == ("Lost", True)


def with_key(job):
    return job.with_status(job.status.with_changes(ahead="key"))


def test_the_next_step_may_be_offered_before_it_is_written_only_under_a_key():
    job, first_done = offered(STEPS), {A: taken(ONE, A, completed())}
    for start, may_wait in ((job, False), (with_key(job), True)):
        decision = run_pass(start, pools=pool(ONE), stored=first_done)[1]
        assert [task.attempt for task in decision.pods.offers.tasks.values()] == [B]
        assert status_writes.may_wait(start.status, decision) is may_wait


def test_a_result_a_crash_and_a_stop_are_written_at_once():
    job = with_key(offered(STEPS | {"retry": {"limit": 1}}))
    done, crashed = taken(ONE, A, completed()), taken(ONE, A, failed(Reason.EXCEPTION, "boom"))
    for start, stored in (
        (job, {A: done, B: taken(ONE, B, completed())}),
        (job, {A: crashed}),
        (asked(job, stop="true"), {A: done}),
    ):
        assert not status_writes.may_wait(job.status, run_pass(start, pools=pool(ONE), stored=stored)[1])


def test_a_new_leader_goes_on_from_the_stores_copy_unless_a_later_write_has_voided_it():
    job = with_key(offered(STEPS))
    later, decision = run_pass(job, pools=pool(ONE), stored={A: taken(ONE, A, completed())})
    copy = status_writes.copy_for_store(later)
    delayed = status_writes.from_store(job.status, copy, START)
    assert status_writes.with_progress_of(job.status, delayed.status) == later.status
    assert status_writes.from_store(status_writes.with_new_key(job, decision), copy, START) is None


def test_a_job_that_may_be_behind_is_only_sent_its_stop():
    job = asked(with_key(running()), stop="true")
    after, decision = run_pass(job, pools=pool(), store=AWAY, behind=AWAY.absence, after=10**6)
    assert [pod for pod, _ in decision.pods.stops] == [ONE]
    assert (after.status.steps, after.status.ahead) == (job.status.steps, "key")
    assert after.status.message == AWAY.absence.cause
