"""The annotations that say who made a request, and why. The chart's admission policy makes the name true.

A value has three lines: the user, the reason, and the subject. The subject spells out the request, so a name
that is left on a run never passes to a later request. `submitted-by` has no subject, and needs no reason.
charts/batchline/templates/admission-policy.yaml builds the same subjects, and must change with this file.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from batchline.protocol.report import shorten, size
from batchline_operator.api.annotation_keys import RESTART, RESTART_WITH

REASON_BYTES = 500
APPROVE, REJECT = "approve", "reject"


class Statement(NamedTuple):
    """The value of an annotation that names a user."""

    user: str
    reason: str = ""
    subject: str = ""

    @classmethod
    def parse(cls, text: str) -> Statement:
        user, reason, subject = [*text.split("\n", 2), "", ""][:3]
        return cls(user, shorten(reason, REASON_BYTES), subject)

    def __str__(self) -> str:
        return f"{self.user}\n{shorten(self.reason, REASON_BYTES)}\n{self.subject}"


def checked_reason(text: str) -> str:
    """A user's reason as one line. Raises ValueError if the audit trail could not keep all of it."""
    line = shorten(text, max(size(text), REASON_BYTES) * 2)
    if size(line) > REASON_BYTES:
        raise ValueError(f"it takes {size(line)} bytes, and the audit trail keeps at most {REASON_BYTES}")
    return line


def request_subject(key: str, uid: str, execution: int | None, annotations: Mapping[str, str | None]) -> str:
    """The subject of the request `key` among these annotations, for a resource's UID and execution."""
    options = annotations.get(RESTART_WITH) if key == RESTART else None
    return f"{uid}/{execution or 1}/{annotations.get(key) or ''}\n{options or ''}"


def question(instance: str, execution: int | None, name: str, digest: str) -> str:
    """Names one asking of an approval."""
    return f"{instance}/{execution or 1}/{name}/{digest}"


def answer_subject(question: str, *, approved: bool) -> str:
    return f"{APPROVE if approved else REJECT} {question}"
