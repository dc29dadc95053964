"""`poll`, and the wait for a file, on plain values."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.attempts import Attempt
from batchline.flow.results import Phase, Reason, Result, completed, failed
from batchline_operator.control.job.pod_removal import Retention
from batchline_operator.control.job.steps import with_pods
from tests.support.decisions import AWAY, START, asked, begun, exited, pod_of, run_pass
from tests.support.scripted_run import CRASH, ScriptedRun, job, step, when

TIMED_OUT = ("Failed", "WaitTimeout", 1, "TIMEOUT")
NOT_YET = completed("NOT_YET")
EVICTED = failed(Reason.EVICTED, "The node was drained.")


def polled(*transitions, name="p", retry=None, **poll):
    return step(name, *transitions, poll={"when": "NOT_YET", **poll}, **({"retry": retry} if retry else {}))


def for_file(pattern="/in/*.csv", **wait):
    return {"name": "w", "wait": {"file": pattern, **wait}}


def giving(result=NOT_YET, **outputs):
    return replace(result, outputs=outputs)


def elapsed(run):
    return (run.now - START).total_seconds()


@pytest.mark.parametrize("not_yet", ["NOT_YET", 75, 0, "FAILED"])
def test_a_step_runs_again_until_it_ends_in_another_way(not_yet):
    answer = Result(Phase.FAILED, 1, "FAILED", Reason.END_CODE) if not_yet == "FAILED" else not_yet
    run = ScriptedRun(job(polled(when=not_yet, everySeconds=300), "a"), p=[answer, answer, "READY"]).end("p")
    assert (run.status.phase, run.status.reason, run.running) == (Phase.RUNNING, Reason.AWAITING, [])
    assert run.status.message == (
        f"Step p: It waits for an exit status other than {not_yet}. It looks again at 2027-01-01T00:04:00Z."
    )
    assert (run.run_to_end().ran, elapsed(run), run.status.phase) == ("p p p a", 600, Phase.COMPLETED)
    assert (run.node("p").polls, run.node("p").exit_status) == (2, "READY")


def test_a_crash_is_no_answer_and_polls_use_up_no_retry():
    assert ScriptedRun(job(polled(when="FAILED")), p=CRASH).run_to_end().ran == "p"
    script = [1, 1, CRASH, 1, 8, 1, CRASH]
    run = ScriptedRun(job(polled(when=1, retry={"limit": 2})), p=script).run_to_end()
    assert (run.node("p").attempts, run.status.reason) == (7, Reason.EXCEPTION)


def test_only_the_last_attempts_outputs_count():
    run = ScriptedRun(job(polled(), "a"), p=[giving(early="1"), giving(completed(), late="2")]).end("p")
    assert run.node("p").outputs == {}
    assert run.run_to_end().node("p").outputs == {"late": "2"}


def test_the_last_attempt_is_at_the_timeout_and_its_answer_counts():
    spec = job(polled(everySeconds=300, timeoutSeconds=400, retry={"limit": 3}))
    run = ScriptedRun(spec, p=NOT_YET).run_to_end()
    assert (run.outcome, elapsed(run)) == (TIMED_OUT, 400)
    assert [task.polling.is_last for _, task in run.tasks] == [False, False, True]
    assert run.status.message.endswith("It was waiting for an exit status other than NOT_YET.")
    assert (run.restart().run_to_end().ran, elapsed(run), run.node("p").polls) == ("p p p", 800, 3)
    assert ScriptedRun(spec, p=[NOT_YET, NOT_YET, 0]).run_to_end().status.phase is Phase.COMPLETED


def test_an_answer_from_before_the_timeout_does_not_end_the_poll_however_late_it_is_read():
    run = ScriptedRun(job(polled(timeoutSeconds=100)), p=[NOT_YET, NOT_YET, 0])
    run.end("p").wait().wait(5000).run_to_end()
    assert (run.status.phase, elapsed(run)) == (Phase.COMPLETED, 5060)


def test_no_transition_sees_not_yet():
    spec = job(
        polled(when("TIMEOUT", "late"), when("*", "a"), timeoutSeconds=60), step("a", next="end"), "late"
    )
    assert ScriptedRun(spec, p=NOT_YET).run_to_end().ran == "p p late"


@pytest.mark.parametrize("between_attempts", [True, False])
def test_after_a_stop_not_yet_is_no_success_and_a_restart_polls_again(between_attempts):
    run = ScriptedRun(job(polled(), "a"), p=NOT_YET)
    run.end("p").annotate(stop="true") if between_attempts else run.annotate(stop="true").end("p")
    assert (run.outcome, run.node("p").phase) == (("Stopped", "Requested", None, "STOPPED"), Phase.STOPPED)
    assert run.restart().ran == "p"


def test_the_deadline_ends_a_poll():
    spec = job(polled(when("TIMEOUT", "a"), when("FAILED", "a")), "a", deadlineSeconds=90)
    run = ScriptedRun(spec, p=NOT_YET).run_to_end()
    assert (run.status.reason, run.ran, elapsed(run)) == (Reason.TIMEOUT, "p p", 90)


def test_a_poll_in_finally_cannot_outlast_a_stop_or_the_deadline():
    last = {"name": "z", "run": "app", "poll": {"when": "NOT_YET", "everySeconds": 50}}
    run = ScriptedRun(job("a", last=[last]), z=NOT_YET).annotate(stop="true").run_to_end()
    assert (run.status.phase, run.ran) == (Phase.STOPPED, "a z")
    run = ScriptedRun(job("a", last=[last], deadlineSeconds=100), z=NOT_YET)
    for _ in range(20):
        if not run.status.result:
            run.end(run.running[0]) if run.running else run.wait()
    assert (run.status.reason, elapsed(run)) == (Reason.TIMEOUT, 100 + 120)


def test_evictions_count_in_a_row_only_between_two_answers():
    not_begun = replace(EVICTED, resumable=True, stalled=True)
    run = ScriptedRun(job(polled()), p=[*[not_begun, NOT_YET] * 12, 0]).run_to_end()
    assert (run.status.phase, run.node("p").resumes) == (Phase.COMPLETED, 12)
    assert ScriptedRun(job(polled()), p=[NOT_YET, EVICTED]).run_to_end().status.reason is Reason.EVICTED


def test_the_status_does_not_grow_with_the_polls():
    run, sizes = ScriptedRun(job(polled()), p=NOT_YET), set()
    for _ in range(120):
        sizes.add(len(json.dumps(run.end("p").status.to_json())))
        run.wait()
    assert max(sizes) - min(sizes) <= 6


def ended_pod(run, attempt, result):
    return pod_of(run, attempt, exit=exited(0, result, attempt=attempt))


def test_between_attempts_there_is_no_pod_and_no_write_and_only_the_last_pod_is_kept():
    run = begun(job(polled()))
    first = ended_pod(run, Attempt("p", 1, 1), NOT_YET)
    run, decision = run_pass(run, first)
    assert (decision.pods.delete, decision.needs_server) == ([first], False)
    for store in (None, AWAY):
        later, decision = run_pass(run, after=59, store=store)
        assert (later.status, decision.pods.create) == (run.status, [])
        assert decision.wake_at == START + timedelta(seconds=60)
    run, decision = run_pass(run, after=60)
    assert [task.attempt.number for task in decision.pods.create] == [2]
    run, decision = run_pass(run, first, ended_pod(run, Attempt("p", 1, 2), completed()), after=61)
    assert (run.status.phase, decision.pods.delete) == (Phase.COMPLETED, [first])


def test_a_polls_pod_is_kept_if_another_step_has_failed_in_it():
    run = ScriptedRun(job(polled(), step("a", after=[])), p=NOT_YET, a=CRASH).end("p").end("a")
    root = run.state.root
    pod = ended_pod(root, Attempt("p", 1, 1), CRASH)
    reused = with_pods(root.status, {Attempt("a", 1, 1): pod.name})
    assert [Retention(each, root.spec).keeps(pod, None, START) for each in (root.status, reused)] == [
        False,
        True,
    ]


def test_a_file_has_arrived_when_the_look_after_stable_seconds_says_so():
    spec = job(for_file(stableSeconds=30, everySeconds=600), step("a", args=["$(steps.w.path)"]))
    arrived = giving(completed(), path="/in/a.csv")
    run = ScriptedRun(
        spec, w=[giving(note="There is none."), giving(version="1"), giving(version="2"), arrived]
    )
    assert "It waits for a file that matches /in/*.csv. There is none." in run.end("w").status.message
    assert (elapsed(run.run_to_end()), run.node("w").seen_file) == (600 + 31 + 31, None)
    assert [task.args[-1] for _, task in run.tasks] == ["", "", "1", "2", "/in/a.csv"]


def test_a_file_that_has_gone_must_be_stable_anew():
    run = ScriptedRun(job(for_file()), w=[giving(version="1"), NOT_YET]).end("w").wait().end("w").wait()
    assert run.task("w").args == ["/in/*.csv", "60", ""]


@pytest.mark.parametrize(
    ("looks", "phase", "seconds"),
    [
        ([NOT_YET], Phase.FAILED, 30),
        ([NOT_YET, giving(version="1"), completed()], Phase.COMPLETED, 30 + 61),
        ([giving(version="1"), completed()], Phase.COMPLETED, 61),
        ([NOT_YET, giving(version="1"), giving(version="2")], Phase.FAILED, 30 + 61),
        ([giving(version=str(number)) for number in range(9)], Phase.FAILED, 61 + 61),
    ],
)
def test_a_file_that_came_in_time_gets_its_stable_seconds_but_cannot_grow_for_ever(looks, phase, seconds):
    run = ScriptedRun(job(for_file(timeoutSeconds=30)), w=looks).run_to_end()
    assert (run.status.phase, elapsed(run), run.node("w").outputs) == (phase, seconds, {})


@pytest.mark.parametrize("interruption", [EVICTED, failed(Reason.LOST, "The pod vanished.")])
def test_an_interrupted_look_is_made_again_and_is_never_taken_for_a_timeout(interruption):
    spec = job(for_file(timeoutSeconds=60) | {"transitions": [when("TIMEOUT", "end")]}, "a")
    assert ScriptedRun(spec, w=[NOT_YET, interruption, completed()]).run_to_end().ran == "w w w a"
    run = ScriptedRun(spec, w=[NOT_YET, interruption]).run_to_end()
    assert (run.status.phase, run.status.reason, run.node("w").attempts) == (
        Phase.FAILED,
        interruption.reason,
        11,
    )


def test_a_look_whose_result_was_lost_does_not_hold_up_a_restart():
    run, attempt = begun(job(for_file())), Attempt("w", 1, 1)
    pod = pod_of(run, attempt, exit=exited(11, NOT_YET, attempt=attempt))
    run = run_pass(asked(run, stop="force"), pod, store=AWAY)[0]
    assert run.status.phase is Phase.STOPPED
    assert run_pass(asked(run, restart="1"))[0].status.execution == 2


@pytest.mark.parametrize(
    ("value", "pattern", "fetched"),
    [
        ("in", "in/*.csv", ["in/*.csv"]),
        ("./in/", "./in//*.csv", ["in/*.csv"]),
        ("a*[b]?", "a[*][[]b][?]/*.csv", ["a[*][[]b][?]/*.csv"]),
        ("$(params.folder)", "$(params.folder)/*.csv", ["$(params.folder)/*.csv"]),
        ("/inbox", "/inbox/*.csv", []),
        ("..", "../*.csv", []),
        ("/batchline/volume/work/job-01234567", "/batchline/volume/work/job-01234567/*.csv", ["*.csv"]),
    ],
)
def test_a_value_stays_text_and_a_look_fetches_only_what_could_match(value, pattern, fetched):
    spec = job(for_file("$(params.folder)/*.csv"), parameters={"folder": value}, source={"app.py": ""})
    task = ScriptedRun(spec | {"workFiles": ["other"]}).task("w")
    assert (task.args[0], task.work_files, task.source) == (pattern, fetched, {})


def test_an_output_in_a_pattern_stays_text():
    run = ScriptedRun(job("a", for_file("/in/$(steps.a.name)"))).end("a", giving(completed(), name="*"))
    assert run.task("w").args[0] == "/in/[*]"
