"""A schedule's calendar: its fields, the dates in its ConfigMap, and the working days that they make."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache, lru_cache
from typing import Annotated, Literal, Self, get_args

import holidays
from holidays.registry import EntityLoader
from pydantic import AfterValidator, Field, model_validator

from batchline.flow.checks import suggestion
from batchline_operator.api.base import Model, ObjectName, field_error
from batchline_operator.api.times import DateText, describe_bad_date, parse_date

Weekday = Literal["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
DAY = timedelta(days=1)
DATE_LIST_KEYS = ("closed", "open", "until")


def _check_holiday_code(code: str) -> str:
    place, dash, region = code.partition("-")
    if place not in _places():
        hint = suggestion(place, _places())
        raise field_error(f"{code!r} is not a country, region or market, such as US, GB-ENG or NYSE{hint}")
    regions = _holidays_of(place).subdivisions
    if dash and region not in regions:
        raise field_error(f"{place} has no region {region!r}; it has {', '.join(regions) or 'none'}")
    return code


@cache
def _places() -> frozenset[str]:
    return frozenset((*EntityLoader.get_country_codes(), *EntityLoader.get_financial_codes()))


@lru_cache(maxsize=256)
def _holidays_of(code: str) -> holidays.HolidayBase:
    place, _, region = code.partition("-")
    is_market = place in set(EntityLoader.get_financial_codes())
    look_up = holidays.financial_holidays if is_market else holidays.country_holidays
    return look_up(place, subdiv=region or None)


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
            raise CalendarError(f"{where} has the key {key}, but its keys can be closed, open and until.")
        closed, opened, until = (_dates_in(data.get(key, ""), f"{where}, {key}") for key in DATE_LIST_KEYS)
        if not (listed := closed | opened):
            raise CalendarError(f"{where} has no dates in `closed` or `open`.")
        if both := closed & opened:
            raise CalendarError(f"{where} has {min(both)} in both `closed` and `open`.")
        first, last = date(min(listed).year, 1, 1), max(until, default=date(max(listed).year, 12, 31))
        return cls(closed, opened, first, last)


def _dates_in(text: str, where: str) -> frozenset[date]:
    """The dates that begin the lines. A name may follow a date, and # begins a comment."""
    found = set()
    for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        word, *rest = re.split(r"[\s,;]+", line.strip().removeprefix("- "), maxsplit=1)
        if not line.strip() or word.startswith("#"):
            continue
        if (day := parse_date(word.strip("\"'"))) is None:
            raise CalendarError(f"{where}, line {number}: {describe_bad_date(word)}.")
        if re.search(r"\d{4}-\d\d-\d\d", "".join(rest).partition("#")[0]):
            raise CalendarError(f"{where}, line {number}: there is more than one date. Give each a line.")
        found.add(day)
    return frozenset(found)


class WorkingDays:
    """Which days are open. The schedule's own dates win over its ConfigMap's, and those over the rest."""

    def __init__(self, calendar: Calendar, listed: DateList | None = None) -> None:
        self._holidays = [_holidays_of(code) for code in calendar.holidays]
        self.weekend = {get_args(Weekday).index(day) for day in calendar.weekend}
        self._given: dict[date, bool] = {}
        self.has_own_open_days = bool(calendar.open or calendar.config_map)
        spans = [(date(each.start_year, 1, 1), date(each.end_year, 12, 31)) for each in self._holidays]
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
        return day.weekday() not in self.weekend and not any(day in each for each in self._holidays)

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
