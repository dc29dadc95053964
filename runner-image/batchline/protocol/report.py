"""The runner's report, which in a pod is its termination message.

Older runners outlive an upgrade of the operator, so the report has a version.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from batchline.flow.attempts import MALFORMED, Attempt, Record
from batchline.flow.results import Phase, Result, completed

VERSION = 1
REPORTED_FAILURE = 10  # Python itself exits with 1 or 2.

# The kubelet keeps 12 KB for all of a pod's containers together. These hold a report of one attempt under
# 2 KB, and that of a stretch under 3 KB.
REPORT_BYTES = 2040
PASSED_BYTES = 1000
MESSAGE_BYTES = 1000
EXIT_STATUS_BYTES = 200


@dataclass(frozen=True)
class Trail:
    """A runner's attempts, ending with the one in hand. All before that have results."""

    records: Sequence[Record]
    final: bool = False
    """The runner will begin no other."""

    @property
    def has_completed(self) -> bool:
        """The runner has nothing left to do but exit, and its last attempt is Completed."""
        result = self.records[-1].result
        return self.final and result is not None and result.phase is Phase.COMPLETED

    def starting_at(self, attempt: Attempt) -> Sequence[Record]:
        """Empty if the attempt is not among them."""
        attempts = [record.attempt for record in self.records]
        return self.records[attempts.index(attempt) :] if attempt in attempts else ()


def encode(trail: Trail) -> bytes:
    *passed, last = trail.records
    briefs = [*_briefs(passed, last)]
    return _compact({"version": VERSION, "passed": briefs, "record": last.to_json(), "final": trail.final})


def decode(report: str | bytes) -> Trail | None:
    """One that is missing, cut or overwritten says nothing."""
    try:
        data = json.loads(report)
        if data["version"] != VERSION:
            return None
        last = Record.from_json(data["record"])
        return Trail((*_unbriefed(data["passed"], last), last), data["final"] is True)
    except (*MALFORMED, AttributeError, IndexError):
        return None


def has_room_after(records: Sequence[Record]) -> bool:
    return len(_compact([*_briefs(records, records[-1])])) <= PASSED_BYTES


def _briefs(passed: Sequence[Record], last: Record) -> Iterator[list[object]]:
    """For each: its step or partition, the seconds until its end and the next's start, and what is new."""
    before = {**completed().to_json(), "attempt": 1}
    for record, following in zip(passed, [*passed[1:], last], strict=False):
        assert record.result
        assert record.ended
        attempt, facts = record.attempt, {**record.result.to_json(), "attempt": record.attempt.number}
        news, before = {key: value for key, value in facts.items() if value != before[key]}, facts
        seconds = [
            int(t.timestamp()) - int(record.started.timestamp()) for t in (record.ended, following.started)
        ]
        yield [
            attempt.step if attempt.partition is None else attempt.partition,
            *seconds,
            *filter(None, [news]),
        ]


def _unbriefed(briefs: Sequence[Sequence[Any]], last: Record) -> Iterator[Record]:
    facts: Mapping[str, Any] = {**completed().to_json(), "attempt": 1}
    started = last.started - timedelta(seconds=sum(brief[2] for brief in briefs))
    for who, length, gap, *news in briefs:
        facts = {**facts, **(news[0] if news else {})}
        step, partition = (who, None) if isinstance(who, str) else (last.attempt.step, who)
        attempt = Attempt.checked(step, last.attempt.execution, facts["attempt"], partition)
        yield Record(attempt, started, started + timedelta(seconds=length), Result.from_json(facts))
        started += timedelta(seconds=gap)


def _compact(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def exit_code(result: Result) -> int:
    """How a runner exits once it has reported. An application can write the report, but not choose this."""
    return 0 if result.phase is Phase.COMPLETED else REPORTED_FAILURE


def fitted(record: Record) -> Record:
    """The record with its message cut to the room that the rest of its report leaves."""
    assert record.result
    bare = replace(record, result=replace(record.result, message=""))
    room = min(MESSAGE_BYTES, max(100, REPORT_BYTES - len(encode(Trail([bare])))))
    return replace(record, result=replace(record.result, message=shorten(record.result.message, room)))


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
