from dataclasses import replace

import pytest

from batchline.flow.results import Phase, Reason, completed
from batchline_operator.control.job.in_chain import apply_job_requests
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, code, job, step, when


def chain(**entries):
    return {"jobs": [{"name": name, "job": spec} for name, spec in entries.items()]}


def test_jobs_share_parameters_outputs_and_the_work_folder():
    second = job(
        step("b", args=["$(params.p) $(params.own) $(jobs.one.a.o)"]), parameters={"p": "job", "own": "x"}
    )
    spec = {**chain(one=job("a"), two=second), "parameters": {"p": "chain"}}
    scripted = ScriptedRun(
        spec, a=replace(completed(), outputs={"o": "$(params.p)", "unused": "1"})
    ).run_to_end()
    assert scripted.task("b").args == ["chain x $(params.p)"]
    assert {(task.work, task.application) for _, task in scripted.tasks} == {("job-01234567", "job")}
    assert (scripted.node("one").job, scripted.node("one").outputs) == ("job-one", {"a.o": "$(params.p)"})


def test_its_status_alone_tells_which_job_failed_and_why():
    status = ScriptedRun(chain(one=job("a", "b")), b=CRASH).run_to_end().status
    assert status.failed_step == "one"
    assert status.reason == Reason.EXCEPTION
    assert status.message == "Job one: Step b: boom"
    assert (status.jobs[0].failed_step, status.jobs[0].joblog[:4]) == ("b", "job/")


@pytest.mark.parametrize(
    ("inner", "script", "goes_on"),
    [
        (job("a"), {"a": 4}, True),
        (job(step("a", when("*", finish="Failed", exitStatus="SOFT"))), {}, True),
        (job(step("s", split=["f", "g"]), f=["a"], g=["b"]), {"a": 4, "b": CRASH}, False),
        (job(step("a", partitions={"count": 2})), {"a_0": 4, "a_1": CRASH}, False),
        (job("a", last=["z"]), {"a": "SOFT", "z": 4}, False),
    ],
)
def test_a_transition_takes_a_jobs_chosen_failure_but_no_other_with_it(inner, script, goes_on):
    spec = chain(one=inner, two=job("later"))
    spec["jobs"][0]["transitions"] = [code(4, "two"), when("SOFT", "two")]
    assert (ScriptedRun(spec, **script).run_to_end().status.phase is Phase.COMPLETED) == goes_on


def test_a_job_starts_only_once_the_chain_has_recorded_it():
    scripted = ScriptedRun(chain(one=job("a")))
    child, recorded = scripted.state.jobs["job-one"], scripted.state.chain
    child = replace(child, status=type(child.status)())
    unrecorded = replace(
        recorded, status=recorded.status.with_reached([scripted.node("one").with_changes(uid=None)])
    )
    assert [
        apply_job_requests(child, child.spec, owner, scripted.now) is None
        for owner in (None, unrecorded, recorded)
    ] == [True, True, False]


def test_a_deleted_job_is_lost_and_only_a_restart_from_it_makes_it_again():
    scripted = ScriptedRun(chain(one=job("a"), two=job("b"))).end("a")
    scripted.state.jobs.clear(), scripted.running.clear(), scripted.attempt_states.clear()
    assert (scripted.reconcile().outcome[:2], scripted.state.jobs) == (("Failed", "Lost"), {})
    # It may have committed, though no word of a checkpoint reached the chain.
    assert "name two in `from`" in scripted.restart().refusal
    assert scripted.restart(from_="two").run_to_end().ran == "b"


def test_stopping_its_running_job_stops_the_chain():
    scripted = ScriptedRun(chain(one=job("a"), two=job("b")))
    scripted.annotate(scripted.state.jobs["job-one"], stop="true").end("a")
    assert (scripted.ran, scripted.status.phase) == ("a", Phase.STOPPED)
    assert scripted.restart().run_to_end().ran == "b"


def test_a_jobs_own_stop_transition_stops_the_chain_and_is_passed_on_restart():
    scripted = ScriptedRun(
        chain(one=job(step("a", when("*", finish="Stopped")), "b"), two=job("c"))
    ).run_to_end()
    assert (scripted.status.phase, scripted.restart().run_to_end().ran) == (Phase.STOPPED, "b c")


def test_a_restart_gives_the_job_the_chains_current_spec():
    scripted = ScriptedRun(chain(one=job("a", "b"))).end("a").annotate(stop="true").end("b", STOPPED)
    scripted.edit(chain(one=job("a", step("b", args=["mended"])))).restart().run_to_end()
    assert (scripted.ran, scripted.task("b").args, scripted.task("b").attempt.execution) == (
        "b",
        ["mended"],
        2,
    )


def test_a_restart_can_name_a_step_of_a_job():
    spec = chain(one=job("a", "b"), two=job("c", "d"), three=job("e", "f"))
    scripted = (
        ScriptedRun(spec, d=CRASH).run_to_end().restart(from_="one.b", skip=["two.d", "three.e"]).run_to_end()
    )
    assert (scripted.ran, scripted.outcome[0]) == ("b c f", "Completed")


def test_a_restart_asked_of_a_job_is_passed_up():
    scripted = ScriptedRun(chain(one=job("a", "b")), a=CRASH).run_to_end()
    asked = {"batchline.dev/restart": "x", "batchline.dev/restart-with": '{"skip": "a"}'}
    child = replace(scripted.state.jobs["job-one"], annotations=asked)
    applied = apply_job_requests(child, child.spec, scripted.state.chain, scripted.now)
    assert applied.status.execution == 1
    scripted.state.annotate(scripted.state.chain, applied.pass_up)
    assert scripted.reconcile().run_to_end().ran == "b"


@pytest.mark.parametrize("options", [{}, {"from_": "one"}, {"skip": ["one.a"]}])
@pytest.mark.parametrize("cause", ["restartable: false", "Abandoned"])
def test_a_restart_that_a_job_could_not_follow_is_refused(cause, options):
    scripted = ScriptedRun(
        chain(one=job("a", restartable=cause == "Abandoned"), two=job("b")), a=CRASH
    ).run_to_end()
    if cause == "Abandoned":
        scripted.annotate(scripted.state.jobs["job-one"], abandon="true")
    refusal = scripted.restart(**options).refusal
    assert cause in refusal
    assert "name one in `skip`" in refusal
    assert scripted.status.execution == 1
    assert (scripted.restart(skip=["one"]).run_to_end().ran, scripted.outcome[0]) == ("b", "Completed")


def test_a_job_that_is_abandoned_after_the_restart_fails_the_chain_again_and_says_why():
    scripted = ScriptedRun(chain(one=job("a"), two=job("b")), b=CRASH).run_to_end().restart(from_="one")
    scripted.annotate(scripted.state.jobs["job-two"], abandon="true").run_to_end()
    assert (scripted.ran, scripted.status.reason) == ("a", Reason.JOB_FAILED)
    assert "Abandoned" in scripted.status.message


@pytest.mark.parametrize("name", ["one.aa", "two.bb", "three.cc"], ids=["completed", "failed", "unreached"])
def test_a_misspelt_step_to_skip_is_refused(name):
    scripted = (
        ScriptedRun(chain(one=job("a"), two=job("b"), three=job("c")), b=CRASH)
        .run_to_end()
        .restart(skip=[name])
    )
    assert f"did you mean {name[-1]}?" in scripted.refusal
    assert scripted.status.execution == 1


def test_a_name_that_does_not_fit_is_made_to():
    names = ["n" * 62 + digit for digit in "12"]
    scripted = ScriptedRun(chain(**{name: job(f"s{name[-1]}") for name in names})).run_to_end()
    assert (scripted.ran, {len(name) <= 63 for name in scripted.state.jobs}) == ("s1 s2", {True})


def test_a_longer_job_that_a_transition_failed_is_not_repeated_unasked():
    spec = chain(one=job("pay", "check"))
    spec["jobs"][0]["transitions"] = [when("BAD", finish="Failed")]
    scripted = ScriptedRun(spec, check=["BAD", "OK"]).run_to_end().restart().run_to_end()
    assert (scripted.ran, scripted.status.phase) == ("", Phase.FAILED)
    assert (scripted.restart(from_="one.check").run_to_end().ran, scripted.status.phase) == (
        "check",
        Phase.COMPLETED,
    )


def test_a_deleted_job_that_had_done_work_is_made_again_only_from_its_start():
    scripted = ScriptedRun(chain(one=job("pay", "check")), check=[CRASH, 0]).run_to_end()
    scripted.state.jobs.clear(), scripted.attempt_states.clear()
    for options in ({}, {"from_": "one.check"}):
        assert "its BatchJob was deleted" in scripted.restart(**options).refusal
    assert scripted.restart(from_="one").run_to_end().ran == "pay check"


def test_the_end_code_of_a_job_that_failed_itself_is_not_taken_for_success():
    spec = chain(one=job(step("a", when("*", finish="Failed")), "b"), two=job("c"))
    spec["jobs"][0]["transitions"] = [code("0-4", "two")]
    assert ScriptedRun(spec).run_to_end().outcome[:2] == ("Failed", "JobFailed")
