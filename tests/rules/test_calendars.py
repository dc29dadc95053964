"""Calendars, against dates that governments and exchanges have published, and against a day-by-day oracle."""

import random
import subprocess
import sys
import warnings
from calendar import monthrange
from datetime import date, datetime, time
from itertools import islice, takewhile
from zoneinfo import ZoneInfo

import pytest

from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.public_holidays import holidays_of
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.validation import InvalidError, parse
from tests.support.schedules import DAY, at, examples_in

ENGLAND = {"holidays": ["GB-ENG"]}
WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]


def timetable(schedule="0 1 * * *", **spec):
    return parse(ScheduleSpec, {"schedule": schedule, "job": {"run": "app"}, **spec}, "spec").timetable()


def days(table, since, count):
    return " ".join(f"{table.day_of(each):%m-%d}" for each in islice(table.after(at(since)), count))


@pytest.mark.parametrize(
    ("code", "year", "closed"),
    [
        # Easter on 5 April, and Boxing Day moved from a Saturday.
        ("GB-ENG", 2026, "01-01 04-03 04-06 05-04 05-25 08-31 12-25 12-28"),
        # Easter on 28 March, and both days of Christmas moved from the weekend.
        ("GB-ENG", 2027, "01-01 03-26 03-29 05-03 05-31 08-30 12-27 12-28"),
        # New Year's Day moved, a jubilee and a state funeral.
        ("GB-ENG", 2022, "01-03 04-15 04-18 05-02 06-02 06-03 08-29 09-19 12-26 12-27"),
        # New Year's Day 2022, a Saturday, moved back into the old year.
        ("US", 2021, "01-01 01-18 02-15 05-31 06-18 07-05 09-06 10-11 11-11 11-25 12-24 12-31"),
        # The exchange stayed open on that day, and closes on Good Friday.
        ("NYSE", 2021, "01-01 01-18 02-15 04-02 05-31 07-05 09-06 11-25 12-24"),
        ("NYSE", 2026, "01-01 01-19 02-16 04-03 05-25 06-19 07-03 09-07 11-26 12-25"),
        ("ECB", 2025, "01-01 04-18 04-21 05-01 12-25 12-26"),
        ("DE-BY", 2026, "01-01 01-06 04-03 04-06 05-01 05-14 05-25 06-04 12-25"),
    ],
)
def test_the_weekdays_that_do_not_fire_are_the_published_holidays(code, year, closed):
    times = timetable(calendar={"holidays": [code]}).after(at(f"{year}-01-01"))
    fired = {each.date() for each in takewhile(lambda each: each.year == year, times)}
    weekdays = {day for number in range(365) if (day := date(year, 1, 1) + number * DAY).weekday() < 5}
    assert fired <= weekdays
    assert " ".join(f"{day:%m-%d}" for day in sorted(weekdays - fired)) == closed


@pytest.mark.parametrize(
    ("schedule", "since", "expected"),
    [
        ("30 1 * * *", "2026-03-28", ["28T01:30", "29T01:00", "30T00:30"]),  # 01:30 does not exist.
        ("30 1 * * *", "2026-10-24", ["24T00:30", "25T00:30", "26T01:30"]),  # It comes twice.
        ("0 0 * * *", "2026-03-28T12:00", ["29T00:00", "29T23:00", "30T23:00"]),
    ],
)
def test_each_date_has_one_time_through_both_clock_changes(schedule, since, expected):
    table = timetable(schedule, timeZone="Europe/London", calendar={**ENGLAND, "weekend": []})
    times = list(islice(table.after(at(since)), 3))
    assert [f"{each:%dT%H:%M}" for each in times] == expected
    assert [table.time_for(table.date_of(times[0]) + number * DAY) for number in range(3)] == times


def test_the_manuals_month_end_is_the_last_working_day():
    expected = "01-29 02-26 03-31 04-30 05-28 06-30 07-30 08-31 09-30 10-29 11-30 12-31"
    table = parse(ScheduleSpec, examples_in("calendars.md")["month-end"]["spec"], "spec").timetable()
    assert days(table, "2027-01-01", 12) == expected
    assert days(timetable(calendar=ENGLAND, workday=-1), "2027-01-01", 12) == expected


@pytest.mark.parametrize(
    ("schedule", "spec", "since", "expected"),
    [
        ("0 1 * * *", {"workday": 3}, "2026-12-31", "01-06 02-03 03-03 04-05 05-06"),
        ("0 1 * * *", {"workday": 23}, "2027-01-31", "02-26 03-31"),  # Its last, as it has too few.
        ("0 1 * * *", {"onClosedDay": "After"}, "2027-03-25", "03-25 03-30 03-31"),
        ("0 1 * * *", {"onClosedDay": "Before"}, "2027-03-25", "03-25 03-30 03-31"),
        ("0 1 26,27 * *", {"onClosedDay": "After"}, "2027-03-28", "03-30 04-26 04-27"),
        ("0 1 1 * *", {"onClosedDay": "Before"}, "2026-12-02", "12-31 02-01"),
        ("0 1 L * *", {"onClosedDay": "After"}, "2022-12-01", "01-03 01-31"),
        ("0 1,13 * * SUN", {"onClosedDay": "Before"}, "2027-03-22", "03-25 03-25 04-02"),
    ],
)
def test_workdays_and_days_that_move(schedule, spec, since, expected):
    assert days(timetable(schedule, calendar=ENGLAND, **spec), since, len(expected.split())) == expected


@pytest.mark.parametrize(
    ("spec", "fires", "scheduled_date"),
    [
        ({"calendar": ENGLAND, "dateOffset": -1}, "2027-03-30", "2027-03-25"),
        ({"calendar": ENGLAND, "dateOffset": -1}, "2027-01-04", "2026-12-31"),
        ({"calendar": ENGLAND, "dateOffset": 2}, "2027-12-23", "2027-12-29"),
        ({"dateOffset": -1}, "2028-03-01", "2028-02-29"),
    ],
)
def test_date_offset_counts_working_days_if_there_is_a_calendar(spec, fires, scheduled_date):
    table, moment = timetable(**spec), at(f"{fires}T01:00")
    assert (str(table.date_of(moment)), table.time_for(table.date_of(moment))) == (scheduled_date, moment)


@pytest.mark.parametrize("seed", range(60))
def test_a_timetable_agrees_with_going_through_the_days_one_by_one(seed):
    dice, start = random.Random(seed), date(2027, 1, 1) + random.Random(seed).randrange(700) * DAY
    span = [start + number * DAY for number in range(-100, 190)]
    weekend, closed = dice.sample(range(7), dice.randint(0, 3)), set(dice.sample(span, 50))
    opened = set(dice.sample(span, 10)) - closed
    working = [day for day in span if day in opened or not (day in closed or day.weekday() in weekend)]
    fields, is_named = dice.choice(
        [
            ("* * *", lambda day: True),
            ("L * *", lambda day: day.day == monthrange(day.year, day.month)[1]),
            ("1,2,15 * *", lambda day: day.day in (1, 2, 15)),
            ("* * FRI-SUN", lambda day: day.weekday() >= 4),
        ]
    )
    rule, offset = dice.choice(["Skip", "Before", "After", 1, 3, -1, -2]), dice.choice([0, 0, -1, -3, 2])
    named = [day for day in span[20:-20] if is_named(day)]
    if isinstance(rule, int):
        months = [[d for d in working if d.replace(day=1) == day] for day in span[:-31] if day.day == 1]
        fields, firing = "* * *", {month[rule - (rule > 0)] for month in months}
    elif rule == "Skip":
        firing = set(named) & set(working)
    elif rule == "Before":
        firing = {max(each for each in working if each <= day) for day in named}
    else:
        firing = {min(each for each in working if each >= day) for day in named}
    zone, hour = dice.choice(["UTC", "Pacific/Auckland", "America/New_York"]), dice.choice([0, 12, 23])
    table = timetable(
        f"30 {hour} {fields}",
        timeZone=zone,
        dateOffset=offset,
        calendar={
            "weekend": [WEEKDAYS[each] for each in weekend],
            "closed": list(map(str, closed)),
            "open": list(map(str, opened)),
        },
        **{"workday" if isinstance(rule, int) else "onClosedDay": rule},
    )
    expected = {
        working[working.index(day) + offset]: datetime.combine(day, time(hour, 30), ZoneInfo(zone))
        for day in sorted(firing & set(span[70:220]))
    }
    since = at(str(start)) + dice.random() * DAY
    now = since + 80 * DAY
    times = [each for each in expected.values() if since < each <= now]
    assert list(takewhile(now.__ge__, table.after(since))) == times
    assert table.latest(2, since, now) == times[-2:]
    assert [expected[table.date_of(each)] for each in times] == times
    assert [table.time_for(day) for day in span[100:160]] == [expected.get(day) for day in span[100:160]]


@pytest.mark.parametrize("code", ["IN", "IND-MH", "MU", "NP", "NSE", "XBOM", "LK"])
def test_a_calendar_ends_where_the_library_begins_to_leave_holidays_out(code):
    working = timetable(calendar={"holidays": [code]}).days
    with pytest.raises(CalendarError, match="has run out"):
        working.is_open(working.last + DAY)
    found = holidays_of(code).days
    with warnings.catch_warnings(action="error"):
        working.is_open(working.last)
    with warnings.catch_warnings(action="ignore"):
        found.get(working.last + DAY)
    last, beyond = (sum(day.year == working.last.year + later for day in found) for later in (0, 1))
    assert beyond <= last - 4


def test_the_library_is_not_imported_for_a_schedule_with_no_calendar():
    code = (
        "import sys, batchline_operator.cli.validate;"
        "from batchline_operator.api.schedule import ScheduleSpec;"
        "ScheduleSpec.model_validate({'schedule': '@daily', 'job': {'run': 'a'}}); print(*sys.modules)"
    )
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "holidays" not in modules.split()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"calendar": {"holidays": ["US", "XX"]}}, r"calendar.holidays\[1\]: 'XX' is not a country"),
        ({"calendar": {"holidays": ["nyse"]}}, "did you mean NYSE"),
        ({"calendar": {"holidays": ["GB-LON"]}}, r"holidays\[0\]: GB has no region 'LON'; it has ENG"),
        ({"calendar": {"holidays": ["GB-"]}}, "GB has no region ''"),
        ({"calendar": {"holidays": [False]}}, r"holidays\[0\]: .* put it in quotes"),
        ({"calendar": {"closed": ["2027-02-29"]}}, r"calendar.closed\[0\]: '2027-02-29' is not a date"),
        ({"calendar": {"open": ["24.12.2027"]}}, r"calendar.open\[0\]: '24.12.2027' is not a date"),
        ({"calendar": {"open": ["2027-12-24"], "closed": ["2027-12-24"]}}, r"open\[0\]: .* `closed` too"),
        ({"calendar": {"weekend": WEEKDAYS}}, "spec.calendar.weekend"),
        ({"calendar": {}, "workday": 0}, "spec.workday: counts from 1"),
        ({"calendar": {}, "workday": -24}, "spec.workday: no month has more than 23"),
        ({"calendar": {}, "workday": 1, "schedule": "0 1 L * *"}, "spec.workday: chooses the day"),
        ({"calendar": {}, "workday": 1, "onClosedDay": "After"}, "workday cannot go with onClosedDay"),
        ({"calendar": {}, "schedule": "0 1 * * SUN"}, "spec.schedule: never fires"),
        ({"workday": 1}, "spec.workday: goes only with `calendar`"),
        ({"onClosedDay": "Before"}, "spec.onClosedDay: goes only with `calendar`"),
        ({"dateOffset": 367}, "spec.dateOffset"),
        ({"overlap": "InOrder", "schedule": "0 1,13 * * MON"}, "spec.overlap: InOrder goes by dates"),
    ],
)
def test_a_bad_calendar_is_refused_with_its_field(spec, cause):
    with pytest.raises(InvalidError, match=cause):
        timetable(**spec)
