"""When a schedule fires, and for which date: its cron expression on its calendar.

1. The cron expression names days, and times of day.
2. A named day that is closed is skipped, or moved to the working day before or after it. Days that move onto
   one day fire once.
3. With `workday`, only that working day of each month fires. A month that has too few uses its last, or its
   first when counting back, so that no month goes without.
4. A run's date is the day on which it fires, shifted by `dateOffset`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from itertools import takewhile
from typing import Literal
from zoneinfo import ZoneInfo

from batchline.flow.checks import Problem
from batchline_operator.api.calendar import DAY, CalendarError, WorkingDays
from batchline_operator.api.cron import Cron

OnClosedDay = Literal["Skip", "Before", "After"]

SECOND = timedelta(seconds=1)
# Weekdays repeat on the same dates every 28 years, so a schedule that skips that long never fires.
LONGEST_GAP = timedelta(days=29 * 366)
# Of the days that a calendar does not cover, no more than these are taken to be closed in a row.
LONGEST_CLOSURE = timedelta(days=14)
# A calendar that has no next time counts as run out from this long before its end.
LAST_STRETCH = timedelta(days=31)


@dataclass(frozen=True)
class Timetable:
    cron: Cron | None
    """None if runs start only on demand."""
    zone: str = "UTC"
    days: WorkingDays | None = None
    on_closed_day: OnClosedDay = "Skip"
    workday: int | None = None
    date_offset: int = 0

    def after(self, moment: datetime) -> Iterator[datetime]:
        """The times after `moment`, in UTC, on the days that the calendar covers."""
        with suppress(CalendarError):
            yield from self._after(moment)

    def trouble(self, now: datetime) -> str | None:
        """Why the calendar does not give the next time and its date, if it does not and that matters yet."""
        if not (self.days and self.cron):
            return None
        today = self.day_of(now)
        try:
            self.days.is_open(today)
            has_time_left = self.days.last - today > LAST_STRETCH
            if following := next(self.after(now) if has_time_left else self._after(now), None):
                self.date_of(following)
        except CalendarError as error:
            return str(error)
        return None

    def first_day_needed(self, since: datetime) -> date:
        """The first day that a later calendar must cover, for none of the times after `since` to be lost."""
        assert self.days
        following = next(self.after(since), None)
        day = self.day_of(following) if following else self.days.last + DAY
        if self.on_closed_day == "After":
            day = min(day, next(self._named_days(self.day_of(since) + DAY), day))
        return max(day, self.days.first)

    def latest(self, count: int, since: datetime, now: datetime) -> list[datetime]:
        """The last `count` times after `since` and up to `now`, oldest first.

        It searches back from `now`, so a gap of years takes no longer than one of hours.
        """
        span = timedelta(minutes=count) if self.days is None else DAY
        while True:
            start = max(since, now - span)
            times = list(takewhile(now.__ge__, self.after(start)))
            if len(times) >= count or start == since:
                return times[-count:]
            span *= 2

    def day_of(self, moment: datetime) -> date:
        """The day that a moment is on, in the schedule's zone."""
        return moment.astimezone(ZoneInfo(self.zone)).date()

    def date_of(self, moment: datetime) -> date:
        """The scheduledDate of a run that starts at this moment. Raises CalendarError."""
        return self._shifted(self.day_of(moment), self.date_offset)

    def time_for(self, scheduled_date: date) -> datetime | None:
        """The first time whose run has this date, or None if there is none. Raises CalendarError."""
        day = self._shifted(scheduled_date, -self.date_offset)
        if self.days:
            self.days.is_open(day)  # A day that it does not cover must not pass for one with no time.
        found = next(self._after(self._start_of(day) - SECOND, last_day=day), None)
        return found if found and self.date_of(found) == scheduled_date else None

    def problem(self) -> Problem | None:
        """What is wrong with the spec, if its `workday` is impossible or its weekend takes all its times."""
        if not (self.cron and self.days):
            return None
        if self.workday:
            if (self.cron.fields[2], self.cron.fields[4]) != ("*", "*"):
                return Problem("chooses the day, so both day fields of `schedule` must be *", ("workday",))
            weekly = 7 - len(self.days.weekend)
            if abs(self.workday) > (most := 4 * weekly + min(weekly, 3)):
                return Problem(f"no month has more than {most} working days", ("workday",))
        elif self.on_closed_day == "Skip" and not self.days.has_own_open_days:
            named = takewhile(date(2029, 1, 1).__gt__, self._named_days(date(2000, 1, 1)))
            if all(day.weekday() in self.days.weekend for day in named):
                cure = "change calendar.weekend, or set onClosedDay"
                return Problem(f"never fires, since all its days are weekend days; {cure}", ("schedule",))
        return None

    def _after(self, moment: datetime, last_day: date = date.max) -> Iterator[datetime]:
        if self.cron is None:
            return
        if self.days is None:
            yield from takewhile(lambda each: self.day_of(each) <= last_day, self.cron.after(moment))
            return
        for day in self._firing_days(self.days, max(self.day_of(moment), self.days.first), last_day):
            for each in self.cron.on_every_day.after(max(moment, self._start_of(day) - SECOND)):
                if self.day_of(each) > day:
                    break
                yield each

    def _firing_days(self, days: WorkingDays, first: date, last: date) -> Iterator[date]:
        """The days from `first` to `last` on which the schedule fires. Raises CalendarError."""
        start, previous = first, first - DAY
        while self.on_closed_day == "After" and days.covers(start - DAY) and not days.is_open(start - DAY):
            start -= DAY
        for named in self._named_days(start):
            if named - previous > LONGEST_GAP or (
                named > last and not self._moves_back_to(days, named, last)
            ):
                return
            day = self._firing_day(days, named)
            if day and previous < day <= last:
                yield (previous := day)

    def _moves_back_to(self, days: WorkingDays, named: date, day: date) -> bool:
        """Whether the named day moves back onto `day` or past it, as all days since are closed.

        Raises CalendarError.
        """
        between = (day + number * DAY for number in range(1, (named - day).days + 1))
        if named - days.last > LONGEST_CLOSURE:
            return False
        return self.on_closed_day == "Before" and not any(map(days.is_open, between))

    def _firing_day(self, days: WorkingDays, named: date) -> date | None:
        """The day on which a named day fires, or None."""
        if self.workday:
            month = days.of_month(named) if days.is_open(named) else []
            chosen = month[: self.workday][-1:] if self.workday > 0 else month[self.workday :][:1]
            return named if named in chosen else None
        if days.is_open(named):
            return named
        if self.on_closed_day == "Skip":
            return None
        step = -DAY if self.on_closed_day == "Before" else DAY
        while (named := named + step) >= days.first and not days.is_open(named):
            pass
        return named

    def _named_days(self, first: date) -> Iterator[date]:
        assert self.cron
        at_noon = Cron(" ".join(["0 12", *self.cron.fields[2:]]))
        return (each.date() for each in at_noon.after(datetime.combine(first, time(), UTC)))

    def _shifted(self, day: date, count: int) -> date:
        return self.days.shifted(day, count) if self.days else day + count * DAY

    def _start_of(self, day: date) -> datetime:
        return datetime.combine(day, time(), ZoneInfo(self.zone)).astimezone(UTC)
