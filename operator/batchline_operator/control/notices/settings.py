"""Reads `notify`, `dueBy` and `lateAfterSeconds` from a spec, even if the rest of that is invalid.

They are read from the spec as it is now, so an edit to them reaches an execution that is under way.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from batchline_operator.api.base import Seconds
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.notices import Notify, inherited_settings
from batchline_operator.api.times import TimeOfDay, TimeZone, next_time_of_day
from batchline_operator.control.resource import AnyResource

_NOTIFY, _DUE_BY = TypeAdapter(Notify), TypeAdapter[str](TimeOfDay)
_SECONDS, _ZONE = TypeAdapter[int](Seconds), TypeAdapter[str](TimeZone)


@dataclass(frozen=True)
class Settings:
    notify: tuple[Notify, ...] = ()
    due_by: str | None = None
    late_after_seconds: int | None = None
    zone: str = "UTC"

    @property
    def can_be_late(self) -> bool:
        return bool(self.due_by or self.late_after_seconds)

    def due_time(self, day_origin: datetime | None, seconds_origin: datetime | None) -> datetime | None:
        """The earlier of the two limits, each counted from its origin. One with no origin does not apply."""
        times = []
        if self.due_by and day_origin:
            # A run that is scheduled for the very time at which it is due has until the next day's.
            times.append(next_time_of_day(self.due_by, self.zone, day_origin + timedelta(seconds=1)))
        if self.late_after_seconds and seconds_origin:
            times.append(seconds_origin + timedelta(seconds=self.late_after_seconds))
        return min(times, default=None)


NONE = Settings()


def settings_of(resource: AnyResource) -> Settings:
    """A run's settings, or those that a schedule's runs get."""
    text = resource.spec.text
    if not any(field in text for field in ('"notify":', '"dueBy":', '"lateAfterSeconds":')):
        return NONE
    return _read(text, resource.kind.name == SCHEDULE.name)


@lru_cache(maxsize=256)
def _read(text: str, is_schedule: bool) -> Settings:
    data: Mapping[str, Any] = json.loads(text)
    if is_schedule:
        own = data.get("job") or data.get("chain") or {}
        data = {"timeZone": data.get("timeZone"), **own, **inherited_settings(data, own)}
    return Settings(
        tuple(filter(None, (_valid(_NOTIFY, each) for each in data.get("notify") or []))),
        _valid(_DUE_BY, data.get("dueBy")),
        _valid(_SECONDS, data.get("lateAfterSeconds")),
        _valid(_ZONE, data.get("timeZone")) or "UTC",
    )


def _valid(adapter: TypeAdapter[Any], value: object) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError:
        return None
