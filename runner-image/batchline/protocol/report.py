"""The report: the runner's termination message, for an attempt whose result did not reach the store.

Older runners outlive an upgrade of the operator, so the report has a version.
"""

from __future__ import annotations

import json
from dataclasses import replace
from typing import NamedTuple

from batchline.flow.attempts import MALFORMED, Record
from batchline.flow.results import Phase, Result

VERSION = 2
# A runner's exit codes, besides 0. Python itself exits with 1 or 2.
REPORTED_FAILURE = 10
NOT_RECORDED = 11

REPORT_BYTES = 2040  # The kubelet keeps 12 KB for all of a pod's containers together.
MESSAGE_BYTES = 1000
EXIT_STATUS_BYTES = 200
MARK_CHARACTERS = 8  # The part of an instance that is not its run's name.


class Report(NamedTuple):
    record: Record | None
    """The record of the runner's last attempt. None if the runner exited without taking one."""
    of: str = ""
    """In a pool, whose runners serve many jobs: the `instance_mark` of that attempt's job."""


def instance_mark(instance: str) -> str:
    return instance[-MARK_CHARACTERS:]


def encode(report: Report) -> bytes:
    data: dict[str, object] = {"version": VERSION, "record": report.record and report.record.to_json()}
    if report.of:
        data["of"] = report.of
    return json.dumps(data, ensure_ascii=False, separators=(",", ":")).encode()


def decode(text: str | bytes) -> Report | None:
    """Parse a report. Returns None if it is missing, cut off, overwritten or of another version."""
    try:
        data = json.loads(text)
        if data["version"] != VERSION:
            return None
        return Report(
            None if data["record"] is None else Record.from_json(data["record"]), data.get("of", "")
        )
    except (*MALFORMED, AttributeError):
        return None


def exit_code(result: Result) -> int:
    """The runner's exit code once this result, its last, is in the store."""
    return 0 if result.phase is Phase.COMPLETED else REPORTED_FAILURE


def with_message_fitted(record: Record) -> Record:
    """The record with its message cut to the room that the rest of its report leaves."""
    assert record.result
    bare = replace(record, result=replace(record.result, message=""))
    room = min(MESSAGE_BYTES, max(100, REPORT_BYTES - len(encode(Report(bare, "x" * MARK_CHARACTERS)))))
    return replace(record, result=replace(record.result, message=shorten(record.result.message, room)))


def size(text: str) -> int:
    """How many bytes the text takes in a report."""
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


def storable(text: str) -> str:
    """Spell out the lone surrogates that stand for undecodable bytes, which UTF-8 cannot carry."""
    return text.encode(errors="backslashreplace").decode()


def shorten(message: str, limit: int = MESSAGE_BYTES) -> str:
    """Make a message into one line of at most `limit` bytes.

    The cut is in the middle, since causes come first and cures last.
    """
    keep = limit // 2
    if len(message) > 4 * limit:
        message = f"{message[: 2 * limit]} ... {message[-2 * limit :]}"
    line = short = " ".join(filter(None, map(str.strip, storable(message).splitlines())))
    while size(short) > limit:
        keep = keep * 9 // 10
        short = f"{line[:keep]} ... {line[-keep:]}"
    return short
