"""A calendar's ConfigMap: as people write it, and as it goes missing, runs out and is changed."""

from base64 import b64encode
from datetime import date

import pytest

from batchline_operator.api.calendar import CalendarError, DateList, texts_in
from tests.support.schedules import DAY, HOUR, Nights, at, examples_in

OURS = {"configMap": "days"}
THIS_YEAR, NEXT_YEAR = {"closed": "2027-12-31"}, {"closed": "2028-01-03"}
BOTH_YEARS = {"closed": "2027-12-31\n2028-01-03"}


@pytest.mark.parametrize(
    "text",
    [
        "2027-12-24\n2027-12-31",
        "\ufeff2027-12-24,Christmas Eve\r\n,\r\n2027-12-31,\r\n",
        '"2027-12-24";"Heiligabend"\r"2027-12-31";"Silvester"',
        "# From 2026-11-02\n\n  - 2027-12-24 # as 2026-12-24\n- '2027-12-31'\n",
        "2027-12-24: Christmas Eve\n2027-12-31#early\n2027-12-24\tagain",
        "2027-12-24,Réveillon\n2027-12-31".encode("cp1252"),
        "2027-12-24\tRéveillon\r\n2027-12-31".encode("utf-16"),
    ],
)
def test_a_list_is_read_as_it_is_typed_or_saved(text):
    manifest = {"data": {"open": "2027-11-27"}}
    if isinstance(text, bytes):
        manifest["binaryData"] = {"closed": b64encode(text).decode()}
    else:
        manifest["data"]["closed"] = text
    assert DateList.parse("days", texts_in(manifest)).closed == {date(2027, 12, 24), date(2027, 12, 31)}


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (None, "ConfigMap days does not exist"),
        ({}, "has no dates"),
        ({"days.csv": "2027-12-24"}, "has the key days.csv"),
        ({"closed": "2027-12-24\n24/12/2027"}, "closed, line 2: '24/12/2027' is not a date"),
        ({"closed": "2027-12-24 - 2027-12-31"}, "line 1: there is more than one date"),
        ({"closed": "2027-12-24", "open": "2027-12-24"}, "in both"),
        ({"closed": "2027-12-24", "until": "2027"}, "until, line 1: '2027' is not a date"),
        ({"closed": "2027-12-24", "until": "2026-12-31"}, "before it begins"),
    ],
)
def test_a_list_that_cannot_be_read_starts_nothing_and_says_why(data, cause):
    nights = Nights(date_list=data, calendar=OURS).turn(3 * DAY)
    assert cause in nights.status.message
    assert (nights.is_stalled, nights.started, nights.reasons()) == (True, [], ["Waiting"])
    assert nights.decision.wake_at < nights.now + HOUR


@pytest.mark.parametrize(("overlap", "days"), [("Skip", [3]), ("InOrder", [1, 2, 3])])
def test_the_times_that_came_while_it_was_missing_count_as_missed(overlap, days):
    nights = Nights(calendar=OURS, overlap=overlap).turn(3 * DAY)
    nights.date_list = THIS_YEAR
    assert (nights.turn().finish_all().days, nights.is_stalled, nights.status.message) == (days, False, "")


def test_the_manuals_list_opens_and_closes_its_days():
    examples = examples_in("calendars.md")
    nights = Nights("2027-11-26", examples["company-days"]["data"], **examples["takings"]["spec"])
    assert [each.day for each in nights.status.next_times] == [26, 27, 29, 30, 1]
    assert nights.until("2027-12-27T01:00").started == [date(2027, 12, 23)]
    assert nights.status.calendar_ends == date(2028, 12, 31)


def test_a_list_that_has_run_out_starts_nothing_until_it_is_extended():
    nights = Nights("2027-12-30", THIS_YEAR, calendar=OURS, overlap="InOrder")
    nights.turn(HOUR).finish().until("2028-01-05T12:00")
    assert (nights.days, nights.is_stalled) == ([30], True)
    assert nights.status.message == "The calendar has run out: it ends on 2027-12-31."
    nights.date_list = NEXT_YEAR
    assert (nights.turn().finish_all().days, nights.is_stalled) == ([30, 4, 5], False)


def test_a_yearly_schedule_needs_next_years_list_only_near_the_end_of_this_one():
    nights = Nights("2027-06-01", THIS_YEAR, calendar=OURS, schedule="0 1 5 1 *")
    assert (nights.is_stalled, nights.until("2027-12-01").is_stalled) == (False, True)


@pytest.mark.parametrize(
    ("spec", "replaced", "days"),
    [
        ({"overlap": "InOrder"}, "2027-12-29", [29, 30, 4]),
        ({"dateOffset": -1}, "2028-01-01", [29, 30]),
        ({"schedule": "0 1 L * *", "onClosedDay": "After"}, "2028-01-01", [4]),
    ],
)
def test_no_time_is_lost_unseen_when_the_list_is_replaced_by_next_years(spec, replaced, days):
    nights = Nights("2027-12-29", THIS_YEAR, calendar=OURS, **spec).until(replaced).finish_all()
    nights.date_list = NEXT_YEAR
    assert nights.turn().until("2028-01-04T02:00").is_stalled
    assert "begins on 2028-01-01" in nights.status.message
    nights.date_list = BOTH_YEARS
    assert (nights.turn().finish_all().days, nights.is_stalled) == (days, False)


def test_a_date_at_the_lists_end_that_depends_on_the_next_day_is_not_taken_for_one_that_never_fires():
    nights = Nights(
        date_list={"closed": "2027-12-24"}, calendar=OURS, schedule="0 1 1 * *", onClosedDay="Before"
    )
    assert nights.decision.timetable.time_for(date(2027, 12, 30)) is None
    with pytest.raises(CalendarError, match="run out"):
        nights.decision.timetable.time_for(date(2027, 12, 31))


def test_opening_a_day_that_has_passed_runs_nothing():
    nights = Nights("2027-03-06", THIS_YEAR, calendar=OURS).until("2027-03-07")
    nights.date_list = {**THIS_YEAR, "open": "2027-03-06"}
    assert (nights.turn().started, nights.reasons()) == ([], ["Skipped"])
    assert nights.status.next_time == at("2027-03-08T01:00")


@pytest.mark.parametrize("spec", [{"schedule": "0 1 L * *", "onClosedDay": "Before"}, {"workday": -1}])
@pytest.mark.parametrize("edited", ["2027-03-29", "2027-03-30T12:00"])
def test_month_end_runs_once_though_its_day_is_closed_at_short_notice(spec, edited):
    nights = Nights(date_list=THIS_YEAR, calendar=OURS, **spec).until(edited)
    nights.date_list = {"closed": "2027-03-31"}
    assert (nights.turn().until("2027-04-15").finish_all().days, nights.reasons()) == ([30], [])


def test_choosing_an_earlier_workday_does_not_run_it_for_this_month():
    assert Nights(calendar={}, workday=-1).until("2027-03-10").edit(workday=3).started == []
