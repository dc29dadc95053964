"""The public holidays of a country, region or market, from the `holidays` library.

The library is imported on first use, so that a command that meets no calendar does not wait for it.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from batchline.flow.checks import suggestion

if TYPE_CHECKING:
    from holidays import HolidayBase

# The library has the Hindu holidays only for these years. For others it gives these places' remaining
# holidays as if they were all, with at most a warning.
HINDU_YEARS = (2001, 2035)
WITH_HINDU_HOLIDAYS = ("IN", "MU", "NP", "XBOM", "XNSE")


@dataclass(frozen=True)
class PublicHolidays:
    days: Container[date]
    first: date
    last: date
    """The holidays are known from `first` to `last`."""


def holidays_of(code: str) -> PublicHolidays:
    """The holidays for a code that has no `problem_with_code`."""
    found = _look_up(code)
    first, last = found.start_year, found.end_year
    if (getattr(found, "market", None) or found.country) in WITH_HINDU_HOLIDAYS:
        first, last = max(first, HINDU_YEARS[0]), min(last, HINDU_YEARS[1])
    return PublicHolidays(found, date(first, 1, 1), date(last, 12, 31))


def problem_with_code(code: str) -> str | None:
    place, dash, region = code.partition("-")
    if place not in _places():
        hint = suggestion(place, _places())
        return f"{code!r} is not a country, region or market, such as US, GB-ENG or NYSE{hint}"
    regions = _look_up(place).subdivisions
    if dash and region not in regions:
        return f"{place} has no region {region!r}; it has {', '.join(regions) or 'none'}"
    return None


@cache
def _places() -> dict[str, bool]:
    """Each country's and market's code, and whether it is a market's."""
    from holidays.registry import EntityLoader

    markets = dict.fromkeys(EntityLoader.get_financial_codes(), True)
    return dict.fromkeys(EntityLoader.get_country_codes(), False) | markets


@lru_cache(maxsize=256)
def _look_up(code: str) -> HolidayBase:
    import holidays

    place, _, region = code.partition("-")
    look_up = holidays.financial_holidays if _places()[place] else holidays.country_holidays
    return look_up(place, subdiv=region or None)
