"""The rules of docs/stop-and-restart.md."""

import json
from dataclasses import replace

import pytest

from batchline.flow.results import Phase, Reason, completed, failed, stopped
from batchline.protocol.stop import Stop
from tests.support.stage import CRASH, STOPPED, Stage, as_chain, code, job, step, when

both = pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])
HALTED = ("Stopped", "Requested", None, "STOPPED")


@both
def test_a_stop_reaches_the_step_and_a_restart_goes_on_from_it(shape):
    stage = Stage(shape(job("a", "b", "c", last=["z"]))).end("a").annotate(stop="true")
    assert (stage.status.phase, stage.stop_for(stage.task("b"))) == (Phase.STOPPING, Stop.GRACEFUL)
    stage.end("b", STOPPED)
    assert stage.stop_for(stage.task("z")) is None
    assert (stage.play().ran, stage.outcome) == ("a b z", HALTED)
    assert (stage.annotate(stop=None).outcome, stage.running) == (HALTED, [])

    stage.annotate(stop="true").restart().play()
    assert (stage.ran, stage.outcome[0], stage.status.execution) == ("b c z", "Completed", 2)
    assert "batchline.dev/stop" not in stage.world.root.annotations
    assert [(past.execution, past.phase) for past in stage.status.history] == [(1, Phase.STOPPED)]


@both
def test_a_stop_that_races_completion_ends_stopped_and_repeats_nothing(shape):
    stage = Stage(shape(job(step("a", code(4, "end"), next="end")))).annotate(stop="true").end("a", 4)
    assert stage.outcome == HALTED
    assert (stage.restart().play().ran, stage.outcome) == ("", ("Completed", None, 4, "4"))


@both
def test_a_forced_stop_skips_finally(shape):
    stage = (
        Stage(shape(job("a", last=["z"]))).annotate(stop="true").annotate(stop="force").annotate(stop="true")
    )
    assert stage.stop_for(stage.task("a")) is Stop.FORCE
    stage.end("a", stopped(Reason.KILLED, "killed"))
    assert (stage.ran, stage.outcome) == ("a", ("Stopped", "Killed", None, "STOPPED"))


@both
def test_a_stop_during_finally_covers_up_no_failure(shape):
    stage = Stage(shape(job("a", last=["z"])), a=CRASH).end("a").annotate(stop="true").play()
    assert stage.outcome[:2] == ("Failed", "Exception")


@both
def test_a_stop_ends_a_backoff_at_once(shape):
    stage = Stage(shape(job(step("a", retry={"limit": 1})))).end("a", CRASH).annotate(stop="true")
    assert stage.outcome == HALTED
    assert stage.restart().play().ran == "a"


@both
def test_a_stop_waits_for_every_flow_of_a_split(shape):
    stage = (
        Stage(shape(job(step("s", split=["f", "g"]), "z", f=["a", "b"], g=["c"])))
        .annotate(stop="true")
        .end("a")
    )
    assert stage.status.phase is Phase.STOPPING
    assert stage.end("c", STOPPED).outcome == HALTED
    assert sorted(stage.restart().play().ran.split()) == ["b", "c", "z"]


@both
def test_a_restart_asked_while_stopping_waits_for_stopped(shape):
    stage = Stage(shape(job("a"))).annotate(stop="true").restart()
    assert stage.status.execution == 1
    assert (stage.end("a", STOPPED).status.execution, stage.ran) == (2, "a")


@both
def test_a_forced_stop_cancels_a_restart_that_waits_for_stopped(shape):
    stage = Stage(shape(job("a"))).annotate(stop="true").restart().annotate(stop="force")
    stage.end("a", stopped(Reason.KILLED, "killed"))
    assert (stage.status.phase, stage.status.execution, stage.running) == (Phase.STOPPED, 1, [])
    assert "the later request wins" in stage.refusal
    assert stage.restart().play().outcome[0] == "Completed"


@both
def test_a_restart_after_a_forced_stop_wins_in_its_turn(shape):
    stage = Stage(shape(job("a"))).annotate(stop="true").annotate(stop="force").restart()
    assert stage.end("a", stopped(Reason.KILLED, "killed")).status.execution == 2


@both
@pytest.mark.parametrize("stopped_first", [True, False])
def test_a_stop_and_a_restart_that_are_seen_together_on_an_ended_run_start_nothing(shape, stopped_first):
    stage = Stage(shape(job("a")))
    stage.annotate(stop="true").end("a", STOPPED) if stopped_first else stage.end("a", CRASH)
    assert stage.annotate(restart="x", stop="force").status.execution == 1
    assert stage.annotate(restart="y").status.execution == 2


@both
def test_a_token_acts_once_even_if_it_comes_back(shape):
    stage = Stage(shape(job("a")), a=CRASH).play()
    for token in ("x", "x", "y", None, "x"):
        stage.annotate(restart=token).play()
    assert stage.status.execution == 3


@both
@pytest.mark.parametrize(
    "request_", [{"restart": "x"}, {"abandon": "true"}, {"stop": "yes"}, {"stpo": "true"}]
)
def test_a_refused_request_gets_one_warning_and_never_fires_later(shape, request_):
    stage = Stage(shape(job("a")), a=CRASH).annotate(**request_).play().wait(60)
    assert (stage.status.phase, stage.status.execution) == (Phase.FAILED, 1)
    assert [event.warning for event in stage.events if event.reason == "Refused"] == [True]


def test_a_misspelt_request_gets_its_near_miss():
    assert "did you mean batchline.dev/stop?" in Stage(job("a")).annotate(stpo="true").refusal


def test_a_restart_token_on_a_new_job_is_ignored():
    stage = Stage(job("a"), a=CRASH)
    stage.world.put(
        replace(stage.world.root, status=type(stage.status)(), annotations={"batchline.dev/restart": "x"})
    )
    assert (stage.turn().play().status.execution, stage.refusal) == (1, "")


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
    stage = Stage(shape(job(step("a", when("OK", "b")), "b")), a=CRASH).play().restart(**options)
    assert cause in stage.refusal
    assert stage.status.execution == 1
    assert "batchline.dev/restart-with" not in stage.world.root.annotations


@both
def test_what_cannot_be_restarted(shape):
    assert "it is Completed" in Stage(shape(job("a"))).play().restart().refusal
    abandoned = (
        Stage(shape(job("a")), a=CRASH).play().annotate(abandon="true").annotate(abandon=None).restart()
    )
    assert (abandoned.status.phase, abandoned.ran) == (Phase.ABANDONED, "a")
    assert "Abandoned" in abandoned.refusal


def test_restartable_false():
    assert "restartable" in Stage(job("a", restartable=False), a=CRASH).play().restart().refusal


@both
def test_stored_results_steer_as_before(shape):
    spec = job(step("a", when("*", "b"), code(4, "c")), step("b", next="end"), "c")
    assert Stage(shape(spec), a=4, c=[CRASH, 0]).play().restart().play().ran == "c"


@both
def test_a_failure_that_was_gone_around_stands(shape):
    spec = job(step("a", when("FAILED", "b"), next="c"), "b", "c")
    assert Stage(shape(spec), a=CRASH, c=[CRASH, 0]).play().restart().play().ran == "c"


@both
def test_unless_that_route_ended_in_finish_failed(shape):
    spec = job(step("a", when("FAILED", "undo"), next="c"), step("undo", when("*", finish="Failed")), "c")
    stage = Stage(shape(spec), a=[CRASH, 0]).play()
    assert (stage.ran, stage.restart().play().ran, stage.outcome[0]) == ("a undo", "a c", "Completed")


@both
def test_a_failure_under_a_stop_was_not_gone_around(shape):
    stage = (
        Stage(shape(job(step("a", when("FAILED", "b"), next="end"), "b")))
        .annotate(stop="true")
        .end("a", CRASH)
    )
    assert stage.restart().play().ran == "a"


@both
@pytest.mark.parametrize(("fields", "ran"), [({}, "b c"), ({"restartAt": "c"}, "c")])
def test_a_fired_stop_becomes_a_next(shape, fields, ran):
    stage = Stage(shape(job(step("a", code(4, finish="Stopped", **fields)), "b", "c")), a=4).play()
    assert (stage.restart().play().ran, stage.outcome[0]) == (ran, "Completed")


@both
def test_a_stop_transition_that_a_request_overtook_has_yet_to_fire(shape):
    stage = (
        Stage(shape(job(step("a", when("*", finish="Stopped")), "b"))).annotate(stop="true").play().restart()
    )
    assert (stage.ran, stage.outcome[:2]) == ("", ("Stopped", "Transition"))


@both
def test_a_failure_that_only_paused_the_run_is_run_again(shape):
    stage = Stage(shape(job(step("a", when("FAILED", finish="Stopped")), "b")), a=[CRASH, CRASH, 0]).play()
    assert (stage.restart().play().ran, stage.outcome[0]) == ("a", "Stopped")
    assert stage.restart().play().ran == "a b"


@both
def test_skip(shape):
    stage = Stage(shape(job("a", "b", "c")), a=CRASH).play().restart(skip=["a", "c"]).play()
    assert (stage.ran, stage.outcome[0], stage.node("a").exit_status) == ("b", "Completed", "SKIPPED")


@both
def test_from_clears_results_and_checkpoints_from_there_on(shape):
    spec = job("a", step("s", split=["f", "g"]), "z", f=["b", "c", "d"], g=["e"])
    stage = Stage(shape(spec), z=[replace(CRASH, checkpointed=True), 0]).play().restart(from_="c").play()
    assert stage.ran == "c d z"
    assert [(stage.task(name).since, stage.task(name).has_checkpoint) for name in "cz"] == [(2, False)] * 2


def test_rerun_if_completed_starts_over_while_a_failed_step_resumes():
    spec = job(step("a", rerunIfCompleted=True), "b", "c")
    stage = Stage(spec, c=[replace(CRASH, checkpointed=True), 0]).play().restart().play()
    assert stage.ran == "a c"
    assert stage.task("a").since == 2
    assert stage.task("c").since == 1
    assert stage.task("c").has_checkpoint


def test_start_limit_cannot_be_routed_around_or_reset():
    spec = job(
        step("a", when("FAILED", "b"), startLimit=2, next="end"), step("b", when("*", finish="Failed"))
    )
    stage = Stage(spec, a=CRASH).play().restart().play().restart(from_="a").play()
    assert (stage.ran, stage.status.reason) == ("", Reason.START_LIMIT)
    assert stage.restart().play().status.reason is Reason.START_LIMIT


def test_an_override_lasts_until_the_spec_changes_that_parameter():
    stage = Stage(job("a", parameters={"p": "spec"}), a=replace(CRASH, checkpointed=True)).play()
    seen = [stage.restart(parameters={"p": "override"}).play().task("a").parameters["p"]]
    seen.append(stage.restart().play().task("a").parameters["p"])
    seen.append(stage.edit(job("a", parameters={"p": "edit"})).restart().play().task("a").parameters["p"])
    assert seen == ["override", "override", "edit"]
    assert [event.reason for event in stage.events].count("ParametersChanged") == 2


def test_an_invalid_spec_can_be_mended_and_restarted():
    stage = Stage(job(step("a", args=["$(params.p)"]))).restart()
    assert "spec.steps[0].args[0]" in stage.refusal
    assert stage.edit(job("a")).restart().play().outcome[0] == "Completed"


def test_an_eviction_resumes_without_a_retry_only_when_nothing_is_repeated():
    evicted = failed(Reason.EVICTED, "evicted")
    orderly = replace(evicted, resumable=True)
    assert Stage(job("a"), a=[orderly, orderly, completed()]).play().ran == "a a a"
    assert Stage(job("a"), a=evicted).play().outcome[:2] == ("Failed", "Evicted")
    assert (
        Stage(job(step("a", retry={"limit": 1})), a=[orderly, CRASH, orderly, CRASH, 0]).play().ran
        == "a a a a"
    )


def test_resumes_that_commit_nothing_new_end_after_ten_in_a_row():
    orderly = replace(failed(Reason.EVICTED, "evicted"), resumable=True)
    stalled = replace(orderly, stalled=True)
    assert Stage(job("a"), a=[*[*[stalled] * 9, orderly] * 3, 0]).play().outcome[0] == "Completed"
    stage = Stage(job("a"), a=stalled).play()
    assert (stage.outcome[:2], stage.node("a").attempts) == (("Failed", "Evicted"), 10)
    assert "evicted 10 times in a row" in stage.status.message
    assert stage.restart().play().node("a").attempts == 10


def test_a_thousand_restarts_leave_a_small_status():
    stage = Stage(job("a"), a=failed(Reason.EXCEPTION, "x" * 1000)).play()
    for _ in range(1000):
        stage.restart().play()
    assert (stage.status.execution, len(stage.status.history)) == (1001, 10)
    assert len(json.dumps(stage.status.to_json())) < 32 * 1024


@both
def test_a_pause_for_a_failure_does_not_disarm_the_steps_other_stop(shape):
    spec = job(step("a", when("FAILED", finish="Stopped"), code(4, finish="Stopped")), "pay")
    stage = Stage(shape(spec), a=[CRASH, 4]).play().restart().play()
    assert (stage.ran, stage.outcome[0], stage.restart().play().ran) == ("a", "Stopped", "pay")


def test_a_failure_whose_route_has_been_edited_away_runs_again():
    stage = Stage(job(step("a", when("FAILED", "b")), "b"), a=[CRASH, 0], b=[CRASH, 0]).play()
    assert stage.edit(job("a", "b")).restart().play().ran == "a b"


def test_a_misspelt_restart_with_holds_the_restart_back():
    stage = Stage(job("a"), a=CRASH).play().annotate(restart="x", restartwith='{"skip": ["a"]}')
    assert stage.status.execution == 1
    assert "misspelt" in stage.refusal
