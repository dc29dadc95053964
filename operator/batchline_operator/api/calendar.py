"""A schedule's calendar: its fields, the dates in its ConfigMap, and the working days that they make."""

from __future__ import annotations

import re
from base64 import b64decode
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from batchline_operator.api.base import Model, ObjectName, field_error
from batchline_operator.api.public_holidays import holidays_of, problem_with_code
from batchline_operator.api.times import DateText, describe_bad_date, parse_date

Weekday = Literal["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
DAY = timedelta(days=1)
DATE_LIST_KEYS = ("closed", "open", "from", "until")


def _check_holiday_code(code: str) -> str:
    if problem := problem_with_code(code):
        raise field_error(problem)
    return code


HolidayCode = Annotated[str, Field(max_length=64), AfterValidator(_check_holiday_code)]


class Calendar(Model):
    holidays: list[HolidayCode] = Field([], max_length=20)
    """Countries, regions or markets whose public holidays are closed, such as US, GB-ENG or NYSE."""
    closed: list[DateText] = Field([], max_length=1000)
    """More dates that are closed, such as 2026-12-24."""
    open: list[DateText] = Field([], max_length=1000)
    """Dates that are working days, though they are holidays or weekend days."""
    weekend: list[Weekday] = Field(["SAT", "SUN"], max_length=6)
    """The days of the week that are closed. Default: [SAT, SUN]."""
    config_map: ObjectName | None = None
    """A ConfigMap with more dates, one to a line, in its keys closed and open."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        for index, day in enumerate(self.open):
            if day in self.closed:
                raise field_error(f"{day} is in `closed` too", "open", index)
        return self


class CalendarError(Exception):
    """A calendar cannot be read, or does not cover a date. The message is a sentence."""


@dataclass(frozen=True)
class DateList:
    """The dates in a calendar's ConfigMap."""

    closed: frozenset[date]
    open: frozenset[date]
    first: date
    last: date
    """The list covers the days from `first` to `last`. It says nothing of others."""

    @classmethod
    def parse(cls, name: str, data: Mapping[str, str] | None) -> DateList:
        """Read the data of the ConfigMap `name`, which is None if there is none. Raises CalendarError."""
        where = f"The calendar's ConfigMap {name}"
        if data is None:
            raise CalendarError(f"{where} does not exist.")
        for key in sorted(data.keys() - DATE_LIST_KEYS):
            raise CalendarError(
                f"{where} has the key {key}, but its keys can be closed, open, from and until."
            )
        closed, opened, start, end = (_dates_in(data.get(k, ""), f"{where}, {k}") for k in DATE_LIST_KEYS)
        if not ((listed := closed | opened) or (start and end)):
            raise CalendarError(f"{where} has no dates in `closed` or `open`.")
        if both := closed & opened:
            raise CalendarError(f"{where} has {min(both)} in both `closed` and `open`.")
        first = min(start) if start else date(min(listed).year, 1, 1)
        last = max(end) if end else date(max(listed).year, 12, 31)
        if last < first:
            raise CalendarError(f"{where} ends on {last}, before it begins on {first}.")
        return cls(closed, opened, first, last)


def texts_in(config_map: Mapping[str, Any]) -> dict[str, str]:
    """A ConfigMap's values by key.

    kubectl puts a file that is not UTF-8 in binaryData. Only its dates matter, so other bytes are replaced.
    """
    files = {key: b64decode(value) for key, value in (config_map.get("binaryData") or {}).items()}
    return (config_map.get("data") or {}) | {
        key: data.decode("utf-16" if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8", "replace")
        for key, data in files.items()
    }


def _dates_in(text: str, where: str) -> frozenset[date]:
    """The dates that begin the lines. A name may follow a date, and # begins a comment."""
    found = set()
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        words = re.findall(r"""[^\s,;:"']+""", line.partition("#")[0].strip().removeprefix("- "))
        if not words:
            continue
        if (day := parse_date(words[0])) is None:
            raise CalendarError(f"{where}, line {number}: {describe_bad_date(words[0])}.")
        if re.search(r"\d{4}-\d\d-\d\d", " ".join(words[1:])):
            raise CalendarError(f"{where}, line {number}: there is more than one date. Give each a line.")
        found.add(day)
    return frozenset(found)


class WorkingDays:
    """Which days are open. The schedule's own dates win over its ConfigMap's, and those over the rest."""

    def __init__(self, calendar: Calendar, listed: DateList | None = None) -> None:
        self._holidays = [holidays_of(code) for code in calendar.holidays]
        self.weekend = {get_args(Weekday).index(day) for day in calendar.weekend}
        self._given: dict[date, bool] = {}
        self.has_own_open_days = bool(calendar.open or calendar.config_map)
        spans = [(each.first, each.last) for each in self._holidays]
        if listed:
            self._given = dict.fromkeys(listed.closed, False) | dict.fromkeys(listed.open, True)
            spans.append((listed.first, listed.last))
        for texts, is_open in ((calendar.closed, False), (calendar.open, True)):
            self._given |= dict.fromkeys(map(date.fromisoformat, texts), is_open)
        self.first = max((first for first, _ in spans), default=date.min)
        self.last = min((last for _, last in spans), default=date.max)

    def covers(self, day: date) -> bool:
        return self.first <= day <= self.last

    def is_open(self, day: date) -> bool:
        """Whether the day is a working day. Raises CalendarError if the calendar does not cover it."""
        if day > self.last:
            raise CalendarError(f"The calendar has run out: it ends on {self.last}.")
        if day < self.first:
            raise CalendarError(f"The calendar does not cover {day}: it begins on {self.first}.")
        if day in self._given:
            return self._given[day]
        return day.weekday() not in self.weekend and not any(day in each.days for each in self._holidays)

    def shifted(self, day: date, count: int) -> date:
        """The day that is `count` working days later, or earlier if negative. Raises CalendarError."""
        step = DAY if count > 0 else -DAY
        for _ in range(abs(count)):
            day += step
            while not self.is_open(day):
                day += step
        return day

    def of_month(self, day: date) -> list[date]:
        """The working days of the day's month. Raises CalendarError."""
        days = (day.replace(day=1) + number * DAY for number in range(31))
        return [each for each in days if each.month == day.month and self.is_open(each)]
