"""A running step's rate and time left: as its runner works them out, and as `status` shows them."""

import random
from datetime import timedelta
from decimal import Decimal

import pytest

import batchline
from batchline.flow.results import Counts
from batchline.protocol.pace import Pace
from batchline.runner.pace_meter import PaceMeter
from batchline.sdk import item_counter
from batchline.sdk.item_counter import Reading
from batchline.volume.checkpoint import Checkpoint
from batchline_operator.cli import text
from batchline_operator.control import step_progress
from batchline_operator.store import paces
from tests.support.scripted_run import CRASH, ScriptedRun, job, step


def commit(items, fraction, *, done=False, before=()):
    counts = vars(Counts(read=items, committed=items))
    return Checkpoint(loops=[*before, {"counts": counts, "fraction": fraction, "done": done}])


def own(done, total=None, earlier=0):
    return Reading(done, total, earlier, 0)


def test_after_a_resume_only_this_attempts_items_count_and_then_not_its_start_up():
    meter = PaceMeter(commit(9000, 0.9), now=100)
    assert meter.pace(101) == Pace(fraction=0.9)
    meter.note(commit(9100, 0.91), None, 110)
    assert meter.pace(110) == pytest.approx((None, None, 0.91, 10, 90))
    meter.note(commit(9200, 0.92), None, 111)
    assert meter.pace(111) == pytest.approx((None, None, 0.92, 100, 8))


@pytest.mark.parametrize("seed", range(30))
def test_a_steady_loop_has_its_true_rate_and_time_left_wherever_it_began(seed):
    dice = random.Random(seed)
    first, size, gap = dice.randrange(10**6), dice.randrange(1, 5000), dice.choice([0.05, 0.3, 7, 900])
    total, uses_process = first + 400 * size, dice.random() < 0.5
    meter = PaceMeter(commit(first, first / total) if uses_process else None, 0)
    for number in range(1, dice.randrange(10, 399)):
        done, now = first + number * size, number * gap
        meter.note(*((commit(done, done / total), None) if uses_process else (None, own(done, total))), now)
    pace = meter.pace(now)
    assert pace[2:] == pytest.approx((done / total, size / gap, (total - done) / size * gap))
    assert Pace.parse(pace.encode()) == pytest.approx(pace, abs=1e-6)


def test_the_rate_follows_the_last_half_minute_and_falls_while_nothing_moves():
    meter = PaceMeter(None, 0)
    for now in range(200):
        meter.note(None, own(1000 * min(now, 100) + 10 * max(0, now - 100), 200_000), now)
    assert meter.pace(199).rate == meter.pace(200).rate == pytest.approx(10)
    assert meter.pace(200).seconds_left == pytest.approx(meter.pace(199).seconds_left - 1)
    assert meter.pace(500).rate < 1


def test_it_follows_the_loop_that_began_last():
    meter, first = PaceMeter(None, 0), commit(100, 1, done=True)
    assert meter.pace(0) is None
    meter.note(commit(0, 0), None, 0)
    meter.note(first, None, 1)
    assert meter.pace(1) == Pace()
    for now in (2, 3):
        meter.note(first, own(now), now)
    assert meter.pace(3) == Pace(done=3, rate=1)
    for now in (4, 5):
        meter.note(commit(7 * now, "half", before=first.loops), own(3), now)
    assert meter.pace(5) == Pace(rate=7)


@pytest.mark.parametrize(
    ("calls", "items"),
    [
        ([1, 2, 3], 3),
        ([500, 501, 510], 10),
        ([1, 10, 9, 11], 11),
        ([0, 100, 1, 50], 150),
        ([Decimal(0), 2.5], 2.5),
    ],
    ids=["from one", "resumed", "threads out of order", "two loops", "other numbers"],
)
def test_an_attempts_items_are_those_that_it_did_itself(calls, items):
    with batchline.stand_in() as context:
        for done in calls:
            context.progress(done, 600)
        reading = item_counter.read(item_counter.counter_path(context._stop_flag))
        assert (reading.done, reading.total, reading.items) == (calls[-1], 600, items)
        assert (context.checkpoint, context.resuming) == (None, False)


@pytest.mark.parametrize(
    ("done", "total", "error"),
    [("1", 2, TypeError), (1, [], TypeError), (-1, 2, ValueError), (1, float("nan"), ValueError)],
)
def test_progress_names_what_it_cannot_take(done, total, error):
    with batchline.stand_in() as context, pytest.raises(error, match="progress takes numbers from 0"):
        context.progress(done, total)


def test_progress_goes_unreported_if_its_file_cannot_be_made(tmp_path):
    item_counter.ItemCounter(path := tmp_path / "missing" / "progress").set(1, 2)
    assert item_counter.read(path) is None


def test_a_silent_runners_rate_is_dropped_and_a_malformed_pace_is_ignored(tmp_path):
    for sent in (Pace(5, 10, 0.5, 1, 5).encode(), "nan,1", "-1", "x"):
        paces.save(tmp_path, sent, 1000)
    data = (tmp_path / paces.NAME).read_bytes()
    assert (paces.parse(data, 1001), paces.parse(data, 1020)) == (
        (5, 10, 0.5, 1, 5),
        (5, 10, 0.5, None, None),
    )


def notes(scripted, *answers, after=0):
    node = scripted.node("p")
    assert len(step_progress.questions("job", node)) == len(answers)
    now = scripted.now + timedelta(seconds=after)
    return ", ".join(text.progress_notes(step_progress.of_step(node, answers, now))).partition("] ")[2]


def partitioned(count):
    return ScriptedRun(job(step("p", partitions={"count": count, "parallelism": 2}))).reconcile()


def test_a_step_shows_its_own_numbers_or_its_checkpoints_fraction():
    scripted = ScriptedRun(job("p")).reconcile()
    assert (
        notes(scripted, {"pace": [4200, 10**4, 0.42, 1300.4, 4.5]})
        == "42%, 4,200 of 10,000, 1,300 items/s, 5s left"
    )
    assert (
        notes(scripted, {"fraction": 0.5, "pace": [None, None, 0.4, 0.1, 4000]})
        == "50%, 6 items/min, 1h6m left"
    )
    assert notes(scripted, {"fraction": 0.5}) == "50%"


@pytest.mark.parametrize(
    ("count", "shown"), [(2, "37%, 30 items/s, 30s left"), (5, "15%, 30 items/s, 1m40s left")]
)
def test_partitions_add_up_their_rates_and_those_that_wait_take_their_turns(count, shown):
    answers = ({"pace": [None, None, 0.5, 10, 20]}, {"pace": [None, None, 0.25, 20, 30]})
    assert notes(partitioned(count), *answers) == shown


def test_resumed_partitions_that_end_at_once_do_not_shorten_the_time_of_those_to_come():
    scripted = partitioned(5).end("p.0").reconcile()
    assert notes(scripted, {"pace": [None, None, 0.75, 10, 25]}, {}, after=2) == "35%, 10 items/s, 3m20s left"


def test_partitions_that_report_nothing_are_timed_by_those_that_ended_in_this_execution():
    scripted = partitioned(100)
    assert notes(scripted, {}, {}, after=5) == "0%"
    for index in range(90):
        scripted.end(f"p.{index}")
    for index in range(90, 100):
        scripted.end(f"p.{index}", CRASH)
    scripted.wait(3600).restart().reconcile().end("p.90").end("p.91").reconcile()
    assert notes(scripted, {}, {}, after=20) == "92%, 6 partitions/min, 1m20s left"
