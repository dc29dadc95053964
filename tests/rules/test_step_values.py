"""Which value `job.result_of` gives: that of the result which stands, or an error."""

import random

import pytest

from batchline.flow.results import completed, ended_with
from batchline_operator.store.records import DamagedRecordError
from batchline_operator.store.step_values import NoValueError
from tests.support.fan_outs import StoredRun
from tests.support.scripted_run import CRASH, code, job, label, step, when


def test_a_partitioned_steps_values_are_in_order_however_they_ended(tmp_path):
    run = StoredRun(
        job(step("p", partitions={"count": 3}, retry={"limit": 1, "backoffSeconds": 0}), "z"), tmp_path
    )
    run.give("p.2", "c").give("p.0", "failed", ended_with(4, [0])).give("p.1", None).give("p.0", "a")
    assert run.read("z", "p") == ["a", None, "c"]


def test_a_step_with_no_partitions_to_run_gives_an_empty_list(tmp_path):
    assert StoredRun(job(step("p", partitions={"values": []}), "z"), tmp_path).read("z", "p") == []


@pytest.mark.parametrize("options", [{"from_": "a"}, {"only": ["a", "z"]}])
def test_a_step_that_ran_again_and_set_nothing_does_not_give_its_old_value(tmp_path, options):
    run = StoredRun(job("a", "z"), tmp_path).give("a", "old").give("z").restart(**options).give("a")
    with pytest.raises(NoValueError, match="Step a completed without setting"):
        run.read("z", "a")


def test_fewer_partitions_than_before_give_fewer_values(tmp_path):
    def spec(count):
        return job(step("p", partitions={"count": count}), "z")

    run = StoredRun(spec(3), tmp_path).give("p.0", 1).give("p.1", 1).give("p.2", 1).give("z")
    assert run.edit(spec(2)).restart(from_="p").give("p.0", 2).give("p.1", 2).read("z", "p") == [2, 2]


def test_an_end_code_that_a_transition_takes_has_its_value(tmp_path):
    run = StoredRun(job(step("a", code(4, "z")), "z"), tmp_path).give("a", "warned", ended_with(4, [0]))
    assert run.read("z", "a") == "warned"


def test_a_step_that_failed_or_was_skipped_has_none(tmp_path):
    run = StoredRun(job("a", "z", last=["f"]), tmp_path).give("a", "half", ended_with(4, [0]))
    with pytest.raises(LookupError, match="Step a has no result to read: it failed"):
        run.read("f", "a")
    with pytest.raises(LookupError, match="it has not run"):
        run.read("f", "z")
    with pytest.raises(LookupError, match="it was skipped"):
        run.give("f").restart(skip=["a"]).read("z", "a")


def test_a_step_that_only_an_earlier_route_passed_has_none(tmp_path):
    spec = job(step("a", when("SHORT", "z"), when("*", "b"), rerunIfCompleted=True), "b", "z")
    run = StoredRun(spec, tmp_path).give("a").give("b", "old").give("z", result=CRASH)
    with pytest.raises(LookupError, match="Step b has no result to read: it has not run"):
        run.restart().give("a", result=completed("SHORT")).read("z", "b")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("left", "No step 'left' ends before this one starts"),
        ("right", "No step 'right'"),
        ("z", "No step 'z'"),
        ("frist", "did you mean first?"),
    ],
)
def test_only_a_step_that_comes_before_can_be_read_even_if_another_has_ended(tmp_path, name, cause):
    spec = job("first", step("s", split=["x", "y"]), "z", x=["left"], y=["before", "right"])
    run = StoredRun(spec, tmp_path).give("first", 1).give("left", 2).give("before")
    with pytest.raises(ValueError, match=cause):
        run.read("right", name)
    assert run.give("right").read("z", "left") == 2


@pytest.mark.parametrize("partitions", [{}, {"partitions": {"count": 1}}])
def test_a_lost_record_is_not_replaced_by_an_earlier_one(tmp_path, partitions):
    run, name = StoredRun(job(step("a", **partitions), "z"), tmp_path), "a.0" if partitions else "a"
    run.give(name, "old").give("z").restart(from_="a").give(name, "new")
    (path,) = tmp_path.glob("state/*/steps/a/**/execution.2.*.json")
    path.unlink()
    with pytest.raises(DamagedRecordError, match="missing from the volume"):
        run.read("z", "a")


@pytest.mark.parametrize("seed", range(12))
def test_through_any_restarts_a_read_gives_what_the_last_run_of_a_step_set(tmp_path, seed):
    dice, last, reads = random.Random(seed), {}, 0
    steps = [
        step("a", rerunIfCompleted=seed % 2 == 0),
        step("p", partitions={"over": "a", "parallelism": 2}, retry={"limit": 1, "backoffSeconds": 0}),
        step("z"),
    ]
    run, items = StoredRun(job(*steps), tmp_path), None
    while reads < 3:
        if run.status.result:
            options = dice.choice([{}, {}, {"from_": "a"}, {"from_": "p"}, {"only": ["a"]}, {"only": ["z"]}])
            execution = run.status.execution
            if run.restart(**options).status.execution > execution and "from_" in options:
                items = None
            run.annotate(restart=None, restart_with=None)
            continue
        task = dice.choice(run.running)
        value = [dice.random() for _ in range(dice.randrange(4))]
        if task.attempt.step != "a" and items is None:
            items = last["a"]
        if task.attempt.step == "p":
            assert (float(task.item), task.partitions) == (items[task.attempt.partition], len(items))
        if task.attempt.step == "z":
            assert run.read(task, "a") == last["a"]
            assert run.read(task, "p") == [last[f"p.{index}"] for index in range(len(items))]
            reads += 1
        last[label(task)] = value
        run.give(task, value, dice.choice([completed(), completed(), CRASH, ended_with(4, [0])]))
