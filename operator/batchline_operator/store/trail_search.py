"""Finds the records of the executions that a query selects, with memory for only those executions' keys."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date
from pathlib import Path

from pydantic import ValidationError

from batchline_operator.api import audit
from batchline_operator.api.trail import TrailQuery, TrailRecord
from batchline_operator.store.audit_trail import SUFFIX

HEAD = re.compile(rb'\{"id": "([^"]*)", "action": "(\w+)", "instance": "([^"]*)", "execution": (\d+|null), ')
CHAIN_INSTANCE = re.compile(rb'"chainInstance": "([^"]*)"')
SCHEDULED_DATE = re.compile(rb'"scheduledDate": "([^"]*)"')
FIRST_ACTIONS = (audit.SUBMIT.encode(), audit.RESTART.encode())
BUFFER_BYTES = 1 << 18
# An empty line, which shows the reader that a long search goes on.
STILL_SEARCHING = b"\n"


def search(folder: Path, query: TrailQuery) -> Iterator[bytes]:
    """Yield, in no order, every line of each selected execution, and the damaged lines that it meets."""
    days = _days_in(folder)
    first_day = query.since.astimezone(UTC).date().isoformat() if query.since else ""
    recent, wanted = [day for day in days if day.name >= first_day], None
    if query.since or query.user:
        wanted = yield from _executions(recent, query.user, query.matches_time_and_user)
    if query.name and wanted != set():
        named = yield from _executions(days, query.name, query.matches_name)
        wanted = named if wanted is None else wanted & named
    for day in reversed(days):
        if wanted == set():
            return
        complete = set[int]()
        for line in _lines(day):
            head = HEAD.match(line)
            if head is None or wanted is None:
                yield line
            elif (key := _key(head)) in wanted:
                yield line
                if head[2] in FIRST_ACTIONS or head[4] == b"null":
                    complete.add(key)
        if wanted:
            wanted -= complete
        yield STILL_SEARCHING


def runs_of_schedule(folder: Path, schedule: str, since: date, dates: tuple[date, date]) -> Iterator[bytes]:
    """Yield the lines of the schedule's runs for a range of dates, and those of such a chain's jobs.

    Only the days from `since` on are read. A few other lines may come too, which the reader must pass over.
    """
    days = [day for day in _days_in(folder) if day.name >= since.isoformat()]
    first, last = (each.isoformat().encode() for each in dates)
    needle, instances = b'"schedule": %s' % json.dumps(schedule).encode(), set[bytes]()
    for day in days:
        for line in _lines(day):
            dated = needle in line and SCHEDULED_DATE.search(line)
            if dated and first <= dated[1] <= last and (head := HEAD.match(line)):
                instances.add(head[3])
        yield STILL_SEARCHING
    for day in days if instances else ():
        for line in _lines(day):
            head, chain = HEAD.match(line), CHAIN_INSTANCE.search(line)
            if (head and head[3] in instances) or (chain and chain[1] in instances):
                yield line
        yield STILL_SEARCHING


def _executions(
    days: Sequence[Path], text: str, matches: Callable[[TrailRecord], bool]
) -> Generator[bytes, None, set[int]]:
    """The keys of the executions with a record that matches. Such a record has the text as a value."""
    found, needle = set[int](), json.dumps(text).encode() if text else b""
    for day in days:
        for line in _lines(day):
            if needle in line and (head := HEAD.match(line)) and (key := _key(head)) not in found:
                try:
                    if matches(TrailRecord.model_validate_json(line)):
                        found.add(key)
                except ValidationError:
                    yield line
        yield STILL_SEARCHING
    return found


def _key(head: re.Match[bytes]) -> int:
    """Identifies an execution, or one request to a schedule."""
    return hash((head[3], head[1] if head[4] == b"null" else head[4]))


def _days_in(folder: Path) -> list[Path]:
    with suppress(FileNotFoundError):
        return [folder / name for name in sorted(os.listdir(folder)) if name.endswith(SUFFIX)]
    return []


def _lines(day: Path) -> Iterator[bytes]:
    """The file's whole lines. The last may be torn, or still being written."""
    with day.open("rb", buffering=BUFFER_BYTES) as file:
        yield from (line for line in file if line.endswith(b"\n"))
