import json
import random
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import pytest

from batchline.flow.ranges import Ranges
from batchline.flow.results import Counts, Reason, completed, failed
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.control.job.attempt_states import Ended
from batchline_operator.control.pods.pending import Refusal
from batchline_operator.control.restart.next_execution import restarted_status
from batchline_operator.control.restart.refusals import RefusedError
from tests.support.decisions import START, new_job, run_pass, spec_of
from tests.support.scripted_run import CRASH, STOPPED, ScriptedRun, code, job, step, when


def partitioned(count, *transitions, parallelism=2, **fields):
    return job(
        step("p", *transitions, partitions={"count": count, "parallelism": parallelism}, **fields), "z"
    )


def test_partitions_run_a_few_at_a_time_with_their_own_arguments():
    scripted = ScriptedRun(partitioned(3, args=["part-$(partition)"]))
    assert scripted.ran == "p.0 p.1"
    assert scripted.end("p.1").ran == "p.0 p.1 p.2"
    assert (scripted.task("p.2").args, scripted.task("p.2").partitions) == (["part-2"], 3)
    assert scripted.run_to_end().node("p").partitions.completed_indexes == "0-2"


@pytest.mark.parametrize(
    ("count", "script", "result"),
    [
        (0, {}, (0, "COMPLETED")),
        (2, {"p_0": "A", "p_1": "A"}, (0, "A")),
        (3, {"p_0": 4, "p_1": -6}, (-6, "MIXED")),
    ],
)
def test_the_step_has_their_worst_end_code_and_their_exit_status_if_they_agree(count, script, result):
    node = ScriptedRun(partitioned(count, successCodes=[4, -6]), **script).run_to_end().node("p")
    assert (node.phase.value, node.end_code, node.exit_status) == ("Completed", *result)


def test_a_failure_waits_for_the_rest_and_no_end_code_can_route_it():
    scripted = ScriptedRun(partitioned(4, code(4, "z")), p_0=4, p_2=CRASH).run_to_end()
    assert (scripted.ran, scripted.outcome) == ("p.0 p.1 p.2 p.3", ("Failed", "EndCode", 4, "4"))
    assert scripted.status.message.startswith("Step p: Partition 0: End code 4")
    assert scripted.node("p").partitions.completed_indexes == "1,3"
    assert scripted.node("p").partitions.failed_indexes == "0,2"
    assert ScriptedRun(partitioned(2, when("FAILED", "z")), p_0=CRASH).run_to_end().ran == "p.0 p.1 z"


def test_each_partition_has_its_own_retries():
    scripted = ScriptedRun(partitioned(2, retry={"limit": 1}), p_0=[CRASH, 0], p_1=[CRASH, 0]).run_to_end()
    assert (scripted.ran, scripted.outcome[0]) == ("p.0 p.1 p.0 p.1 z", "Completed")


def test_if_no_partition_can_start_the_rest_are_not_tried():
    started, decision = run_pass(new_job(partitioned(1000)))
    status = run_pass(
        started, refusals={task.attempt: Refusal(403, "denied") for task in decision.pods.create}
    )[0].status
    assert (status.reason, status.steps[0].partitions.failed) == (Reason.START_FAILED, 2)


@pytest.mark.parametrize(
    ("output", "ran"), [("2\n", "a p.0 p.1"), ("10001", "a"), ("-1", "a"), ("two", "a"), ("", "a")]
)
def test_the_count_can_be_an_output(output, ran):
    spec = job("a", step("p", partitions={"count": "$(steps.a.n)"}))
    scripted = ScriptedRun(spec, a=replace(completed(), outputs={"n": output})).run_to_end()
    assert (scripted.ran, scripted.status.reason) == (ran, Reason.INVALID_SPEC if ran == "a" else None)


def test_a_restart_runs_only_the_unfinished_and_keeps_the_count_and_the_item_counts():
    def items(result, number):
        return replace(result, items=Counts(read=number))

    scripted = ScriptedRun(
        partitioned(4), p_0=items(completed(), 10), p_1=[items(CRASH, 3), items(completed(), 10)]
    )
    scripted.end("p.0").end("p.1").annotate(stop="true").end("p.2", STOPPED).end("p.3")
    assert (scripted.outcome[0], scripted.node("p").items.read) == ("Stopped", 13)
    scripted.edit(partitioned(9)).restart().run_to_end()
    assert (scripted.ran, scripted.outcome[0], scripted.node("p").items.read) == (
        "p.1 p.2 z",
        "Completed",
        20,
    )


def test_ten_thousand_in_the_worst_order_fit_a_small_status():
    scripted, largest = ScriptedRun(partitioned(10_000, parallelism=250)), 0
    while scripted.running:
        for task in scripted.running:
            result = failed(Reason.EXCEPTION, "x" * 1000) if task.attempt.partition % 2 else completed()
            scripted.attempt_states["job"][task.attempt] = Ended(
                result, scripted.now, scripted.now, f"node-{task.attempt.partition}"
            )
        scripted.running.clear()
        largest = max(largest, len(json.dumps(scripted.reconcile().status.to_json())))
    partitions = scripted.node("p").partitions
    assert (len(scripted.tasks), partitions.completed, partitions.failed) == (10_000, 5000, 5000)
    assert largest < 128 * 1024


def test_ranges_are_sets():
    dice = random.Random(1)
    for _ in range(200):
        left, right = ({dice.randrange(30) for _ in range(dice.randrange(30))} for _ in range(2))
        both = Ranges.parse(str(Ranges().plus(left))) | Ranges().plus(right)
        assert len(both) == len(left | right)
        assert list(both.missing_below(25)) == sorted({*range(25)} - left - right)


WHOLE, SAVED = job("p", "z"), replace(CRASH, checkpointed=True)


@pytest.mark.parametrize(
    ("before", "script", "after", "refused"),
    [
        (WHOLE, {"p": SAVED}, partitioned(2), True),
        (WHOLE, {"p": failed(Reason.LOST, "")}, partitioned(2), True),
        (partitioned(2), {"p_1": CRASH}, WHOLE, True),
        (WHOLE, {"p": CRASH}, partitioned(2), False),
        (partitioned(1), {"p_0": CRASH}, WHOLE, False),
    ],
)
def test_adding_or_removing_partitions_repeats_no_progress_unasked(before, script, after, refused):
    status = ScriptedRun(before, **script).run_to_end().status
    restart = partial(restarted_status, status, spec_of(after), now=START)
    with pytest.raises(RefusedError, match="would be repeated") if refused else nullcontext():
        assert restart(RestartWith()).execution == 2
    assert restart(RestartWith.model_validate({"from": "p"})).execution == 2
