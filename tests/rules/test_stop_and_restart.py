"""The rules of docs/stop-and-restart.md."""

import json
from dataclasses import replace

import pytest

from batchline.flow.results import Phase, Reason, completed, failed, stopped
from batchline.protocol.stop import Stop
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, as_chain, code, job, step, when

both = pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])
HALTED = ("Stopped", "Requested", None, "STOPPED")


@both
def test_a_stop_reaches_the_step_and_a_restart_goes_on_from_it(shape):
    scripted = ScriptedRun(shape(job("a", "b", "c", last=["z"]))).end("a").annotate(stop="true")
    assert (scripted.status.phase, scripted.stop_for(scripted.task("b"))) == (Phase.STOPPING, Stop.GRACEFUL)
    scripted.end("b", STOPPED)
    assert scripted.stop_for(scripted.task("z")) is None
    assert (scripted.run_to_end().ran, scripted.outcome) == ("a b z", HALTED)
    assert (scripted.annotate(stop=None).outcome, scripted.running) == (HALTED, [])

    scripted.annotate(stop="true").restart().run_to_end()
    assert (scripted.ran, scripted.outcome[0], scripted.status.execution) == ("b c z", "Completed", 2)
    assert "batchline.dev/stop" not in scripted.state.root.annotations
    assert [(past.execution, past.phase) for past in scripted.status.history] == [(1, Phase.STOPPED)]


@both
def test_a_stop_that_races_completion_ends_stopped_and_repeats_nothing(shape):
    scripted = (
        ScriptedRun(shape(job(step("a", code(4, "end"), next="end")))).annotate(stop="true").end("a", 4)
    )
    assert scripted.outcome == HALTED
    assert (scripted.restart().run_to_end().ran, scripted.outcome) == ("", ("Completed", None, 4, "4"))


@both
def test_a_forced_stop_skips_finally(shape):
    scripted = (
        ScriptedRun(shape(job("a", last=["z"])))
        .annotate(stop="true")
        .annotate(stop="force")
        .annotate(stop="true")
    )
    assert scripted.stop_for(scripted.task("a")) is Stop.FORCE
    scripted.end("a", stopped(Reason.KILLED, "killed"))
    assert (scripted.ran, scripted.outcome) == ("a", ("Stopped", "Killed", None, "STOPPED"))


@both
def test_a_stop_during_finally_covers_up_no_failure(shape):
    scripted = ScriptedRun(shape(job("a", last=["z"])), a=CRASH).end("a").annotate(stop="true").run_to_end()
    assert scripted.outcome[:2] == ("Failed", "Exception")


@both
def test_a_stop_ends_a_backoff_at_once(shape):
    scripted = ScriptedRun(shape(job(step("a", retry={"limit": 1})))).end("a", CRASH).annotate(stop="true")
    assert scripted.outcome == HALTED
    assert scripted.restart().run_to_end().ran == "a"


@both
def test_a_stop_waits_for_every_flow_of_a_split(shape):
    scripted = (
        ScriptedRun(shape(job(step("s", split=["f", "g"]), "z", f=["a", "b"], g=["c"])))
        .annotate(stop="true")
        .end("a")
    )
    assert scripted.status.phase is Phase.STOPPING
    assert scripted.end("c", STOPPED).outcome == HALTED
    assert sorted(scripted.restart().run_to_end().ran.split()) == ["b", "c", "z"]


@both
def test_a_restart_asked_while_stopping_waits_for_stopped(shape):
    scripted = ScriptedRun(shape(job("a"))).annotate(stop="true").restart()
    assert scripted.status.execution == 1
    assert (scripted.end("a", STOPPED).status.execution, scripted.ran) == (2, "a")


@both
def test_a_forced_stop_cancels_a_restart_that_waits_for_stopped(shape):
    scripted = ScriptedRun(shape(job("a"))).annotate(stop="true").restart().annotate(stop="force")
    scripted.end("a", stopped(Reason.KILLED, "killed"))
    assert (scripted.status.phase, scripted.status.execution, scripted.running) == (Phase.STOPPED, 1, [])
    assert "the later request wins" in scripted.refusal
    assert scripted.restart().run_to_end().outcome[0] == "Completed"


@both
def test_a_restart_after_a_forced_stop_wins_in_its_turn(shape):
    scripted = ScriptedRun(shape(job("a"))).annotate(stop="true").annotate(stop="force").restart()
    assert scripted.end("a", stopped(Reason.KILLED, "killed")).status.execution == 2


@both
@pytest.mark.parametrize("stopped_first", [True, False])
def test_a_stop_and_a_restart_that_are_seen_together_on_an_ended_run_start_nothing(shape, stopped_first):
    scripted = ScriptedRun(shape(job("a")))
    scripted.annotate(stop="true").end("a", STOPPED) if stopped_first else scripted.end("a", CRASH)
    assert scripted.annotate(restart="x", stop="force").status.execution == 1
    assert scripted.annotate(restart="y").status.execution == 2


@both
def test_a_token_acts_once_even_if_it_comes_back(shape):
    scripted = ScriptedRun(shape(job("a")), a=CRASH).run_to_end()
    for token in ("x", "x", "y", None, "x"):
        scripted.annotate(restart=token).run_to_end()
    assert scripted.status.execution == 3


@both
@pytest.mark.parametrize(
    "request_", [{"restart": "x"}, {"abandon": "true"}, {"stop": "yes"}, {"stpo": "true"}]
)
def test_a_refused_request_gets_one_warning_and_never_fires_later(shape, request_):
    scripted = ScriptedRun(shape(job("a")), a=CRASH).annotate(**request_).run_to_end().wait(60)
    assert (scripted.status.phase, scripted.status.execution) == (Phase.FAILED, 1)
    assert [event.warning for event in scripted.events if event.reason == "Refused"] == [True]


def test_a_misspelt_request_gets_its_near_miss():
    assert "did you mean batchline.dev/stop?" in ScriptedRun(job("a")).annotate(stpo="true").refusal


def test_a_restart_token_on_a_new_job_is_ignored():
    scripted = ScriptedRun(job("a"), a=CRASH)
    scripted.state.put(
        replace(
            scripted.state.root, status=type(scripted.status)(), annotations={"batchline.dev/restart": "x"}
        )
    )
    assert (scripted.reconcile().run_to_end().status.execution, scripted.refusal) == (1, "")


@both
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"skip": ["bb"]}, "did you mean b?"),
        ({"from_": "nowhere"}, "has no"),
        ({"parameters": {"x": "1"}}, "no parameter x"),
        ({"parameters": {"x": 1}}, "must be a string"),
        ({"skipp": ["a"]}, "did you mean skip?"),
        ({"skip": ["a"]}, "`when: SKIPPED`"),
    ],
)
def test_a_bad_restart_with_is_refused_and_removed(shape, options, cause):
    scripted = (
        ScriptedRun(shape(job(step("a", when("OK", "b")), "b")), a=CRASH).run_to_end().restart(**options)
    )
    assert cause in scripted.refusal
    assert scripted.status.execution == 1
    assert "batchline.dev/restart-with" not in scripted.state.root.annotations


@both
def test_what_cannot_be_restarted(shape):
    assert "it is Completed" in ScriptedRun(shape(job("a"))).run_to_end().restart().refusal
    abandoned = (
        ScriptedRun(shape(job("a")), a=CRASH)
        .run_to_end()
        .annotate(abandon="true")
        .annotate(abandon=None)
        .restart()
    )
    assert (abandoned.status.phase, abandoned.ran) == (Phase.ABANDONED, "a")
    assert "Abandoned" in abandoned.refusal


def test_restartable_false():
    assert "restartable" in ScriptedRun(job("a", restartable=False), a=CRASH).run_to_end().restart().refusal


@both
def test_stored_results_steer_as_before(shape):
    spec = job(step("a", when("*", "b"), code(4, "c")), step("b", next="end"), "c")
    assert ScriptedRun(shape(spec), a=4, c=[CRASH, 0]).run_to_end().restart().run_to_end().ran == "c"


@both
def test_a_failure_that_was_gone_around_stands(shape):
    spec = job(step("a", when("FAILED", "b"), next="c"), "b", "c")
    assert ScriptedRun(shape(spec), a=CRASH, c=[CRASH, 0]).run_to_end().restart().run_to_end().ran == "c"


@both
def test_unless_that_route_ended_in_finish_failed(shape):
    spec = job(step("a", when("FAILED", "undo"), next="c"), step("undo", when("*", finish="Failed")), "c")
    scripted = ScriptedRun(shape(spec), a=[CRASH, 0]).run_to_end()
    assert (scripted.ran, scripted.restart().run_to_end().ran, scripted.outcome[0]) == (
        "a undo",
        "a c",
        "Completed",
    )


@both
def test_a_failure_under_a_stop_was_not_gone_around(shape):
    scripted = (
        ScriptedRun(shape(job(step("a", when("FAILED", "b"), next="end"), "b")))
        .annotate(stop="true")
        .end("a", CRASH)
    )
    assert scripted.restart().run_to_end().ran == "a"


@both
@pytest.mark.parametrize(("fields", "ran"), [({}, "b c"), ({"restartAt": "c"}, "c")])
def test_a_fired_stop_becomes_a_next(shape, fields, ran):
    scripted = ScriptedRun(
        shape(job(step("a", code(4, finish="Stopped", **fields)), "b", "c")), a=4
    ).run_to_end()
    assert (scripted.restart().run_to_end().ran, scripted.outcome[0]) == (ran, "Completed")


@both
def test_a_stop_transition_that_a_request_overtook_has_yet_to_fire(shape):
    scripted = (
        ScriptedRun(shape(job(step("a", when("*", finish="Stopped")), "b")))
        .annotate(stop="true")
        .run_to_end()
        .restart()
    )
    assert (scripted.ran, scripted.outcome[:2]) == ("", ("Stopped", "Transition"))


@both
def test_a_failure_that_only_paused_the_run_is_run_again(shape):
    scripted = ScriptedRun(
        shape(job(step("a", when("FAILED", finish="Stopped")), "b")), a=[CRASH, CRASH, 0]
    ).run_to_end()
    assert (scripted.restart().run_to_end().ran, scripted.outcome[0]) == ("a", "Stopped")
    assert scripted.restart().run_to_end().ran == "a b"


@both
def test_skip(shape):
    scripted = (
        ScriptedRun(shape(job("a", "b", "c")), a=CRASH).run_to_end().restart(skip=["a", "c"]).run_to_end()
    )
    assert (scripted.ran, scripted.outcome[0], scripted.node("a").exit_status) == (
        "b",
        "Completed",
        "SKIPPED",
    )


@both
def test_from_clears_results_and_checkpoints_from_there_on(shape):
    spec = job("a", step("s", split=["f", "g"]), "z", f=["b", "c", "d"], g=["e"])
    scripted = (
        ScriptedRun(shape(spec), z=[replace(CRASH, checkpointed=True), 0])
        .run_to_end()
        .restart(from_="c")
        .run_to_end()
    )
    assert scripted.ran == "c d z"
    assert [(scripted.task(name).since, scripted.task(name).has_checkpoint) for name in "cz"] == [
        (2, False)
    ] * 2


def test_rerun_if_completed_starts_over_while_a_failed_step_resumes():
    spec = job(step("a", rerunIfCompleted=True), "b", "c")
    scripted = ScriptedRun(spec, c=[replace(CRASH, checkpointed=True), 0]).run_to_end().restart().run_to_end()
    assert scripted.ran == "a c"
    assert scripted.task("a").since == 2
    assert scripted.task("c").since == 1
    assert scripted.task("c").has_checkpoint


def test_start_limit_cannot_be_routed_around_or_reset():
    spec = job(
        step("a", when("FAILED", "b"), startLimit=2, next="end"), step("b", when("*", finish="Failed"))
    )
    scripted = ScriptedRun(spec, a=CRASH).run_to_end().restart().run_to_end().restart(from_="a").run_to_end()
    assert (scripted.ran, scripted.status.reason) == ("", Reason.START_LIMIT)
    assert scripted.restart().run_to_end().status.reason is Reason.START_LIMIT


def test_an_override_lasts_until_the_spec_changes_that_parameter():
    scripted = ScriptedRun(
        job("a", parameters={"p": "spec"}), a=replace(CRASH, checkpointed=True)
    ).run_to_end()
    seen = [scripted.restart(parameters={"p": "override"}).run_to_end().task("a").parameters["p"]]
    seen.append(scripted.restart().run_to_end().task("a").parameters["p"])
    seen.append(
        scripted.edit(job("a", parameters={"p": "edit"})).restart().run_to_end().task("a").parameters["p"]
    )
    assert seen == ["override", "override", "edit"]
    assert [event.reason for event in scripted.events].count("ParametersChanged") == 2


def test_an_invalid_spec_can_be_mended_and_restarted():
    scripted = ScriptedRun(job(step("a", args=["$(params.p)"]))).restart()
    assert "spec.steps[0].args[0]" in scripted.refusal
    assert scripted.edit(job("a")).restart().run_to_end().outcome[0] == "Completed"


def test_an_eviction_resumes_without_a_retry_only_when_nothing_is_repeated():
    evicted = failed(Reason.EVICTED, "evicted")
    orderly = replace(evicted, resumable=True)
    assert ScriptedRun(job("a"), a=[orderly, orderly, completed()]).run_to_end().ran == "a a a"
    assert ScriptedRun(job("a"), a=evicted).run_to_end().outcome[:2] == ("Failed", "Evicted")
    assert (
        ScriptedRun(job(step("a", retry={"limit": 1})), a=[orderly, CRASH, orderly, CRASH, 0])
        .run_to_end()
        .ran
        == "a a a a"
    )


def test_resumes_that_commit_nothing_new_end_after_ten_in_a_row():
    orderly = replace(failed(Reason.EVICTED, "evicted"), resumable=True)
    stalled = replace(orderly, stalled=True)
    assert ScriptedRun(job("a"), a=[*[*[stalled] * 9, orderly] * 3, 0]).run_to_end().outcome[0] == "Completed"
    scripted = ScriptedRun(job("a"), a=stalled).run_to_end()
    assert (scripted.outcome[:2], scripted.node("a").attempts) == (("Failed", "Evicted"), 10)
    assert "evicted 10 times in a row" in scripted.status.message
    assert scripted.restart().run_to_end().node("a").attempts == 10


def test_a_thousand_restarts_leave_a_small_status():
    scripted = ScriptedRun(job("a"), a=failed(Reason.EXCEPTION, "x" * 1000)).run_to_end()
    for _ in range(1000):
        scripted.restart().run_to_end()
    assert (scripted.status.execution, len(scripted.status.history)) == (1001, 10)
    assert len(json.dumps(scripted.status.to_json())) < 32 * 1024


@both
def test_a_pause_for_a_failure_does_not_disarm_the_steps_other_stop(shape):
    spec = job(step("a", when("FAILED", finish="Stopped"), code(4, finish="Stopped")), "pay")
    scripted = ScriptedRun(shape(spec), a=[CRASH, 4]).run_to_end().restart().run_to_end()
    assert (scripted.ran, scripted.outcome[0], scripted.restart().run_to_end().ran) == ("a", "Stopped", "pay")


def test_a_failure_whose_route_has_been_edited_away_runs_again():
    scripted = ScriptedRun(job(step("a", when("FAILED", "b")), "b"), a=[CRASH, 0], b=[CRASH, 0]).run_to_end()
    assert scripted.edit(job("a", "b")).restart().run_to_end().ran == "a b"


def test_a_misspelt_restart_with_holds_the_restart_back():
    scripted = (
        ScriptedRun(job("a"), a=CRASH).run_to_end().annotate(restart="x", restartwith='{"skip": ["a"]}')
    )
    assert scripted.status.execution == 1
    assert "misspelt" in scripted.refusal
