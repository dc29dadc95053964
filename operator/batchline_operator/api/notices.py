"""The fields that say when a run is late, and whom to tell of what."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from batchline_operator.api.base import Model, Seconds
from batchline_operator.api.times import TimeOfDay

NoticeEvent = Literal["Failed", "Stopped", "Completed", "Late", "Skipped", "Approval"]
NOTICE_FIELDS = frozenset({"notify", "dueBy", "lateAfterSeconds"})
MAX_NOTIFY = 10
CHANNEL_PATTERN = r"^[A-Za-z0-9_-][A-Za-z0-9._-]*$"


class Notify(Model):
    to: Annotated[str, Field(max_length=253, pattern=CHANNEL_PATTERN)]
    """A key of the Secret batchline-notify, which holds an Apprise URL."""
    events: list[NoticeEvent] = Field(["Failed", "Late", "Skipped", "Approval"], min_length=1, max_length=10)
    """What to send. Default: Failed, Late, Skipped and Approval."""
    details: bool = False
    """Whether the notice may quote the application, such as an exception's text. Default: false."""


class NoticeSettings(Model):
    notify: list[Notify] = Field([], max_length=MAX_NOTIFY)
    """Whom to tell of failures and other events."""
    due_by: TimeOfDay | None = None
    """The time of day, such as "06:00", at which a run that has not completed is Late. It goes on."""
    late_after_seconds: Seconds | None = None
    """How long after its scheduled time or its start a run that has not completed is Late."""


def inherited_settings(schedule: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that a schedule sets in its runs, given its own spec and the one that it stores.

    The two lists of `notify` add up. Otherwise the stored spec wins.
    """
    found = {
        key: schedule[key] for key in sorted({"dueBy", "lateAfterSeconds"} & schedule.keys() - own.keys())
    }
    if added := [each for each in schedule.get("notify", []) if each not in own.get("notify", [])]:
        found["notify"] = [*own.get("notify", []), *added]
    return found
