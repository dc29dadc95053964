"""Work that may have been done, and of which the store has no result, is not repeated unasked."""

import json
from dataclasses import replace

import pytest

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase, Reason, completed, ended_with, failed
from batchline.protocol.report import NOT_RECORDED
from batchline_operator.control.job.attempt_states import Ended
from batchline_operator.control.work_done import has_progress
from tests.support.decisions import AWAY, MAIN, START, asked, begun, exited, pod_of, run_pass, taken
from tests.support.scripted_run import ScriptedRun, as_chain, job, step, when

RETRY = {"limit": 3, "backoffSeconds": 0}
A = Attempt("a", 1, 1)


def unrecorded(run, attempt=A, result=None, code=NOT_RECORDED, **requests):
    """The attempt ends while the server is away, and its pod has gone when that is back."""
    pod = pod_of(run, attempt, running_since=START)
    run = asked(run_pass(run, pod)[0], **requests)
    pod = replace(pod, exit=exited(code, result or completed(), attempt=attempt), is_gone=True)
    run, _ = run_pass(run, pod, store=AWAY)
    return run_pass(run, stored={attempt: taken(pod)})


def restart(run, **options):
    """The refusal, and the attempts that begin."""
    options = json.dumps({key.rstrip("_"): value for key, value in options.items()})
    run, _ = run_pass(asked(run, restart="1", restart_with=options))
    refusal = " ".join(each.message for each in run.status.requests.refused)
    _, decision = run_pass(asked(run, restart="1"))  # The operator has removed restart-with.
    return refusal, [task.attempt.step for task in decision.pods.create]


@pytest.mark.parametrize("code", [NOT_RECORDED, 137])
@pytest.mark.parametrize("result", [completed("DONE"), ended_with(8, [0])], ids=["well", "badly"])
def test_a_step_that_had_finished_is_lost_and_runs_again_only_by_from(result, code):
    run, decision = unrecorded(begun(job(step("a", retry=RETRY), "b")), result=result, code=code)
    assert (run.status.phase, run.status.reason, decision.pods.create) == (Phase.FAILED, Reason.LOST, [])
    assert f"had finished ({result.phase.value}, end code {result.end_code}" in run.status.message
    refusal, started = restart(run)
    assert "step a had finished" in refusal
    assert started == []
    assert (restart(run, skip=["a"]), restart(run, from_="a")) == (("", ["b"]), ("", ["a"]))
    assert restart(run, skip=["b"])[1] == []
    assert restart(run, from_="b")[1] == []
    assert has_progress(run.status.steps[0])


def test_a_partition_that_had_finished_is_lost_too():
    run = begun(job(step("a", retry=RETRY, partitions={"count": 1}), "b"))
    run, decision = unrecorded(run, Attempt("a", 1, 1, 0))
    assert (run.status.reason, decision.pods.create) == (Reason.LOST, [])
    assert "a partition of step a had finished" in restart(run)[0]
    assert (restart(run, skip=["a"]), restart(run, from_="a")) == (("", ["b"]), ("", ["a"]))


def test_a_finally_step_that_had_finished_is_lost_unless_from_gives_it_new_work_to_follow():
    run = begun(job("a", last=["z"]))
    run, _ = run_pass(run, pod_of(run, A, exit=exited(0, completed(), attempt=A)))
    run, _ = unrecorded(run, Attempt("z", 1, 1))
    assert (run.status.phase, run.status.reason) == (Phase.FAILED, Reason.LOST)
    assert "step z had finished" in restart(run)[0]
    assert [restart(run, **given) for given in ({"skip": ["z"]}, {"from_": "z"}, {"from_": "a"})] == [
        ("", []),
        ("", ["z"]),
        ("", ["a"]),
    ]


@pytest.mark.parametrize(
    "spec",
    [
        job(step("a", when("FAILED", "b"), next="end"), "b"),
        job(step("a", when("FAILED", finish="Completed"), next="b"), "b"),
        job(step("s", when("FAILED", "b"), split=["f"], next="end"), "b", f=["a"]),
    ],
    ids=["next", "finish", "its split's"],
)
def test_no_transition_goes_around_an_unrecorded_step(spec):
    run, decision = unrecorded(begun(spec))
    assert (run.status.phase, run.status.reason, decision.pods.create) == (Phase.FAILED, Reason.LOST, [])
    assert "step a had finished" in restart(run)[0]


@pytest.mark.parametrize("stop", ["true", "force"])
def test_a_stop_does_not_hide_an_unrecorded_step(stop):
    run, _ = unrecorded(begun(job("a", "b")), stop=stop)
    assert run.status.phase == Phase.STOPPED
    assert "had finished" in run.status.message
    assert "step a had finished" in restart(run)[0]


def lost_in_a_chain(spec, after=()):
    scripted = ScriptedRun(as_chain(spec))
    for name in after:
        scripted.end(name)
    task = scripted.running.pop()
    lost = Ended(failed(Reason.LOST, "It had finished."), START, START, may_retry=False, unrecorded=True)
    scripted.attempt_states[task.job][task.attempt] = lost
    return scripted.reconcile()


@pytest.mark.parametrize(
    ("options", "ran"), [({"skip": ["a"]}, "b"), ({"skip": ["a.main"]}, "b"), ({"from_": "a"}, "a b")]
)
def test_a_chain_does_not_restart_such_a_job_unasked(options, ran):
    scripted = lost_in_a_chain(job("a", "b")).restart()
    assert scripted.status.execution == 1
    assert "had finished" in scripted.refusal
    assert (scripted.restart(**options).run_to_end().ran, scripted.outcome[0]) == (ran, "Completed")


def test_no_transition_of_a_chain_goes_around_such_a_job():
    scripted = lost_in_a_chain(job(step("a", when("FAILED", "b"), when("*", "b")), "b"))
    assert (scripted.outcome[0], scripted.ran) == ("Failed", "a")
    assert scripted.restart(from_="a").run_to_end().outcome[0] == "Completed"


@pytest.mark.parametrize(
    ("options", "ran"), [({"skip": ["z"]}, ""), ({"from_": "z"}, "z"), ({"from_": "a"}, "a z")]
)
def test_a_chain_does_not_start_such_a_finally_job_afresh_unasked(options, ran):
    scripted = lost_in_a_chain(job("a", last=["z"]), after=["a"]).restart()
    assert scripted.status.execution == 1
    assert "had finished" in scripted.refusal
    assert (scripted.restart(**options).run_to_end().ran, scripted.outcome[0]) == (ran, "Completed")


@pytest.mark.parametrize(
    ("facts", "retried"),
    [({}, True), ({"changed_files": True, "checkpointed": True}, True), ({"changed_files": True}, False)],
)
def test_a_step_that_lost_changed_files_is_retried_only_from_a_checkpoint(facts, retried):
    run = begun({"run": "app", "retry": {"limit": 1, "backoffSeconds": 5}})
    pod = pod_of(run, exit=exited(137, reason="OOMKilled"))
    run, _ = run_pass(run, pod, stored={MAIN: taken(pod, **facts)})
    (main,) = run.status.steps
    assert (main.retry_time is not None) == retried
    assert main.checkpointed == ("checkpointed" in facts)
    assert main.reason == Reason.OOM_KILLED
    assert ("had not published are lost" in main.message) == bool(facts)


def test_on_a_replaced_claim_an_attempt_that_had_begun_is_not_offered_or_started_again():
    pod = pod_of(run := begun(), running_since=START)
    run, decision = run_pass(run_pass(run, pod)[0], pod, stored={})
    assert run.status.phase == Phase.RUNNING
    assert decision.pods.offers.tasks == {}
    assert decision.pods.create == []
    run, decision = run_pass(run, stored={})
    assert (run.status.reason, decision.pods.create) == (Reason.LOST, [])


@pytest.mark.parametrize("gone", [False, True])
@pytest.mark.parametrize("code", [0, NOT_RECORDED])
def test_on_a_replaced_claim_only_the_pod_may_know_that_a_step_had_finished(code, gone):
    run = begun({"run": "app", "retry": RETRY})
    pod = pod_of(run, exit=exited(code, completed()), is_gone=gone)
    remembered = run_pass(run, pod, store=AWAY)[0]
    for lost, decision in (run_pass(run, pod, stored={}), run_pass(remembered, stored={})):
        assert lost.status.reason == Reason.LOST
        assert lost.status.steps[0].unrecorded
        assert decision.pods.create == []
