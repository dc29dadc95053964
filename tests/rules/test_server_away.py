"""What a job shows, and what can end it, while the store server cannot be asked or reached."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase, Reason, completed, failed, stopped
from batchline.protocol.report import NOT_RECORDED, Report, encode
from batchline_operator.api.store_messages import StoredAttempt
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.job.observing import StoreView, attempts_to_inspect
from batchline_operator.control.store_server.network_policy import UNREACHABLE
from tests.support.decisions import AWAY, MAIN, START, asked, begun, exited, new_job, pod_of, run_pass, taken

RETRIED = {"run": "app", "retry": {"limit": 3, "backoffSeconds": 0}}
IDLE = exited(0, message=encode(Report(None)).decode())


def running(spec=RETRIED):
    job = begun(spec)
    pod = pod_of(job, running_since=START, node="n")
    return run_pass(job, pod)[0], pod


def test_nothing_begins_and_the_status_says_why_for_as_long_as_it_takes():
    job, decision = run_pass(new_job(), store=AWAY)
    assert decision.pods.create == []
    assert decision.pods.offers is None
    assert decision.needs_server
    for seconds in (3, 86_400):
        job, decision = run_pass(job, store=AWAY, after=seconds)
        assert (job.status.phase, job.status.message) == (Phase.PENDING, AWAY.absence.cause)
        assert timedelta() < decision.wake_at - START - timedelta(seconds=seconds) <= timedelta(seconds=30)
    job, decision = run_pass(job, after=86_401)
    assert len(decision.pods.create) == 1
    assert run_pass(job, pod_of(job, node="n"), after=86_402)[0].status.phase is Phase.PENDING


def test_a_server_that_cannot_start_fails_the_job_at_its_start_timeout():
    broken = StoreView(absence=Waiting("Its image cannot be pulled.", timed=True))
    early, late = (run_pass(begun(), store=broken, after=seconds)[0].status for seconds in (599, 600))
    assert early.phase == Phase.PENDING
    assert late.reason == Reason.START_FAILED
    assert "cannot be pulled" in late.message


def test_a_running_step_goes_on_and_says_what_it_waits_for_until_the_server_is_back():
    job, pod = running()
    job, decision = run_pass(job, pod, store=AWAY, after=5000)
    assert (job.status.phase, job.status.message, decision.pods.delete) == (
        Phase.RUNNING,
        AWAY.absence.cause,
        [],
    )
    job, _ = run_pass(job, pod, after=5001)
    assert job.status.reason is None
    assert not job.status.steps[0].server_was_away


def test_a_result_is_taken_from_the_store_and_never_from_the_pod():
    job, pod = running()
    pod = replace(pod, exit=exited(0, completed()))
    job, decision = run_pass(job, pod, store=AWAY)
    assert job.status.phase == Phase.RUNNING
    assert decision.pods.delete == []
    assert decision.wake_at is not None
    job, _ = run_pass(job, stored={MAIN: taken(pod, result=completed())})
    assert job.status.phase == Phase.COMPLETED
    assert not job.status.steps[0].unrecorded


def test_a_step_that_gave_up_after_outage_seconds_is_stopped_and_a_restart_resumes():
    job, pod = running()
    gave_up = replace(stopped(Reason.SYSTEM_ERROR, "The server has been away for 900 s."), checkpointed=True)
    job, _ = run_pass(job, replace(pod, exit=exited(NOT_RECORDED, gave_up)), store=AWAY)
    assert job.status.phase == Phase.STOPPED
    assert job.status.reason == Reason.SYSTEM_ERROR
    assert job.status.message == gave_up.message
    (task,) = run_pass(asked(job, restart="1"))[1].pods.create
    assert task.attempt == Attempt("main", 2, 1)
    assert task.since == 1
    assert task.has_checkpoint


@pytest.mark.parametrize("stop", ["true", "force"])
def test_a_stop_reaches_the_step_and_ends_the_job(stop):
    job, pod = running()
    job, decision = run_pass(asked(job, stop=stop), pod, store=AWAY)
    assert (job.status.phase, decision.pods.stops) == (Phase.STOPPING, [(pod, stop)])
    pod = replace(pod, exit=exited(NOT_RECORDED, stopped(Reason.REQUESTED, "A stop was requested.")))
    assert run_pass(job, pod, store=AWAY)[0].status.phase is Phase.STOPPED


def test_a_stop_ends_a_job_that_has_no_runner_or_one_that_took_nothing():
    assert run_pass(asked(begun(), stop="true"), store=AWAY)[0].status.phase is Phase.STOPPED
    pod = pod_of(job := begun(), running_since=START)
    job, _ = run_pass(asked(job, stop="true"), pod, store=AWAY)
    assert job.status.phase is Phase.STOPPING
    assert run_pass(job, replace(pod, exit=IDLE), store=AWAY)[0].status.phase is Phase.STOPPED


def test_only_a_forced_stop_or_the_deadline_ends_the_wait_for_word_of_a_vanished_pod():
    job, _ = running({"run": "app", "deadlineSeconds": 100})
    assert run_pass(asked(job, stop="true"), store=AWAY)[0].status.phase is Phase.STOPPING
    assert run_pass(asked(job, stop="force"), store=AWAY)[0].status.reason is Reason.KILLED
    assert run_pass(job, store=AWAY, after=99)[1].wake_at == START + timedelta(seconds=100)
    assert run_pass(job, store=AWAY, after=100)[0].status.reason is Reason.TIMEOUT


def test_after_a_forced_stop_a_result_that_the_store_has_is_left_for_a_restart_to_find():
    job, pod = running()
    job, _ = run_pass(asked(job, stop="force"), replace(pod, exit=exited(0, completed())), store=AWAY)
    (task,) = run_pass(asked(job, restart="1"))[1].pods.create
    assert (job.status.phase, task.since, task.accounted) == (Phase.STOPPED, 1, [])


def test_the_deadline_does_not_discard_a_step_that_has_or_may_have_finished():
    job, pod = running({"run": "app", "deadlineSeconds": 100})
    for state in (pod, replace(pod, exit=exited(0, completed()))):
        late, decision = run_pass(job, state, store=AWAY, after=9999)
        assert (late.status.phase, decision.pods.delete) == (Phase.RUNNING, [])


def test_how_a_pod_ended_is_remembered_until_the_store_can_be_asked():
    job, pod = running({"run": "app"})
    job, _ = run_pass(job, replace(pod, exit=exited(137, reason="OOMKilled")), store=AWAY)
    job, _ = run_pass(job, store=AWAY)
    assert run_pass(job, stored={MAIN: taken(pod, fenced=True)})[0].status.reason is Reason.OOM_KILLED


@pytest.mark.parametrize("exit", [None, exited(137, reason="ContainerStatusUnknown", message="")])
def test_a_step_whose_pod_went_without_a_word_may_have_finished_and_is_not_retried(exit):
    job, pod = running()
    pods, lost = [replace(pod, exit=exit)] if exit else [], {MAIN: taken(pod, fenced=True)}
    assert (
        len(run_pass(job, *pods, stored=lost)[1].pods.create) == 1
    )  # With the server there, it would have said so.
    job, decision = run_pass(run_pass(job, pod, store=AWAY)[0], *pods, stored=lost)
    assert (job.status.reason, decision.pods.create) == (Reason.LOST, [])
    assert "may have finished" in job.status.message


def test_an_eviction_at_a_checkpoint_resumes_once_the_server_is_back():
    job, pod = running({"run": "app"})
    evicted = replace(failed(Reason.EVICTED, "evicted"), resumable=True, checkpointed=True)
    job, decision = run_pass(job, replace(pod, exit=exited(NOT_RECORDED, evicted)), store=AWAY)
    assert (job.status.result, decision.pods.create) == (None, [])
    assert [task.attempt.number for task in run_pass(job)[1].pods.create] == [2]


def test_a_runner_that_cannot_reach_the_server_fails_to_start_with_the_policies_to_add():
    job = begun(RETRIED)
    pod = pod_of(job, running_since=START, node="n")
    job, decision = run_pass(job, pod, stored={}, after=19)
    assert job.status.message == ""
    assert list(decision.pods.offers.tasks) == [pod.uid]
    assert decision.wake_at
    job, _ = run_pass(job, pod, stored={}, after=20)
    assert (job.status.reason, job.status.message) == (Reason.WAITING, UNREACHABLE)
    job, decision = run_pass(job, pod, stored={}, after=600)
    assert (job.status.reason, decision.pods.delete, decision.pods.offers.tasks) == (
        Reason.START_FAILED,
        [pod],
        {},
    )
    assert job.status.message.endswith(UNREACHABLE)


def test_a_runner_is_not_blamed_for_the_time_that_the_server_was_away():
    pod = pod_of(job := begun(), running_since=START, node="n")
    back = StoreView({MAIN: StoredAttempt()}, since=START + timedelta(seconds=5000))
    status = run_pass(job, pod, store=back, after=5001)[0].status
    assert (status.phase, status.message) == (Phase.PENDING, "")


def test_an_attempt_is_not_given_up_before_it_has_been_fenced():
    job, pod = running()
    unfenced = {MAIN: taken(pod)}
    assert attempts_to_inspect(job, [pod], StoreView(unfenced), START) == {}
    assert attempts_to_inspect(job, [], StoreView(unfenced), START) == {MAIN: 1}
    job, decision = run_pass(job, stored=unfenced)
    assert job.status.steps[0].attempts == 1
    assert decision.pods.create == []
    assert decision.wake_at


def test_no_pod_is_made_while_the_server_shuts_down():
    job, decision = run_pass(begun(), store=StoreView({MAIN: StoredAttempt()}, since=None))
    assert (decision.pods.create, len(run_pass(job)[1].pods.create)) == ([], 1)


@pytest.mark.parametrize("has_pod", [False, True])
def test_a_job_says_that_it_waits_for_a_server_that_shuts_down_and_is_not_timed(has_pod):
    job, draining = begun(), StoreView({MAIN: StoredAttempt()}, since=None)
    pods = [pod_of(job, running_since=START)] * has_pod
    job = run_pass(job, *pods, store=draining, after=3000)[0]
    assert job.status.reason == Reason.WAITING
    assert job.status.message.endswith("being replaced.")
    assert len(run_pass(job, stored={}, after=3001)[1].pods.create) == 1


def test_a_volume_that_keeps_an_attempt_from_beginning_is_named_and_not_the_network():
    pod, troubled = (
        pod_of(job := begun(), running_since=START),
        {MAIN: StoredAttempt(trouble="Input/output error.")},
    )
    job, decision = run_pass(job, pod, stored=troubled, after=599)
    assert (job.status.message, list(decision.pods.offers.tasks)) == ("Input/output error.", [pod.uid])
    assert len(run_pass(job, stored=troubled, after=599)[1].pods.create) == 1
    status = run_pass(job, pod, stored=troubled, after=600)[0].status
    assert status.reason == Reason.START_FAILED
    assert status.message.endswith("Input/output error.")
