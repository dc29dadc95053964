"""Reads and writes the dates of fixed-width records, more strictly than `strptime` does."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import date, datetime, time, timezone
from functools import lru_cache

CACHED_DATES = 2**15
"""How many dates a field remembers. Parsing is slow, and this many cover ninety years."""
_WIDEST = datetime(2000, 9, 27, tzinfo=timezone.utc)  # A Wednesday in September.
_TIME = re.compile("%[HIMSf]")


class DateFormat:
    """How one field holds a date, or a datetime if its pattern has a time of day."""

    def __init__(self, pattern: str) -> None:
        self._pattern, self._has_time = pattern, bool(_TIME.search(pattern))
        self.width = len(self._format(_WIDEST))
        try:
            datetime.strptime(self._format(_WIDEST), pattern)  # noqa: DTZ007
        except (ValueError, re.error):
            raise ValueError(f"{pattern!r} is not a format for strptime") from None
        if "%" not in pattern:
            raise ValueError(f'a date\'s format is as for strptime, such as "%Y%m%d", not {pattern!r}')
        self._cached_parse = lru_cache(CACHED_DATES)(self._parse)
        self._cached_text = lru_cache(CACHED_DATES)(self._text)

    def parser(self) -> Callable[[str], date | None]:
        """A function that reads the field's text. It raises ValueError."""
        return self._cached_parse

    def text(self, value: object) -> str:
        """A date, datetime or ISO text as the field holds it. Raises ValueError if part would be lost."""
        return self._cached_text(value) if type(value) in (date, str) else self._text(value)

    def _text(self, value: object) -> str:
        if value is None or value == "":
            return ""
        try:
            moment = datetime.fromisoformat(value) if isinstance(value, str) else value
        except ValueError:
            moment = None
        if not isinstance(moment, date):
            raise ValueError("is not a date")
        text = self._format(moment)
        read_back = self._cached_parse(text)
        if read_back is None or _as_datetime(read_back) != _as_datetime(moment):
            raise ValueError(f"would be read back as {read_back} from the format {self._pattern!r}")
        return text

    def _format(self, moment: date) -> str:
        return moment.strftime(self._pattern.replace("%Y", f"{moment.year:04}"))  # glibc does not pad it.

    def _parse(self, text: str) -> date | None:
        text = text.strip(" \0")
        if not text.strip("0 -/.:") and not (text and self._has_time and "%d" not in self._pattern):
            return None
        try:
            if self._pattern == "%Y%m%d" and len(text) == 8 and text.isdigit():
                return date.fromisoformat(f"{text[:4]}-{text[4:6]}-{text[6:]}")
            moment = datetime.strptime(text, self._pattern)  # noqa: DTZ007
            # strptime alone would take 2026111 for one of two dates.
            if self._format(moment).strip().lower() == text.lower() or "%z" in self._pattern:
                return moment if self._has_time else moment.date()
        except ValueError:
            pass
        raise ValueError(f"is not a date in the format {self._pattern!r}")


def _as_datetime(moment: date) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, time())
