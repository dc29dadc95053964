"""Only the news that an attempt has begun may wait for a later write of the status."""

from batchline.flow.attempts import Attempt
from batchline.flow.results import completed
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control.job.status_writes import may_wait
from tests.support.decisions import AWAY, MAIN, START, asked, begun, pod_of, run_pass, taken

JOB = begun()
POD = pod_of(JOB, running_since=START, node="n")


def test_a_start_may_wait():
    assert may_wait(JOB.status, run_pass(JOB, POD)[1])


def test_an_unchanged_status_has_nothing_to_wait_for():
    running = run_pass(JOB, POD)[0]
    assert not may_wait(running.status, run_pass(running, POD)[1])


def test_a_result_may_not_wait():
    assert not may_wait(JOB.status, run_pass(JOB, POD, stored={MAIN: taken(POD, result=completed())})[1])


def test_the_next_step_may_not_wait_since_it_is_offered_only_once_it_is_in_the_status():
    job, first = begun({"steps": [{"name": name, "run": "app"} for name in "ab"]}), Attempt("a", 1, 1)
    pod = pod_of(job, first, running_since=START)
    assert not may_wait(job.status, run_pass(job, pod, stored={first: taken(pod, result=completed())})[1])


def test_a_stop_may_not_wait():
    assert not may_wait(JOB.status, run_pass(asked(JOB, stop="true"), POD)[1])


def test_the_servers_absence_may_not_wait():
    assert not may_wait(JOB.status, run_pass(JOB, POD, store=AWAY)[1])


def test_a_delayed_start_still_counts_once_the_store_no_longer_shows_it():
    started = run_pass(JOB, POD)[0]
    job, decision = run_pass(started, stored={MAIN: StoredAttempt()})
    assert (job.status.phase, job.status.reason, decision.pods.create) == ("Failed", "Lost", [])
    assert not may_wait(JOB.status, decision)
