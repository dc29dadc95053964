"""A restart that would repeat work unasked is refused: after a rename or new partitions, or with `from`."""

from dataclasses import replace

import pytest

from batchline.flow.results import Reason, failed
from batchline_operator.api.annotation_keys import RESTART, STOP
from tests.support.decisions import begun, run_pass, spec_of
from tests.support.scripted_run import CRASH, ScriptedRun, as_chain, job, step, when

both = pytest.mark.parametrize("shape", [dict, as_chain], ids=["job", "chain"])
HALF_DONE = replace(CRASH, checkpointed=True)
KILLS = [failed(reason, "") for reason in (Reason.OOM_KILLED, Reason.SIGNAL, Reason.EVICTED, Reason.LOST)]


def inside_a_chain(spec):
    return {"jobs": [{"name": "one", "job": spec}]}


@pytest.mark.parametrize("shape", [dict, as_chain, inside_a_chain])
@pytest.mark.parametrize("ending", [HALF_DONE, *KILLS], ids=lambda result: result.reason.value)
def test_renaming_a_step_that_may_have_a_checkpoint_is_refused(shape, ending):
    scripted = ScriptedRun(shape(job("a", "load", "z")), load=[ending, 0]).run_to_end()
    refusal = scripted.edit(shape(job("a", "fill", "z"))).restart().refusal
    assert "load, which has done work" in refusal
    assert "fill" in refusal
    assert scripted.status.execution == 1
    assert scripted.edit(shape(job("a", "load", "z"))).restart().run_to_end().ran == "load z"


def test_so_is_one_whose_pod_a_stop_may_have_overtaken():
    run, _ = run_pass(
        replace(begun(job("load")), annotations={STOP: "true"})
    )  # The pod came and went unseen.
    run, _ = run_pass(replace(run, spec=spec_of(job("fill")), annotations={RESTART: "1"}))
    assert (run.status.steps[0].start_time, run.status.execution) == (None, 1)
    assert "load, which has done work" in run.status.requests.refused[0].message


@both
def test_renaming_a_completed_step_is_refused(shape):
    scripted = ScriptedRun(shape(job("pay", "report")), report=CRASH).run_to_end()
    assert "pay, which has done work" in scripted.edit(shape(job("remit", "report"))).restart().refusal


@both
@pytest.mark.parametrize(
    ("options", "ran"),
    [({"from_": "fill"}, "fill z"), ({"skip": ["load"]}, "fill z"), ({"skip": ["fill"]}, "z")],
)
def test_from_or_skip_says_what_a_rename_means(shape, options, ran):
    scripted = (
        ScriptedRun(shape(job("a", "load", "z")), load=HALF_DONE)
        .run_to_end()
        .edit(shape(job("a", "fill", "z")))
    )
    assert (scripted.restart(**options).run_to_end().ran, scripted.outcome[0]) == (ran, "Completed")


def test_a_chain_can_drop_a_step_that_its_job_used_to_have():
    scripted = (
        ScriptedRun(inside_a_chain(job("load")), load=HALF_DONE)
        .run_to_end()
        .edit(inside_a_chain(job("fill")))
    )
    assert scripted.restart(skip=["one.load"]).run_to_end().ran == "fill"


@both
@pytest.mark.parametrize(
    ("ending", "steps", "ran"),
    [
        (CRASH, ["a", "fill", "z"], "fill z"),
        (HALF_DONE, ["a", "z"], "z"),
        (HALF_DONE, ["load", "z"], "load z"),
        (HALF_DONE, ["a", "new", "load", "z"], "new load z"),
    ],
    ids=["renamed with no progress", "removed", "a completed one removed", "added"],
)
def test_other_edits_are_taken(shape, ending, steps, ran):
    scripted = ScriptedRun(shape(job("a", "load", "z")), load=[ending, 0]).run_to_end()
    assert scripted.edit(shape(job(*steps))).restart().run_to_end().ran == ran


@both
def test_a_split_may_be_renamed(shape):
    before, after = (shape(job(step(name, split=["f"]), "z", f=["a"])) for name in "st")
    assert ScriptedRun(before, z=[CRASH, 0]).run_to_end().edit(after).restart().run_to_end().ran == "z"


@pytest.mark.parametrize("kill", KILLS, ids=lambda result: result.reason.value)
@pytest.mark.parametrize("between", [[], [failed(Reason.START_FAILED, "")]], ids=["at once", "later"])
def test_partitions_cannot_be_added_after_a_kill_that_left_no_report(kill, between):
    scripted = ScriptedRun(job("load"), load=[kill, *between]).run_to_end()
    for _ in between:
        scripted.restart().run_to_end()
    scripted.edit(job(step("load", partitions={"count": 2})))
    assert "would be repeated" in scripted.restart().refusal


def test_nor_removed_if_any_partition_was_killed():
    scripted = ScriptedRun(
        job(step("load", partitions={"count": 2})), load_0=CRASH, load_1=KILLS[0]
    ).run_to_end()
    assert "would be repeated" in scripted.edit(job("load")).restart().refusal


@both
def test_from_a_step_after_the_failed_one_is_refused_and_names_all_that_would_run(shape):
    scripted = ScriptedRun(shape(job("a", "b", "c", "d", last=["z"])), b=CRASH).run_to_end()
    assert "d comes after b, c, which has not completed" in scripted.restart(from_="d").refusal
    assert "d comes after c," in scripted.restart(from_="d", skip=["b"]).refusal
    assert "`skip`" in scripted.restart(from_="z").refusal
    assert scripted.status.execution == 1
    assert scripted.restart(from_="d", skip=["b", "c"]).run_to_end().ran == "d z"


def test_the_same_holds_behind_a_step_that_always_runs():
    scripted = ScriptedRun(job(step("a", rerunIfCompleted=True), "b", "c"), b=CRASH).run_to_end()
    assert "c comes after b," in scripted.restart(from_="c").refusal
    assert scripted.restart(from_="c", skip=["b"]).run_to_end().ran == "a c"


@both
def test_from_may_follow_a_failure_that_stands_or_lies_in_another_flow(shape):
    spec = job(step("a", when("FAILED", "s")), step("s", split=["f", "g"]), f=["b"], g=["c"])
    scripted = ScriptedRun(shape(spec), a=CRASH, b=[CRASH, 0]).run_to_end().restart(from_="c").run_to_end()
    assert (sorted(scripted.ran.split()), scripted.outcome[0]) == (["b", "c"], "Completed")


def test_and_for_the_steps_of_a_chains_jobs():
    spec = {"jobs": [{"name": "one", "job": job("a", "b")}, {"name": "two", "job": job("c", "d")}]}
    scripted = ScriptedRun(spec, a=CRASH).run_to_end()
    assert "b comes after a," in scripted.restart(from_="one.b").refusal
    assert "two comes after one," in scripted.restart(from_="two.d").refusal
    assert "d comes after c," in scripted.restart(from_="two.d", skip=["one"]).refusal
    assert scripted.restart(from_="two", skip=["one.a"]).run_to_end().ran == "b c d"
