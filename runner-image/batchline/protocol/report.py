"""The runner's report, which in a pod is its termination message.

Older runners outlive an upgrade of the operator, so the report has a version.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace

from batchline.flow.attempts import MALFORMED, Attempt, Record
from batchline.flow.results import Phase, Result

VERSION = 1
REPORTED_FAILURE = 10  # Python itself exits with 1 or 2.

# The kubelet keeps 12 KB for all of a pod's containers together. These hold a report under 2 KB.
REPORT_BYTES = 2040
MESSAGE_BYTES = 1000
EXIT_STATUS_BYTES = 200


def encode(records: Sequence[Record]) -> bytes:
    report = {"version": VERSION, "records": [record.to_json() for record in records]}
    return json.dumps(report, ensure_ascii=False, separators=(",", ":")).encode()


def exit_code(result: Result) -> int:
    """How a runner exits once it has reported. An application can write the report, but not choose this."""
    return 0 if result.phase is Phase.COMPLETED else REPORTED_FAILURE


def fitted(record: Record) -> Record:
    """The record with its message cut to the room that the rest of its report leaves."""
    assert record.result
    bare = replace(record, result=replace(record.result, message=""))
    room = min(MESSAGE_BYTES, max(100, REPORT_BYTES - len(encode([bare]))))
    return replace(record, result=replace(record.result, message=shorten(record.result.message, room)))


def find(report: str | bytes, attempt: Attempt) -> Record | None:
    """What the report says of an attempt. One that is missing, cut or overwritten says nothing."""
    try:
        data = json.loads(report)
        records = [Record.from_json(item) for item in data["records"]] if data["version"] == VERSION else []
    except MALFORMED:
        return None
    return next((record for record in records if record.attempt == attempt), None)


def size(text: str) -> int:
    """How many bytes the text takes in a report."""
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


def storable(text: str) -> str:
    """Spell out the lone surrogates that stand for undecodable bytes, which UTF-8 cannot carry."""
    return text.encode(errors="backslashreplace").decode()


def shorten(message: str, limit: int = MESSAGE_BYTES) -> str:
    """Make one line that fits. The cut is in the middle, since causes come first and cures last."""
    keep = limit // 2
    if len(message) > 4 * limit:
        message = f"{message[: 2 * limit]} ... {message[-2 * limit :]}"
    line = short = " ".join(filter(None, map(str.strip, storable(message).splitlines())))
    while size(short) > limit:
        keep = keep * 9 // 10
        short = f"{line[:keep]} ... {line[-keep:]}"
    return short
