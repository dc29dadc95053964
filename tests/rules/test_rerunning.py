"""`from` and `only` on a Completed job or chain, and what the command says of them first."""

from dataclasses import replace
from datetime import timedelta

import pytest

from batchline.flow.results import Phase, completed
from batchline_operator.api.annotation_keys import RESTART, RESTART_WITH, RestartWith
from batchline_operator.api.requesters import Statement, answer_subject
from batchline_operator.api.schedule import HistoryLimits
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.job.in_chain import apply_job_requests
from batchline_operator.control.schedule.dates import result_of
from batchline_operator.control.schedule.history_limits import runs_to_prune
from batchline_operator.control.ttl import expiry_time
from batchline_operator.remote.restart_preview import preview_lines
from tests.support.approvals import answer, approval
from tests.support.decisions import asked
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, as_chain, job, step, when

both_kinds = pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])
FORK = job(step("a", when("ODD", "odd"), next="b"), step("odd"), "b")


def done(spec, **script):
    scripted = ScriptedRun(spec, **script).run_to_end()
    assert scripted.status.phase is Phase.COMPLETED
    return scripted


def chain(**entries):
    return {"jobs": [{"name": name, "job": spec} for name, spec in entries.items()]}


def rerun(scripted, **options):
    """What a restart runs, which must be accepted."""
    assert not scripted.restart(**options).refusal
    return scripted.run_to_end().ran


def refusal(scripted, **options):
    """Why a restart is refused, which must leave every result as it was."""
    before = scripted.status
    assert (scripted.restart(**options).status.reached, scripted.running) == (before.reached, [])
    assert (scripted.status.execution, scripted.status.phase) == (before.execution, before.phase)
    return scripted.refusal


def preview(scripted, **options):
    return preview_lines(
        scripted.state.root, RestartWith.model_validate(options), scripted.state.jobs.values()
    )


@both_kinds
def test_they_run_what_was_asked_from_zero_in_the_same_work_dir(shape):
    scripted = done(shape(job("a", "b", "c", "d")), b=replace(completed(), checkpointed=True))
    assert rerun(scripted, only=["b"]) == "b"
    assert (scripted.task("b").since, scripted.task("b").has_checkpoint) == (2, False)
    assert scripted.status.message.endswith("has run again: c, d.")
    assert rerun(scripted, only=["c", "a"]) == "a c"
    assert scripted.status.message.endswith("has run again: b, d.")
    assert rerun(scripted, from_="b") == "b c d"
    assert (scripted.status.phase, scripted.status.message) == (Phase.COMPLETED, "")
    assert len({task.work for _, task in scripted.tasks}) == 1


@both_kinds
@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "it is Completed, not Stopped or Failed. To run a part of it again, use `from` or `only`"),
        ({"skip": ["b"]}, "it is Completed"),
        ({"only": []}, "it is Completed"),
        ({"only": ["od"]}, "did you mean odd?"),
        ({"only": ["b"], "from_": "a"}, "cannot go with"),
        ({"only": ["odd"]}, "the flow does not come to odd"),
        ({"from_": "odd"}, "the flow does not come to odd"),
    ],
)
def test_what_is_refused(shape, options, cause):
    assert cause in refusal(done(shape(FORK)), **options)


@both_kinds
def test_only_runs_a_step_of_a_failed_run_until_it_is_mended_and_leaves_the_rest(shape):
    failure = replace(CRASH, checkpointed=True)
    scripted = ScriptedRun(shape(job("a", "b", "c")), b=[failure, failure, 0]).run_to_end()
    assert "the flow has not come to c" in refusal(scripted, only=["c"])
    assert (rerun(scripted, only=["a"]), scripted.status.phase) == ("a", Phase.STOPPED)
    assert (rerun(scripted, only=["b"]), scripted.status.phase) == ("b", Phase.FAILED)
    assert not scripted.task("b").has_checkpoint
    assert (rerun(scripted, only=["b"]), scripted.status.phase) == ("b", Phase.STOPPED)
    assert (rerun(scripted), scripted.status.phase) == ("c", Phase.COMPLETED)


@both_kinds
def test_only_leaves_another_branchs_failure_with_its_checkpoint(shape):
    failure = replace(CRASH, checkpointed=True)
    spec = job(step("a", after=[]), step("b", after=[]), step("c", after=["a", "b"]))
    scripted = ScriptedRun(shape(spec), a=[failure, 0], b=[failure, 0]).run_to_end()
    assert (rerun(scripted, only=["b"]), scripted.status.phase) == ("b", Phase.STOPPED)
    assert (rerun(scripted), scripted.task("a").has_checkpoint) == ("a c", True)


def test_only_runs_a_failed_step_of_a_chains_job():
    scripted = ScriptedRun(chain(one=job("a", "b", "c"), two=job("d")), b=[CRASH, 0]).run_to_end()
    assert "the flow has not come to c" in refusal(scripted, only=["one.c"])
    assert (rerun(scripted, only=["one.b"]), scripted.status.phase) == ("b", Phase.STOPPED)
    assert (rerun(scripted), scripted.status.phase) == ("c d", Phase.COMPLETED)


@both_kinds
def test_a_result_that_the_route_has_since_left_is_not_cleared_for_nothing(shape):
    scripted = done(shape(FORK), a=["ODD", "EVEN"])
    assert rerun(scripted, only=["a"]) == "a"
    assert "the flow does not come to odd" in refusal(scripted, only=["odd"])


@both_kinds
def test_a_new_result_that_routes_to_a_step_that_never_ran_stops_the_run(shape):
    scripted = done(shape(FORK), a=["EVEN", "ODD"])
    assert (rerun(scripted, only=["a"]), scripted.status.phase) == ("a", Phase.STOPPED)
    assert "odd: The flow has come to it, but the restart's `only` does not" in scripted.status.message
    assert (rerun(scripted), scripted.status.phase) == ("odd", Phase.COMPLETED)
    assert scripted.status.message.endswith("has run again: b.")


@both_kinds
def test_a_failure_is_resumed_by_a_bare_restart_with_the_rest_of_what_was_asked(shape):
    crash = replace(CRASH, checkpointed=True)
    scripted = done(shape(job("a", "b", "c", "d")), a=[completed(), crash, completed()])
    assert (rerun(scripted, only=["a", "c"]), scripted.status.phase) == ("a", Phase.FAILED)
    assert rerun(scripted) == "a c"
    assert (scripted.task("a").since, scripted.task("a").has_checkpoint) == (2, True)


@both_kinds
def test_a_handled_failure_stands_unless_it_is_named(shape):
    scripted = done(shape(job("a", step("b", when("FAILED", "c")), "c")), b=[CRASH, completed()])
    assert [rerun(scripted, only=[name]) for name in "acb"] == ["a", "c", "b"]
    assert scripted.node("b").phase is Phase.COMPLETED


@both_kinds
def test_a_split_stands_for_all_that_is_in_it(shape):
    scripted = done(shape(job("a", step("s", split=["f", "g"]), "z", f=["b", "c"], g=["d"])))
    assert [rerun(scripted, only=["s"]), rerun(scripted, from_="c")] == ["b d c", "c z"]


def test_a_gate_and_finally_run_as_at_every_restart():
    gate = step("gate", when("SHUT", finish="Stopped"), rerunIfCompleted=True)
    scripted = done(job(gate, "a", "b", last=["z"]), gate=["OPEN", "SHUT", "OPEN"])
    assert preview(scripted, only=["a"]) == [
        "Cleared, to run again from the start: a",
        "Run again, as at every restart: gate, z",
        "Left stale, with the old result: b",
    ]
    assert (rerun(scripted, only=["a"]), scripted.status.phase) == ("gate z", Phase.STOPPED)
    assert rerun(scripted) == "gate a z"
    assert scripted.status.message.endswith("has run again: b.")


def test_only_names_a_later_step_that_would_resume_from_what_it_made_of_the_old_result():
    scripted = ScriptedRun(job("a", "b", "c"), b=[CRASH]).run_to_end()
    assert preview(scripted, only=["a"]) == [
        "Cleared, to run again from the start: a",
        "Left unfinished, with any old checkpoint: b",
    ]
    assert preview(scripted, only=["b"]) == ["Cleared, to run again from the start: b"]


def test_a_step_gets_the_old_outputs_or_the_new_and_partitions_are_counted_again():
    spec = job("a", step("b", args=["$(steps.a.n)"], partitions={"count": "$(steps.a.n)"}))
    scripted = done(spec, a=[replace(completed(), outputs={"n": n}) for n in "12"])
    assert [rerun(scripted, only=[name]) for name in "bab"] == ["b.0", "a", "b.0 b.1"]
    assert scripted.task("b.1").args == ["2"]


def test_a_step_that_an_edit_has_added_can_be_run_alone():
    scripted = done(job("a", "b")).edit(job("a", "new", "b"))
    assert "the flow does not come to b" in refusal(scripted, only=["b"])
    assert (rerun(scripted, only=["new"]), scripted.status.phase) == ("new", Phase.COMPLETED)


def test_a_result_is_not_cleared_for_a_step_that_may_not_run_again():
    assert "`restartable: false`" in refusal(done(job("a", restartable=False)), only=["a"])
    limited = done(job("a", step("b", startLimit=1)))
    assert "b has been started in 1 executions" in refusal(limited, from_="a")
    assert rerun(limited, only=["a"]) == "a"


def test_a_chains_job_runs_only_the_named_step():
    scripted = done(chain(one=job("a", "b", "c"), two=job("d", "e"), three=job("f")))
    assert preview(scripted, only=["one.b", "three"]) == [
        "Cleared, to run again from the start: three, one.b",
        "Left stale, with the old result: two, one.c",
    ]
    assert rerun(scripted, only=["one.b", "three"]) == "b f"
    assert scripted.status.message == (
        "Stale, since an earlier job has run again: two. "
        "Job one: Stale, since an earlier step has run again: c."
    )
    assert rerun(scripted, from_="two.e") == "e f"
    assert rerun(scripted, only=["two", "two.e"]) == "d e"
    assert "did you mean main?" in refusal(done(as_chain(job("a"))), only=["a", "a.mian"])


def test_a_request_on_a_chains_job_is_passed_up():
    scripted = done(chain(one=job("a", "b"), two=job("c")))
    child = asked(scripted.state.jobs["job-one"], restart="1", restart_with='{"only": "b"}')
    applied = apply_job_requests(child, child.spec, scripted.state.chain, scripted.now)
    scripted.state.annotate(scripted.state.root, applied.pass_up)
    scripted.reconcile()
    assert (scripted.run_to_end().ran, scripted.status.execution) == ("b", 2)


@pytest.mark.parametrize("ending", [CRASH, STOPPED])
def test_a_chains_job_repeats_no_other_step_after_an_interruption(ending):
    scripted = done(chain(one=job("a", "b", "c"), two=job("d", "e")), b=[completed(), ending, completed()])
    assert rerun(scripted, only=["one.b", "two.d"]) == "b"
    assert (rerun(scripted), scripted.status.phase) == ("b d", Phase.COMPLETED)


def test_a_step_of_a_job_that_could_only_run_whole_is_refused():
    spec = chain(one=job("a", "b"), two=job("c", "d")) | {"finally": chain(last=job("y", "z"))["jobs"]}
    scripted = ScriptedRun(spec, d=CRASH).run_to_end()
    assert rerun(scripted, skip=["two"]) == "y z"
    assert "it can only run as a whole" in refusal(scripted, only=["two.d"])
    assert "d comes after c" in refusal(scripted, from_="two.d")
    assert "it can only run as a whole" in refusal(scripted, only=["last.z"])
    del scripted.state.jobs["job-one"]
    scripted.attempt_states.pop("job-one")
    assert "its BatchJob was deleted" in refusal(scripted, only=["one.b"])
    assert rerun(scripted, only=["one"]) == "a b y z"


def test_a_step_of_a_job_whose_failure_was_handled_is_refused():
    spec = chain(one=job("a", "b"), two=job("c"))
    spec["jobs"][0]["transitions"] = [when("FAILED", "two")]
    assert "it is not Completed" in refusal(done(spec, b=CRASH), only=["one.a"])


def test_a_chain_runs_a_job_that_is_not_restartable_whole_or_not_at_all():
    scripted = done(chain(one=job("a", "b", restartable=False)))
    assert "`restartable: false`" in refusal(scripted, only=["one.b"])
    assert rerun(scripted, only=["one"]) == "a b"


def test_a_pending_rerun_holds_off_the_ttl_pruning_its_date_and_those_who_wait():
    scripted = done(job("a", ttlSecondsAfterFinished=5))
    run, limits = scripted.state.root, HistoryLimits().model_copy(update={"completed": 0})

    def facts(each):
        conditions = with_conditions(each, each.status, scripted.now).conditions
        holding = {condition.type for condition in conditions if condition.status == "True"}
        pruned = bool(runs_to_prune([each], limits))
        return has_ended(each, each.status), expiry_time(each, each.status), pruned, result_of(each), holding

    over = (True, scripted.now + timedelta(seconds=5), True, Phase.COMPLETED, {"Ready", "Finished"})
    assert facts(run) == facts(replace(run, annotations={RESTART: "1"})) == over
    pending = replace(run, annotations={RESTART: "1", RESTART_WITH: '{"only": "a"}'})
    assert facts(pending) == (False, None, False, Phase.RUNNING, {"Reconciling"})
    assert facts(scripted.restart(only=["nothing"]).state.root) == over


@both_kinds
def test_the_preview_names_an_approval_that_is_asked_again(shape):
    scripted = ScriptedRun(shape(job("a", step("sign", wait={"approval": {}}), "pay"))).end("a")
    (question,) = open_questions(scripted.status)
    scripted.annotate(answer=str(Statement("ann", "", answer_subject(question.key, approved=True))))
    assert scripted.run_to_end().status.phase is Phase.COMPLETED
    for name in ("a", "pay"):
        assert "To be approved again: sign" in preview(scripted, only=[name])
    assert (scripted.restart(only=["pay"]).ran, len(open_questions(scripted.status))) == ("", 1)


@pytest.mark.parametrize(
    ("asked", "skip", "ran"),
    [({"from_": "j.b"}, "j.c", "b"), ({"only": ["j.b"]}, "j.c", "b"), ({"only": ["j.b"]}, "j.b", "")],
)
def test_a_later_skip_keeps_what_a_job_has_yet_to_run_again(asked, skip, ran):
    run = answer(ScriptedRun({"jobs": [approval(), {"name": "j", "job": job("a", "b", "c")}]})).run_to_end()
    answer(run.restart(**asked), approved=False)
    answer(run.restart(skip=[skip])).run_to_end()
    assert (run.status.phase, run.ran) == (Phase.COMPLETED, ran)


def test_only_does_not_take_a_chain_past_the_gate_that_stopped_it():
    gate = step("gate", when("SHUT", finish="Stopped"), rerunIfCompleted=True)
    last = ScriptedRun(as_chain(job("a", gate)), gate=["SHUT", "OPEN"]).run_to_end()
    assert (rerun(last, only=["a"]), last.status.phase) == ("a", Phase.STOPPED)
    assert (rerun(last), last.status.phase) == ("gate", Phase.COMPLETED)

    early = ScriptedRun(as_chain(job(gate, "pay")), gate=["SHUT", "SHUT", "OPEN"]).run_to_end()
    assert "the flow has not come to pay" in refusal(early, only=["pay"])
    assert (rerun(early, only=["gate", "pay"]), early.status.phase) == ("gate", Phase.STOPPED)
    assert (rerun(early, only=["gate", "pay"]), early.status.phase) == ("gate pay", Phase.COMPLETED)


def test_only_does_not_repeat_a_job_that_the_chains_transition_failed():
    spec = as_chain(job("a", step("b", when("BAD", finish="Failed"))))
    scripted = ScriptedRun(spec, b=["BAD", "GOOD"]).run_to_end()
    assert (rerun(scripted, only=["a"]), scripted.status.phase) == ("a", Phase.FAILED)
    assert (rerun(scripted), scripted.status.phase) == ("b", Phase.COMPLETED)
