"""A spec's dates, times of day and time zones, and the parameters that a schedule gives its runs."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field, WithJsonSchema

from batchline_operator.api import cron
from batchline_operator.api.base import field_error

TIME, DATE = "scheduledTime", "scheduledDate"
DATE_PATTERN = "^(19|2[0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}$"
TIME_OF_DAY_PATTERN = "^([01]?[0-9]|2[0-3]):[0-5][0-9]$"


def parse_date(text: str) -> date | None:
    """The date that is written as YYYY-MM-DD, in the years 1900 to 2999. None for any other text."""
    with suppress(ValueError):
        return date.fromisoformat(text) if re.fullmatch(DATE_PATTERN, text) else None
    return None


def describe_bad_date(text: str) -> str:
    return f"{text[:40]!r} is not a date, such as 2026-12-31"


def next_time_of_day(time_of_day: str, zone: str, start: datetime) -> datetime:
    """The first moment from `start` on at which the zone's clocks show this time, as a schedule counts it."""
    hour, minute = map(int, time_of_day.split(":"))
    return next(cron.Cron(f"{minute} {hour} * * *", zone).after(start - timedelta(seconds=1)))


def _check_date(text: str) -> str:
    if parse_date(text) is None:
        raise field_error(describe_bad_date(text))
    return text


def _check_time_of_day(text: str) -> str:
    if not re.fullmatch(TIME_OF_DAY_PATTERN, text):
        raise field_error(f"{text[:40]!r} is not a time of day, such as 06:00 or 18:30")
    return text


def _check_zone(zone: str) -> str:
    if problem := cron.problem_with_zone(zone):
        raise field_error(problem)
    return zone


DateText = Annotated[
    str,
    AfterValidator(_check_date),
    WithJsonSchema({"type": "string", "format": "date", "pattern": DATE_PATTERN}),
]
TimeOfDay = Annotated[
    str,
    AfterValidator(_check_time_of_day),
    WithJsonSchema({"type": "string", "pattern": TIME_OF_DAY_PATTERN}),
]
TimeZone = Annotated[str, Field(max_length=64), AfterValidator(_check_zone)]
