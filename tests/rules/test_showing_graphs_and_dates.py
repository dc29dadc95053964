"""What `batchline status`, `batchline list` and the console show of graphs and schedules."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest

from batchline.flow.results import Phase
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.schedule import BackfillStatus, ScheduleStatus
from batchline_operator.cli import listing, schedule_status, text
from batchline_operator.cli import status as status_command
from batchline_operator.cli.local_summary import summary_lines
from batchline_operator.cli.step_tree import tree_lines
from batchline_operator.console.run_view import run_page
from batchline_operator.control.resource import Resource, Spec, canonical
from batchline_operator.remote.outline import build_outline
from tests.support.decisions import new_job, run_pass
from tests.support.schedules import Nights
from tests.support.scripted_run import CRASH, ScriptedRun

ENDS_IF_EMPTY = [{"when": "EMPTY", "next": "end"}]


@pytest.fixture(autouse=True)
def no_colour(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")


def entry(name, after="", **fields):
    return {
        "name": name,
        "after": after.split(),
        **(fields if "wait" in fields else {"job": {"run": "app"}, **fields}),
    }


def outline(run):
    return build_outline(run.state.root, {job.owner.entry: job for job in run.state.jobs.values()})


def shown(lines):
    """Each row's phase and last cell, by its name."""
    rows = [re.split(r"  +", line) for line in lines]
    return {row[0]: (row[1], row[-1]) for row in rows if len(row) > 1}


def mixed_night():
    jobs = [
        *(entry("a"), entry("b"), entry("c", transitions=ENDS_IF_EMPTY)),
        entry("gate", wait={"schedule": "other", "date": "2026-12-31"}),
        *(entry("held", "a b"), entry("held-too", "held"), entry("passed", "c"), entry("last", "a gate")),
    ]
    return ScriptedRun({"jobs": jobs}).end("a").end("b", CRASH).end("c", "EMPTY")


def test_each_entry_says_what_it_comes_after_and_what_keeps_it():
    rows = shown(tree_lines(outline(mixed_night())))
    assert rows["held"] == ("Held up", "after a, b; held up by b")
    assert rows["held-too"] == ("Held up", "after held; held up by b")
    assert rows["passed"] == ("Passed over", "after c; passed over by c")
    assert rows["last"] == ("-", "after a, gate; waits for gate")
    assert rows["gate"][0] == "Running (Awaiting)"
    assert rows["gate"][1].startswith("It waits for the schedule other to complete 2026-12-31.")


def test_the_summary_of_a_local_run_has_what_was_passed_over_and_held_up():
    rows = shown(summary_lines(mixed_night().annotate(stop="true").state))
    assert [rows[name] for name in ("held", "passed", "last")] == [
        ("Held up", "held up by b"),
        ("Passed over", "passed over by c"),
        ("Held up", "held up by gate"),
    ]


def test_the_console_gets_a_graphs_edges():
    items = {each["name"]: each for each in run_page(outline(mixed_night()), {})["main"]}
    edges = {name: [(edge["to"], edge["taken"]) for edge in item["edges"]] for name, item in items.items()}
    assert edges["a"] == [("held", False), ("last", False)]
    assert edges["c"] == [("end", True), ("passed", False)]
    assert edges["last"] == []
    assert (items["gate"]["onlyWaits"], items["passed"]["notStarted"]["state"]) == (True, "Passed over")
    (edge,) = outline(ScriptedRun({"jobs": [entry("a"), entry("b", "a")]}).end("a")).main[0].edges
    assert (edge.to, edge.taken) == ("b", True)


def test_a_hundred_jobs_take_a_short_line_each_and_are_counted():
    names = [f"j{number}" for number in range(99)]
    run = ScriptedRun({"parallelism": 2, "jobs": [*map(entry, names), entry("all", " ".join(names))]})
    lines = list(tree_lines(outline(run.end("j0"))))
    assert shown(lines)["j3"] == ("-", "waits for room, since parallelism is 2")
    assert shown(lines)["all"][1].endswith("waits for j1, j2, j3, j4, j5, j6 and 92 more")
    assert lines[101:] == ["", "97 not started, 2 Running, 1 Completed"]


def test_a_schedule_shows_its_failed_dates_its_backfill_and_the_dates_of_its_next_times():
    spec = {"schedule": "0 1 * * *", "timeZone": "Europe/Berlin", "calendar": {}, "dateOffset": -1}
    first, second = date(2026, 12, 9), date(2026, 12, 10)
    status = ScheduleStatus(
        next_times=[datetime(2026, 12, 14, tzinfo=UTC)],
        failed=1,
        failed_dates=[first],
        dates=DateRecord().with_results({first: Phase.FAILED, second: Phase.COMPLETED}),
        backfill=BackfillStatus(
            id="1", phase="Paused", first=first, last=second, current=first, message="Why."
        ),
    )
    stored = canonical({**spec, "job": {"run": "app"}})
    schedule = Resource(SCHEDULE, "ns", "night", "uid", Spec(SCHEDULE.spec, stored), status)
    assert list(schedule_status.detail_lines(schedule, schedule.spec.parsed.timetable())) == [
        "Failed dates: 2026-12-09",
        "Backfill of 2026-12-09..2026-12-10: Paused at 2026-12-09, with 0 started. Why.",
        "",
        "DATE        RESULT",
        "2026-12-09  Failed",
        "2026-12-10  Completed",
        "",
        "NEXT TIME                 FOR DATE",
        "Mon 2026-12-14 01:00 CET  2026-12-11",
    ]
    assert (
        dict(zip(listing.SCHEDULE_COLUMNS, listing.schedule_row(schedule), strict=True))["FAILED DATES"]
        == "1"
    )


def test_status_and_list_show_when_a_run_is_due_and_that_it_is_late():
    run = ScriptedRun({"run": "app", "lateAfterSeconds": 60})
    due = text.timestamp(run.status.due_time)
    assert f"Due by {due}." in status_command._heading(run.state.root)
    assert listing._run_row(run.state.root)[1] == "Running"
    for phase in ("Running", "Completed"):
        run.wait(61) if phase == "Running" else run.run_to_end()
        assert f"Late: it was due by {due}." in status_command._heading(run.state.root)
        assert listing._run_row(run.state.root)[1] == f"{phase}, Late"


def test_status_shows_a_channels_trouble_and_the_notices_that_wait():
    notify, trouble = [{"to": "pager"}], "The Secret batchline-notify has no key pager."
    run = run_pass(new_job({"notify": notify}))[0]
    schedule = Nights(schedule="61 * * * *", notify=notify).schedule
    run, schedule = (
        replace(each, status=each.status.with_changes(notice_trouble=trouble)) for each in (run, schedule)
    )
    for lines in (status_command._heading(run), schedule_status.detail_lines(schedule, None)):
        assert {trouble, "Notices that wait for the store server: 1"} <= set(lines)
