"""The times that a cron expression names in a time zone."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from batchline.flow.checks import suggestion

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
RANGE = re.compile(r"(\w{1,9})-(\w{1,9})(?:/0*([1-9]\d{0,8}))?", re.ASCII)


@dataclass(frozen=True)
class _Field:
    """The values of one cron field. A range may wrap from the last to the first."""

    values: range
    names: str = ""

    def unwrapped(self, term: str) -> str:
        """The term with a range that wraps written as a list. Any other term is left for cronsim to read."""
        if not (match := RANGE.fullmatch(term)):
            return term
        first, last = self._number(match[1]), self._number(match[2])
        if first is None or last is None or first <= last:
            return term
        size, lowest = len(self.values), self.values[0]
        offsets = range(0, (last - first) % size + 1, int(match[3] or 1))
        return ",".join(str((first - lowest + offset) % size + lowest) for offset in offsets)

    def _number(self, word: str) -> int | None:
        if word.upper() in (names := self.names.split()):
            return self.values[names.index(word.upper())]
        known = word.isdigit() and (int(word) in self.values or (self is WEEKDAYS and int(word) == 7))
        return int(word) if known else None


MONTHS = _Field(range(1, 13), "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
WEEKDAYS = _Field(range(7), "SUN MON TUE WED THU FRI SAT")  # Sunday is also 7.
FIELDS = (_Field(range(60)), _Field(range(24)), _Field(range(1, 32)), MONTHS, WEEKDAYS)


@dataclass(frozen=True)
class Cron:
    """A cron expression in a time zone.

    As in Debian's cron, a fixed time that a clock change skips or repeats fires once.
    """

    expression: str
    zone: str = "UTC"

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The times after `moment`.

        They are in UTC, since two local times that differ only by a clock change compare as equal.
        """
        fields = zip(FIELDS, self.fields, strict=True)
        expression = " ".join(",".join(map(field.unwrapped, text.split(","))) for field, text in fields)
        for local in CronSim(expression, moment.astimezone(ZoneInfo(self.zone))):
            if (time := local.astimezone(UTC)) > moment:
                yield (moment := time)

    @property
    def fields(self) -> list[str]:
        """The minute, hour, day of month, month and day of week."""
        return MACROS.get(self.expression.strip(), self.expression).split()

    @property
    def is_at_most_daily(self) -> bool:
        first, second = islice(
            replace(self.on_every_day, zone="UTC").after(datetime(2000, 1, 1, tzinfo=UTC)), 2
        )
        return second - first == timedelta(days=1)

    @property
    def on_every_day(self) -> Cron:
        """The same times of day, on every day."""
        return Cron(" ".join([*self.fields[:2], "* * *"]), self.zone)


def problem_with_expression(expression: str) -> str | None:
    if "TZ=" in expression:
        return "must not name a zone; set timeZone"
    if expression.strip() not in MACROS and len(expression.split()) != 5:
        return "must have five fields (minute, hour, day of month, month, day of week), or be such as @daily"
    try:
        first = next(Cron(expression).after(datetime(2000, 1, 1, tzinfo=UTC)), None)
    except CronSimError as error:
        return f"{expression!r} is not a cron expression: {str(error).lower()}"
    return None if first else f"{expression!r} never fires"


def problem_with_zone(zone: str) -> str | None:
    if zone in _zones():
        return None
    return f"{zone!r} is not a time zone, such as Europe/Berlin{suggestion(zone, _zones())}"


@cache
def _zones() -> list[str]:
    return sorted(available_timezones() - {"localtime"})
