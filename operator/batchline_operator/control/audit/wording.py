"""An audit entry as a sentence, and as a joblog's numbered message. Users' text stays on its one line."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from datetime import UTC

from batchline.protocol.messages import Message
from batchline_operator.api import audit
from batchline_operator.api.audit import AuditEntry, Requester
from batchline_operator.api.kinds import CHAIN
from batchline_operator.api.trail import number_of

MESSAGES = {
    audit.SUBMIT: Message.SUBMITTED,
    audit.STOP: Message.STOP_ASKED,
    audit.RESTART: Message.RESTARTED,
    audit.ABANDON: Message.ABANDONED,
    audit.APPROVE: Message.APPROVED,
    audit.REJECT: Message.REJECTED,
}
NEEDS_NO_QUOTES = re.compile(r"[\w@:/.,+#-]+")


def joblog_line(entry: AuditEntry, kind: str) -> str | None:
    """The message for a request to a run of this kind. None for a submit that has nothing to tell."""
    by = entry.by or Requester()
    is_bare = entry.action == audit.SUBMIT and not (by.user or by.claimed_user or entry.changes.spec)
    if is_bare or entry.action not in MESSAGES:
        return None
    time = f"{entry.time.astimezone(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
    place = "(chain)" if kind == CHAIN.name else "(job)"
    return f"{time} {place} {MESSAGES[entry.action].value} #{number_of(entry)} {describe(entry)}"


def describe(entry: AuditEntry) -> str:
    """A request in one printable line, such as `Stopped by ana. Reason: "wrong file"`."""
    by, changes = entry.by or Requester(), entry.changes
    headline = {
        audit.SUBMIT: "Submitted",
        audit.STOP: "Forced stop asked for" if changes.force else "Stop asked for",
        audit.RESTART: f"Restarted as execution {entry.execution}",
        audit.ABANDON: f"Abandoned {changes.dates}",
        audit.APPROVE: f"Approved {entry.step}",
        audit.REJECT: f"Rejected {entry.step}",
        audit.BACKFILL: f"Backfill of {changes.dates} asked for",
        audit.PURGE: f"Purge of {entry.joblog} asked for",
    }.get(entry.action, entry.action)
    through = f" through {by.through}" if by.through not in (None, by.name) else ""
    details = [
        *(f"skip {name}" for name in changes.skip),
        changes.from_ and f"from {changes.from_}",
        *(f"only {name}" for name in changes.only),
        "an edited spec" if changes.spec else "",
        describe_values(changes.parameters),
    ]
    with_ = f", with {', '.join(filter(None, details))}" if any(details) else ""
    reason = f" Reason: {_quoted(by.reason)}" if by.reason else ""
    return printable(f"{headline.strip()} by {by.name}{through}{with_}.{reason}")


def describe_values(values: Mapping[str, str]) -> str:
    """Parameters as NAME=VALUE, with quotes around any value that could pass for more than one."""
    pairs = (
        f"{name}={value if NEEDS_NO_QUOTES.fullmatch(value) else _quoted(value)}"
        for name, value in values.items()
    )
    return printable(", ".join(pairs))


def printable(text: str) -> str:
    """The text with an escape for each character that could break its line, reorder it or hide in it."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
