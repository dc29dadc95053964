"""The record of dates, InOrder and backfills."""

from dataclasses import replace

import pytest

from batchline.flow.results import Phase, Reason
from batchline_operator.api.annotation_keys import ABANDON, BACKFILL, INSTANCE
from batchline_operator.api.kinds import JOB
from batchline_operator.api.run_status import RestoredFrom
from tests.support.schedules import DAY, HOUR, Nights, march

COMPLETED, FAILED, STOPPED, ABANDONED = Phase.COMPLETED, Phase.FAILED, Phase.STOPPED, Phase.ABANDONED
PRUNED_AT_ONCE = {"completed": 0, "restartable": 1}
TENTH = "2027-03-10T12:00"


def only(nights, phase):
    (run,) = nights.with_phase(phase)
    return run


def test_a_failed_date_stays_shown_whatever_later_runs_do_until_it_is_abandoned():
    nights = Nights(historyLimits=PRUNED_AT_ONCE).turn(HOUR).finish(FAILED)
    nights.turn(DAY).finish(FAILED).turn(DAY).finish()
    assert (nights.letters, nights.status.failed_dates, len(nights.runs)) == ("FFC", [march(1), march(2)], 1)
    assert nights.abandon_date(1).abandon_date(2).abandon_date(3).letters == "AFC"
    assert [event.message for event in nights.events[-2:]] == [
        f"{ABANDON} was refused: 2027-03-02 still has a run. Abandon that, s-20270302-0100.",
        f"{ABANDON} was refused: 2027-03-03 is Completed, not Failed or Stopped.",
    ]
    assert nights.end(only(nights, FAILED), ABANDONED).turn().status.failed == 0


def test_an_abandon_annotation_that_stays_does_not_abandon_a_later_failure():
    nights = Nights().turn(HOUR)
    nights.runs.clear()
    nights.turn().abandon_date(1).submit(march(1)).turn().runs.clear()
    assert nights.turn().letters == nights.create(nights.schedule.annotations).letters == "F"


@pytest.mark.parametrize(("first", "second"), [(FAILED, COMPLETED), (COMPLETED, FAILED)])
def test_a_dates_last_run_decides_even_once_it_is_gone_and_the_schedule_is_created_again(first, second):
    nights = Nights().turn(HOUR).finish(first).submit(march(1)).turn().finish(second)
    del nights.runs[only(nights, second).name]
    assert nights.turn().letters == nights.turn(HOUR).create().letters == second.value[0]


def test_a_restored_copy_leaves_a_completed_date_alone_until_it_is_restarted():
    nights = Nights().turn(HOUR).finish().turn(HOUR)
    run = only(nights, COMPLETED)
    looking = JOB.status(
        phase=Phase.PENDING, restored=RestoredFrom(instance=run.instance, generation=1, found=False)
    )
    nights.runs = {run.name: replace(run, uid="copy", status=looking, annotations={INSTANCE: run.instance})}
    assert nights.create().letters == "C"
    assert (
        nights.change(nights.runs[run.name], execution=1).end(nights.runs[run.name], FAILED).turn().letters
        == "C"
    )
    assert nights.restart(nights.runs[run.name]).turn().letters == "R"


@pytest.mark.parametrize("result", [FAILED, STOPPED])
@pytest.mark.parametrize("cure", ["restart", "abandon", "submit", "abandon the date"])
def test_in_order_waits_for_the_date_before(result, cure):
    nights = Nights(overlap="InOrder", catchUp=0).turn(HOUR).finish(result).turn(2 * DAY + HOUR)
    run = only(nights, result)
    assert (nights.days, nights.status.reason) == ([1], Reason.AWAITING)
    assert nights.status.message.endswith(f"is {result.value}. Restart or abandon its run, {run.name}.")
    if cure == "restart":
        nights.restart(run)
    elif cure == "abandon":
        nights.end(run, ABANDONED)
    else:
        nights.runs.clear()
        assert "`batchline abandon s --date 2027-03-01`" in nights.turn().status.message
        nights.submit(march(1)) if cure == "submit" else nights.abandon_date(1)
    assert (nights.turn().finish_all().days[-2:], nights.letters[1:]) == ([2, 3], "CC")


def test_in_order_drops_no_date_after_a_long_outage_or_a_suspension():
    nights = Nights(overlap="InOrder", historyLimits=PRUNED_AT_ONCE).turn(120 * DAY)
    assert nights.decision.wake_at is None  # A time in the past would wake it without end.
    nights.edit(suspend=True).finish().turn(10 * DAY).edit(suspend=False)
    assert (nights.finish_all().started, nights.reasons()) == ([march(n) for n in range(1, 131)], [])


@pytest.mark.parametrize(("before", "after"), [(1, 3), (3, 1)])
def test_in_order_runs_a_date_once_when_its_time_of_day_is_moved_past_now(before, after):
    nights = Nights(overlap="InOrder", schedule=f"0 {before} * * *").turn(2 * HOUR).finish()
    assert nights.edit(schedule=f"0 {after} * * *").turn(DAY + 2 * HOUR).finish_all().days == [1, 2]


def test_the_dates_that_wait_can_be_dropped_as_the_manual_says():
    nights = Nights(overlap="InOrder").turn(5 * DAY).edit(overlap="Skip", suspend=True).finish()
    assert nights.edit(overlap="InOrder", suspend=False).turn(HOUR).finish_all().days == [1, 6]


@pytest.mark.parametrize("overlap", ["Skip", "Wait", "Allow", "InOrder"])
def test_a_backfill_runs_one_date_at_a_time_and_pauses_at_a_failure(overlap):
    nights = Nights(TENTH, overlap=overlap, calendar={}).backfill(3, 12).finish().finish().finish(FAILED)
    assert (nights.days, nights.status.backfill.phase, nights.status.failed) == ([3, 4, 5], "Paused", 1)
    backfill = nights.restart(only(nights, FAILED)).turn().finish_all().status.backfill
    assert nights.days == [3, 4, 5, 8, 9, 10]
    assert (backfill.phase, backfill.message) == ("Completed", "It started 6 runs.")
    assert (
        nights.runs[max(nights.runs)].spec.parsed.parameters["scheduledTime"] == "2027-03-10T01:00:00+00:00"
    )


def test_a_backfill_repeats_a_date_only_with_again_and_says_what_it_left_out():
    nights = Nights(TENTH).backfill(2, 2).finish().backfill(1, 3).finish_all()
    assert (nights.days, nights.status.backfill.left_out) == ([2, 1, 3], 1)
    assert "left out for lack of --again: 1" in nights.status.backfill.message
    assert nights.backfill(2, 3, "again").finish_all().days == [2, 1, 3, 2, 3]


@pytest.mark.parametrize(("overlap", "days"), [("Skip", [9, 11, 10]), ("InOrder", [9, 10, 11])])
def test_a_time_that_comes_during_a_backfill_runs_once(overlap, days):
    nights = Nights(TENTH, overlap=overlap).backfill(9, 20, "again").turn(13 * HOUR)
    assert nights.finish_all().days == days


def test_no_time_is_skipped_however_long_a_backfills_run_takes():
    nights = Nights(TENTH).backfill(1, 1).until("2027-03-11T01:00").until("2027-03-12T01:00")
    assert (nights.until("2027-03-13T01:00").status.skipped, nights.days) == (0, [1])
    assert nights.finish_all().days == [1, 11, 12, 13]


def test_a_cancelled_backfill_starts_no_more_and_makes_way_for_another():
    nights = Nights(TENTH).backfill(1, 5).backfill(7, 8)
    assert "has not ended. Cancel it first" in nights.status.refused_backfill.message
    nights.annotate(BACKFILL, "cancel").turn().finish()
    assert (nights.status.backfill.phase, nights.days) == ("Cancelled", [1])
    assert nights.backfill(7, 8).finish_all().days == [1, 7, 8]


@pytest.mark.parametrize(
    ("spec", "value", "cause"),
    [
        ({}, "2027-03-02..2027-03-01", "before it begins"),
        ({}, "2027-02-30", "'2027-02-30' is not a date"),
        ({}, "2000-01-01..2027-01-01", "over the limit of 3,660"),
        ({}, "2027-03-01 twice", "must be FIRST..LAST"),
        ({}, "cancel", "no backfill to cancel"),
        ({"schedule": "@hourly"}, "2027-03-01", "more than once a day"),
        ({"schedule": None}, "2027-03-01", "has no `schedule`"),
        ({"timeZone": "Mars"}, "2027-03-01", "spec is invalid"),
    ],
)
def test_a_bad_request_is_refused_once(spec, value, cause):
    nights = Nights(TENTH, **spec).annotate(BACKFILL, value).turn().turn()
    assert cause in nights.status.refused_backfill.message
    assert (nights.started, nights.reasons().count("Refused")) == ([], 1)


@pytest.mark.parametrize("zone", ["UTC", "Mars"])
def test_a_request_that_is_restored_with_its_schedule_runs_nothing(zone):
    nights = Nights(TENTH, timeZone=zone).create({BACKFILL: "2027-03-01 again"})
    assert nights.edit(timeZone="UTC").started == []


def test_a_schedule_that_is_created_again_waits_to_read_its_dates():
    nights = Nights(overlap="InOrder").turn(HOUR).finish().turn(DAY).turn(HOUR)
    nights.runs, nights.is_server_up = {}, False
    nights.create().backfill(1, 1).turn(DAY)
    assert (nights.days, "store server" in nights.status.message) == ([1, 2], True)
    nights.is_server_up = True
    assert (nights.turn().days, nights.letters, nights.status.backfill.left_out) == ([1, 2], "CF", 1)


def test_the_dates_of_a_damaged_copy_do_not_pass_for_new_once_it_is_removed():
    nights = Nights(TENTH)
    nights.claim_trouble = "s.json is damaged."
    status = nights.create().backfill(1, 2).status
    assert status.message == status.backfill.message == "s.json is damaged."
    nights.claim_trouble = None
    assert (nights.turn().started, nights.status.backfill.left_out, nights.status.message) == ([], 2, "")


@pytest.mark.parametrize(
    "spec", [{}, {"overlap": "InOrder"}, {"calendar": {"holidays": ["US"]}, "workday": 1}]
)
def test_an_idle_schedule_makes_no_writes(spec):
    nights = Nights(**spec).turn(HOUR).finish(FAILED).backfill(1, 1)
    nights.now += 12 * HOUR
    assert not nights.one_pass()
    assert nights.decision.wake_at > nights.now + HOUR
