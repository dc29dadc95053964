"""The values of a schedule's `backfill` and `abandon` annotations."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date

from batchline_operator.api.calendar import DAY
from batchline_operator.api.times import describe_bad_date, parse_date

MAX_DAYS = 3660


@dataclass(frozen=True)
class BackfillRequest:
    """A request, written as `FIRST..LAST`, `FIRST..LAST again` or `cancel`.

    Any text after a # is ignored. It makes a repeated request differ from the last, so that it acts.
    """

    dates: tuple[date, date] | None
    """The first and the last date. None cancels."""
    again: bool = False

    @classmethod
    def parse(cls, text: str) -> BackfillRequest:
        """Raises ValueError, with the cause."""
        match text.partition("#")[0].split():
            case ["cancel"]:
                return cls(None)
            case [dates]:
                return cls(parse_range(dates))
            case [dates, "again"]:
                return cls(parse_range(dates), again=True)
        raise ValueError("its value must be FIRST..LAST, FIRST..LAST again, or cancel")

    def __str__(self) -> str:
        if self.dates is None:
            return "cancel"
        return f"{self.dates[0]}..{self.dates[1]}{' again' if self.again else ''}"


def parse_range(text: str) -> tuple[date, date]:
    """The ends of `FIRST..LAST`, or of a single date. Raises ValueError, with the cause."""
    start, dots, end = text.partition("..")
    first, last = parse_date(start), parse_date(end if dots else start)
    if first is None or last is None:
        raise ValueError(describe_bad_date(end if first else start))
    if last < first:
        raise ValueError(f"the range ends on {last}, before it begins on {first}")
    if (last - first).days >= MAX_DAYS:
        raise ValueError(f"the range has {(last - first).days + 1:,} days, over the limit of {MAX_DAYS:,}")
    return first, last


def days_between(first: date, last: date) -> list[date]:
    """Every date from the first to the last."""
    return [first + number * DAY for number in range((last - first).days + 1)]
