"""Which runs and schedules need the store server for their notices, and what its answer does to a status."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta

from batchline.protocol.report import shorten
from batchline_operator.api.notice_messages import GIVE_UP_AFTER, Subject, Submission, Unsent
from batchline_operator.api.status import Notice, NotifyingStatus
from batchline_operator.control.events import Event
from batchline_operator.control.notices.of_runs import deletion
from batchline_operator.control.notices.recording import Notifying, notice_of
from batchline_operator.control.notices.settings import settings_of
from batchline_operator.control.restored_copies import original_to_find

CHANNEL_EVENT, FAILED_EVENT = "NoticeChannel", "NoticeFailed"
NOT_TAKEN = "The store server has not taken it. See `batchline doctor`."
# A new namespace's server takes a while to start.
NOT_TAKEN_AFTER = timedelta(seconds=60)
WATCHED_AFTER_END = timedelta(seconds=60)


def needs_server(resource: Notifying) -> bool:
    """Whether the resource has a notice to send, or may get one without anybody's asking.

    A restored copy makes no claim, since that would take the name of the one that is being restored.
    """
    status = resource.status
    if resource.unreadable or resource.deleting:
        return False
    if status.notices:
        return True
    run = resource.as_run
    if run and (run.status.phase is None or run.status.result or original_to_find(run)):
        return False
    return bool(settings_of(resource).notify)


def is_watched(resource: Notifying, now: datetime) -> bool:
    """Whether the resource's channels are checked.

    Those of a run that has ended are checked for a little longer, and for as long as it shows a trouble.
    """
    run = resource.as_run
    ended = run and run.status.completion_time
    is_recent = ended and now < ended + WATCHED_AFTER_END and settings_of(resource).notify
    return bool(needs_server(resource) or is_recent or resource.status.notice_trouble)


def channels_of(resource: Notifying) -> list[str]:
    return sorted({each.to for each in settings_of(resource).notify})


def submissions_of(resource: Notifying, *more: Notice | None) -> list[Submission]:
    subject = Subject(kind=resource.kind.name, name=resource.name, uid=resource.uid)
    return [Submission(subject=subject, notice=each) for each in (*resource.status.notices, *more) if each]


def left_by_deleted(resource: Notifying, now: datetime) -> list[Submission]:
    """The notices that a deleted run or schedule still had, and the one for a run that had not ended."""
    run = resource.as_run
    occurrence = run and not original_to_find(run) and deletion(run)
    return submissions_of(resource, notice_of(resource, occurrence, now) if occurrence else None)


def is_too_old(notice: Notice, now: datetime) -> bool:
    return now >= notice.time + GIVE_UP_AFTER


def not_taken(submission: Submission) -> Unsent:
    notice = submission.notice
    return Unsent(
        subject=submission.subject,
        id=notice.id,
        event=notice.event,
        channel=", ".join(notice.to),
        cause=NOT_TAKEN,
    )


def status_after(
    resource: Notifying, finished: Collection[str], unusable: Mapping[str, str] | None
) -> tuple[NotifyingStatus, list[Event]]:
    """The status without the finished notices and with its channels' troubles, and the event for a new one.

    `unusable` is None if the server has not answered.
    """
    status = resource.status
    trouble = status.notice_trouble
    if unusable is not None:
        trouble = shorten(" ".join(unusable[each] for each in channels_of(resource) if each in unusable))
    events = (
        [Event(CHANNEL_EVENT, trouble, warning=True)] if trouble not in ("", status.notice_trouble) else []
    )
    notices = [each for each in status.notices if each.id not in finished]
    return status.with_changes(notices=notices, notice_trouble=trouble), events


def failure_event(unsent: Unsent, *, is_dropped: bool) -> Event:
    state = "has been given up" if is_dropped else "has not been sent, and is retried"
    message = f"The {unsent.event} notice to {unsent.channel} {state}. {unsent.cause}"
    return Event(FAILED_EVENT, shorten(message), warning=True)
