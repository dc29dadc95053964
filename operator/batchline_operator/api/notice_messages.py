"""What the operator and the store server tell each other about notices."""

from __future__ import annotations

from datetime import timedelta

from batchline_operator.api.status import Notice
from batchline_operator.api.status_model import StatusModel

SECRET = "batchline-notify"
GIVE_UP_AFTER = timedelta(hours=24)
"""How long after its cause a notice is dropped, if it could not be sent."""


class Subject(StatusModel):
    """The run or schedule that a notice is about."""

    kind: str
    name: str
    uid: str


class Submission(StatusModel):
    subject: Subject
    notice: Notice


class NoticeRequest(StatusModel):
    notices: list[Submission] = []
    channels: list[str] = []
    """The channels to check."""


class Unsent(StatusModel):
    """A notice that has not reached one of its channels."""

    subject: Subject
    id: str
    event: str
    channel: str
    cause: str


class ChannelReport(StatusModel):
    """The state of the channels. No text in it comes from a URL, or from a receiver's answer."""

    unusable: dict[str, str] = {}
    """Why each channel that was asked about cannot be used, if it cannot."""
    failing: dict[str, str] = {}
    """Why the last try failed, for each channel that has notices to retry."""
    waiting: int = 0
    """How many notices are still to be sent, counted once for each channel."""


class NoticeAnswer(ChannelReport):
    taken: list[str] = []
    """The IDs of the notices that the operator may forget, since they are on the claim or have been sent."""
    unsent: list[Unsent] = []
    """The latest notices of the failing channels."""
    dropped: list[Unsent] = []
    """The notices that have been given up since the last answer."""
