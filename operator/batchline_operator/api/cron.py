"""The times that a cron expression names in a time zone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import takewhile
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


@dataclass(frozen=True)
class Cron:
    """As in Debian's cron, a fixed time that a clock change skips or repeats fires once."""

    expression: str
    zone: str = "UTC"

    def after(self, moment: datetime) -> Iterator[datetime]:
        """In UTC, since two local times that differ only by a clock change compare as equal."""
        expression = MACROS.get(self.expression.strip(), self.expression)
        for local in CronSim(expression, moment.astimezone(ZoneInfo(self.zone))):
            if (time := local.astimezone(UTC)) > moment:
                yield (moment := time)

    def latest(self, count: int, since: datetime, now: datetime) -> list[datetime]:
        """The last few after `since`, oldest first. It takes no longer for years than for hours."""
        span = timedelta(minutes=count)
        while True:
            start = max(since, now - span)
            times = list(takewhile(now.__ge__, self.after(start)))
            if len(times) >= count or start == since:
                return times[-count:]
            span *= 2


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
