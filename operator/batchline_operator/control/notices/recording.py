"""Words a notice, addresses it, and keeps it in a status until the store server has taken it."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from batchline.protocol.report import shorten
from batchline_operator.api.base import Model
from batchline_operator.api.kinds import CHAIN, JOB, SCHEDULE
from batchline_operator.api.notices import NoticeEvent
from batchline_operator.api.status import Notice, NotifyingStatus
from batchline_operator.control.notices.settings import settings_of
from batchline_operator.control.resource import Resource

Notifying = Resource[Model, NotifyingStatus]
"""A job, a chain or a schedule."""
N = TypeVar("N", bound=NotifyingStatus)

MAX_IN_STATUS = 20
# What chat services take for a call to everyone or to a user, even in plain text.
_MENTION = re.compile(r"(?<=<)@|@(?=(everyone|here|channel|all|room)\b)", re.IGNORECASE)
_COMMAND_WORDS = {JOB.name: "job", CHAIN.name: "chain", SCHEDULE.name: "schedule"}


@dataclass(frozen=True)
class Occurrence:
    """Something that has happened to a run or a schedule. Only `details` may quote the application."""

    event: NoticeEvent
    key: str
    """Is the same whenever, and by whichever pass, this occurrence is seen."""
    headline: str
    """What follows the resource's name in the title, such as "has failed"."""
    facts: Mapping[str, object] = field(default_factory=dict)
    """The notice's lines, by their labels. Empty ones are left out."""
    details: str = ""


def notice_id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:20]


def notice_of(resource: Notifying, occurrence: Occurrence, now: datetime) -> Notice | None:
    """The notice for the channels that ask for this event, each of them once. None if none does."""
    wanted = [each for each in settings_of(resource).notify if occurrence.event in each.events]
    if not wanted:
        return None
    kind, namespace, name = resource.kind.name, resource.namespace, resource.name
    facts = {**occurrence.facts, "Time": local_time(now, settings_of(resource).zone)}
    lines = [f"{label}: {_plain(str(value))}" for label, value in facts.items() if value]
    with_details = sorted({each.to for each in wanted if each.details and occurrence.details})
    return Notice(
        id=notice_id(occurrence.key),
        event=occurrence.event,
        time=now.replace(microsecond=0),
        to=sorted({each.to for each in wanted}),
        title=f"{kind} {namespace}/{name} {occurrence.headline}",
        text="\n".join([*lines, f"More: {command_line('status', resource)}"]),
        details=_plain(occurrence.details) if with_details else "",
        details_to=with_details,
    )


def command_line(verb: str, resource: Notifying) -> str:
    return f"batchline {verb} -n {resource.namespace} {_COMMAND_WORDS[resource.kind.name]}/{resource.name}"


def _plain(text: str) -> str:
    """The text as one line with no control characters, in which a zero-width space breaks each mention."""
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return shorten(_MENTION.sub("@\u200b", line))


def with_recorded(resource: Notifying, status: N, occurrences: Iterable[Occurrence], now: datetime) -> N:
    """`status` with the notices of the stored status, and those for the occurrences.

    Beyond the limit the oldest go, and those of failures last.
    """
    new = filter(None, (notice_of(resource, each, now) for each in occurrences))
    notices = list({each.id: each for each in (*resource.status.notices, *new)}.values())
    while len(notices) > MAX_IN_STATUS:
        notices.remove(min(notices, key=lambda each: each.event == "Failed"))
    return status if notices == status.notices else status.with_changes(notices=notices)


def local_time(time: datetime, zone: str) -> str:
    return f"{time.astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M:%S} {zone}"
