"""What a schedule's grid says of each date and job, while the run exists and once it has been pruned."""

from datetime import date

import pytest

from batchline_operator.console.schedule_view import plan_of
from batchline_operator.remote import pruned_runs, schedule_grid
from tests.support.approvals import approval
from tests.support.scheduled_runs import DatedRuns, may
from tests.support.schedules import Nights, at
from tests.support.scripted_run import CRASH, as_chain, job, step, when

FLOW = job("a", "b", "c")
KINDS = pytest.mark.parametrize("work", [{"job": FLOW}, {"chain": as_chain(FLOW)}], ids=["job", "chain"])


def column(nights, day, *, trail="whole"):
    """The date's result, and then each job's state. An `old` trail has no chain's entries, and no skips."""
    records, plan = [*nights.records.values()], plan_of(nights.schedule)
    if trail == "old":
        records = [
            each.with_changes(skipped=None, steps=each.steps * (each.kind == "BatchJob")) for each in records
        ]
    recorded = pruned_runs.runs_in(records, "s", plan) if trail else None
    runs = [*nights.runs.values()]
    _, (found,) = schedule_grid.build_grid(nights.status, plan, [may(day)], runs, nights.jobs_of, recorded)
    return ", ".join(each.state for each in (found.result, *found.cells))


@KINDS
def test_a_failed_date_shows_which_job_failed(work):
    nights = DatedRuns(**work)
    run = nights.run(1, b=9)
    assert column(nights, 1) == "Failed, Completed, Failed, Not reached"
    assert column(nights, 2) == "No run, No run, No run, No run"
    nights.prune(run)
    assert column(nights, 1) == column(nights, 1, trail="old") == "Failed, Completed, Failed, Unknown"
    assert column(nights, 1, trail=None) == "Failed, Unknown, Unknown, Unknown"


@KINDS
def test_what_a_restart_skipped_is_skipped(work):
    nights = DatedRuns(**work)
    run = nights.play(nights.run(1, b=9).restart(skip=["b"]))
    expected = "Partly skipped, Completed, Skipped, Completed"
    assert column(nights, 1) == expected
    nights.prune(run)
    assert column(nights, 1) == column(nights, 1, trail="old") == expected


def test_a_job_whose_only_step_was_skipped_is_skipped():
    nights = DatedRuns(chain=as_chain(FLOW))
    run = nights.play(nights.run(1, b=9).restart(skip=["b.main"]))
    expected = "Partly skipped, Completed, Skipped, Completed"
    assert column(nights, 1) == expected
    nights.prune(run)
    assert column(nights, 1) == column(nights, 1, trail="old") == expected


@pytest.mark.parametrize(
    ("first", "crash", "skip", "expected"),
    [
        ("x", 0, ["load.y"], "Partly skipped, Partly skipped"),
        (step("x", when("FAILED", "y")), CRASH, [], "Completed, Partly failed"),
        (step("x", when("FAILED", "y")), CRASH, ["load.y"], "Partly skipped, Partly failed"),
    ],
)
def test_a_job_that_completed_with_a_step_skipped_or_failed_says_so(first, crash, skip, expected):
    nights = DatedRuns(chain={"jobs": [{"name": "load", "job": job(first, "y")}]})
    run = nights.run(1, x=crash, y=9 if skip else 0)
    if skip:
        nights.play(run.restart(skip=skip))
    assert column(nights, 1) == expected
    nights.prune(run)
    assert column(nights, 1) == column(nights, 1, trail="old") == expected


def test_an_approval_that_timed_out_is_not_completed_though_the_flow_went_on():
    nights = DatedRuns(
        job=job(approval(when("TIMEOUT", "b"), wait={"approval": {}, "timeoutSeconds": 5}), "b")
    )
    run = nights.play(nights.begin(1).wait(60).reconcile())
    assert column(nights, 1) == "Completed, WaitTimeout, Completed"
    nights.prune(run)
    assert column(nights, 1) == "Completed, WaitTimeout, Completed"


@KINDS
def test_a_result_that_a_restart_cleared_is_not_completed(work):
    nights = DatedRuns(**work)
    run = nights.play(nights.run(1, c=9).restart(from_="a"), a=9)
    assert column(nights, 1) == "Failed, Failed, Not reached, Not reached"
    nights.prune(run)
    assert column(nights, 1) == column(nights, 1, trail="old") == "Failed, Failed, Unknown, Unknown"


@pytest.mark.parametrize(("first", "second", "result"), [(0, 9, "Failed"), (9, 0, "Completed")])
def test_a_date_shows_its_last_run_even_if_only_an_earlier_one_is_left(first, second, result):
    nights = DatedRuns(job=job("a"))
    nights.run(1, a=first)
    nights.prune(nights.run(1, a=second))
    assert column(nights, 1) == f"{result}, {result}"
    assert column(nights, 1, trail=None) == f"{result}, Unknown"


def test_a_date_whose_run_was_deleted_midway_does_not_show_an_earlier_runs_jobs():
    nights = DatedRuns(job=job("a"))
    nights.prune(nights.run(1))
    nights.prune(nights.begin(1))
    assert column(nights, 1) == "Failed, Unknown"


def test_dates_from_before_the_record_are_unknown():
    nights = DatedRuns(job=job("a"), schedule="0 * * * *")
    nights.prune(nights.run(2))
    nights.edit(schedule="0 1 * * *")
    assert column(nights, 1) == "Unknown, Unknown"
    assert column(nights, 2) == "Completed, Completed"


def test_with_several_runs_a_day_a_cell_is_the_worst_of_them():
    nights = DatedRuns(job=job("a", "b"), schedule="0 * * * *")
    nights.prune(nights.run(1, b=9))
    nights.run(1)
    assert column(nights, 1) == "Failed, Completed, Failed"
    assert column(nights, 1, trail=None) == "Unknown, Unknown, Unknown"


@pytest.mark.parametrize(
    ("spec", "first", "last"),
    [
        ({"schedule": "0 1 * * *"}, "2027-02-09", "2027-03-10"),
        ({"schedule": "0 13 * * *"}, "2027-02-08", "2027-03-09"),
        ({"schedule": "* * * * *"}, "2027-02-09", "2027-03-10"),
        ({"dateOffset": -1}, "2027-02-08", "2027-03-09"),
        ({"calendar": {}}, "2027-01-28", "2027-03-10"),
        ({"schedule": "@yearly"}, "1998-01-01", "2027-01-01"),
        ({"schedule": "0 0 * * *", "timeZone": "Pacific/Kiritimati"}, "2027-02-10", "2027-03-11"),
    ],
)
def test_the_last_thirty_dates_are_those_whose_time_has_come(spec, first, last):
    nights = Nights(**spec)
    timetable, now = nights.schedule.spec.parsed.timetable(), at("2027-03-10T12:00")
    days = schedule_grid.last_dates(nights.status, timetable, [], now, date.max)
    assert (len(days), str(days[0]), str(days[-1])) == (30, first, last)
    assert schedule_grid.last_dates(nights.status, timetable, [], now, days[-1])[-29:] == days[:-1]
