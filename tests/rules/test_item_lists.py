"""A step that fans out over `values`, or `over` an earlier step's result."""

import json
from dataclasses import replace

import pytest

from batchline.flow.results import Reason
from batchline_operator.api.item_lists import ItemList, ListRequest
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.store import item_lists
from tests.support.decisions import new_job, pod_of, run_pass, spec_of
from tests.support.fan_outs import UNSET, StoredRun, largest_status
from tests.support.scripted_run import CRASH, ScriptedRun, job, step, when

TWO = ItemList(('"north"', '"south"'))
AWAY = Waiting("It waits for the store server.", timed=True)


def listing(*values, **fields):
    return job(step("p", partitions={"values": [*values], "parallelism": 2}, **fields), "z")


def over(*transitions, **fields):
    return job(step("a", *transitions), step("p", partitions={"over": "a"}, **fields), "z")


def test_each_partition_has_its_item_which_is_never_read_as_a_reference(tmp_path):
    spec = over(args=["$(item)", "$(partition):$(item):$(params.x)"]) | {"parameters": {"x": "$(item)"}}
    run = StoredRun(spec, tmp_path).give("a", ["$(params.x) é", {"id": [1, None]}, ""])
    assert [task.args for task in run.running] == [
        ["$(params.x) é", "0:$(params.x) é:$(item)"],
        ['{"id":[1,null]}', '1:{"id":[1,null]}:$(item)'],
        ["", "2::$(item)"],
    ]
    assert [each.title for each in run.node("p").partitions.active][1:] == ['1 ({"id":[1,null]})', '2 ("")']


def test_in_a_job_with_no_list_it_stays_as_typed():
    scripted = ScriptedRun(job(step("p", partitions={"count": 1}, args=["echo $(item)"])))
    assert (scripted.task("p.0").args, scripted.task("p.0").item) == (["echo $(item)"], None)


def test_messages_name_the_item_of_a_waiting_or_failed_partition(tmp_path):
    run = StoredRun(listing("north", "south\n" + "x" * 500, retry={"limit": 1}), tmp_path)
    run.give("p.0", result=CRASH)
    assert run.status.message.startswith("Step p: Partition 0 (north): It failed, and is retried")
    run.give("p.1", result=CRASH).wait().give("p.0").give("p.1", result=CRASH)
    assert run.status.message.startswith("Step p: Partition 1 (south xxx")
    assert len(run.node("p").partitions.failures[0].item) <= 60


@pytest.mark.parametrize(
    ("masked", "shown"), [('["a-[secret]","b"]', "a-[secret]"), ("[[secret]", "[secret]")]
)
def test_a_secret_in_an_item_stays_out_of_the_status(tmp_path, masked, shown):
    run = StoredRun(over(), tmp_path).give("a", ["a-hunter2", "b"], masked=masked)
    assert (run.task("p.0").item, run.node("p").partitions.active[0].item) == ('"a-hunter2"', shown)
    assert "hunter2" not in json.dumps(run.status.to_json())


def test_a_list_may_be_the_results_of_another_steps_partitions(tmp_path):
    spec = job(step("a", partitions={"count": 2}), step("p", partitions={"over": "a"}))
    run = StoredRun(spec, tmp_path).give("a.1", "y").give("a.0", ["x"])
    assert [task.item for task in run.running] == ['["x"]', '"y"']


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (UNSET, "Step a completed without setting job.result"),
        ({"north": 1}, "The result of step a is a dict, not a list"),
        ("north", "is a string, not a list"),
        (None, "is None, not a list"),
        (3, "is a number, not a list"),
        ([0] * 10_001, "has 10,001 items, and the limit is 10,000"),
        (["a", "x" * 32_767], "has an item of 32,769 bytes at index 1"),
        (["a\0"], "has a NUL in the item at index 0"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_result_that_is_no_fit_list_fails_the_step_until_it_is_made_again(tmp_path, value, cause):
    run = StoredRun(over(), tmp_path).give("a", value)
    assert (run.ran, run.outcome[:2]) == ("a", ("Failed", "InvalidSpec"))
    assert cause in run.status.message
    assert run.status.message.endswith('restart with {"from": "a"}.')
    assert run.restart(from_="a").give("a", [1]).ran == "a p.0"


def test_there_is_no_list_from_a_step_that_failed_or_was_skipped(tmp_path):
    run = StoredRun(over(when("FAILED", "p")), tmp_path).give("a", ["x"], CRASH)
    assert "partitions.over: Step a has no result to read: it failed." in run.status.message
    assert "it was skipped" in run.restart(skip=["a"]).status.message


def test_an_edit_changes_the_list_only_once_from_has_cleared_it(tmp_path):
    run = StoredRun(listing("north", "south"), tmp_path).give("p.0").give("p.1", result=CRASH)
    run.edit(listing("east")).restart()
    assert (run.ran, run.task("p.1").item) == ("p.1", '"south"')
    run.give("p.1").give("z").restart(from_="p")
    assert (run.ran, run.task("p.0").item) == ("p.0", '"east"')


@pytest.mark.parametrize("to_list", [False, True])
def test_an_edit_between_a_count_and_a_list_repeats_no_work_unasked(tmp_path, to_list):
    specs = [listing("north", "south"), job(step("p", partitions={"count": 2}), "z")]
    before, after = reversed(specs) if to_list else specs
    run = StoredRun(before, tmp_path).give("p.0").give("p.1", result=CRASH).edit(after)
    assert f"in partitions {'by a count' if to_list else 'over a list'}, which would" in run.restart().refusal
    assert run.restart(from_="p").task("p.0").item == ('"north"' if to_list else None)


def test_without_a_status_the_list_is_fixed_once_a_partition_has_begun(tmp_path):
    run = StoredRun(listing("north"), tmp_path)
    other = ListRequest(run.status.instance, "p", 1, values=("east",))
    assert item_lists.look_up(tmp_path, other).items == ('"east"',)
    run.give("p.0")
    assert item_lists.look_up(tmp_path, replace(other, values=("west",))).items == ('"east"',)


@pytest.mark.parametrize("damage", [b"{", None])
def test_a_lost_list_is_not_made_again_unasked(tmp_path, damage):
    run = StoredRun(listing("north", "south"), tmp_path).give("p.0").give("p.1", result=CRASH)
    (path,) = tmp_path.glob("state/*/steps/p/items.*")
    path.write_bytes(damage) if damage else path.unlink()
    assert (run.restart().ran, run.outcome[0]) == ("", "Failed")
    assert '{"from": "p"}' in run.status.message


@pytest.mark.parametrize(
    ("then", "ending"),
    [
        (lambda run: run.annotate(stop="true"), ("Stopped", "Requested")),
        (lambda run: run.wait(600), ("Failed", "StartFailed")),
        (lambda run: run.wait(900), ("Failed", "Timeout")),
    ],
)
def test_a_step_waits_for_its_list_as_it_would_for_a_runner(then, ending):
    scripted = ScriptedRun(listing("north", "south") | {"deadlineSeconds": 900}, look_up_list=lambda _: AWAY)
    assert (scripted.status.reason, scripted.status.message) == (Reason.WAITING, f"Step p: {AWAY.cause}")
    assert then(scripted).outcome[:2] == ending
    scripted.look_up_list = lambda _: TWO
    assert scripted.restart().run_to_end().ran == "p.0 p.1 z"


def test_a_job_that_begins_with_a_list_asks_for_the_server():
    waiting, decision = run_pass(new_job(listing("north", "south")), look_up_list=lambda _: AWAY)
    assert (decision.needs_server, decision.pods.create, bool(decision.wake_at)) == (True, [], True)
    started, decision = run_pass(waiting, look_up_list=lambda _: TWO)
    assert ([task.item for task in decision.pods.create], started.status.reason) == ([*TWO.items], None)


def test_a_leader_that_lacks_the_list_leaves_pods_and_offers_as_they_are():
    started, decision = run_pass(new_job(listing("north", "south")), look_up_list=lambda _: TWO)
    pod = pod_of(started, decision.pods.create[0].attempt)
    actions = run_pass(started, pod, look_up_list=lambda _: AWAY)[1].pods
    assert (actions.offers, actions.create, actions.delete) == (None, [], [])
    assert run_pass(started, pod, look_up_list=lambda _: TWO)[1].pods.offers.tasks[pod.uid].item == '"north"'


@pytest.mark.parametrize("to_list", [False, True])
def test_an_edit_that_reaches_a_waiting_step_does_not_mix_a_count_and_a_list(to_list):
    specs = [listing("north", "south"), job(step("p", partitions={"count": 3}), "z")]
    before, after = reversed(specs) if to_list else specs
    waiting = run_pass(new_job(before), look_up_list=lambda _: TWO)[0]
    edited, decision = run_pass(waiting, spec=spec_of(after), look_up_list=lambda _: TWO)
    assert (edited.status.reason, decision.pods.create) == (Reason.INVALID_SPEC, [])


@pytest.mark.exhaustive
def test_ten_thousand_long_items_with_many_failures_fit_the_status():
    assert largest_status(10_000) < 256_000
