"""Remembers where a joblog's lines and attempts begin, so that only new text has to be read."""

from __future__ import annotations

import re
import threading
import time
from array import array
from bisect import bisect_right
from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import NamedTuple

from batchline.protocol.messages import Message
from batchline_operator.server.reading.streams import Block, JoblogStream, Place
from batchline_operator.server.reading.tree import Tree

STRIDE_BYTES = 256 << 10
SAMPLE_BYTES = 256
REMEMBERED_STREAMS = (
    24_000  # Two steps with the most partitions, and room for others. Each takes about 1 KiB.
)

_MESSAGE = re.compile(rb"(\d{4}-\S+Z) ([a-z0-9-]+)(?:\.(\d+))? (BLN\d{4}[IWE]) (?:Step \S+ ended (\w+):)?")
_OPENINGS = (Message.STARTED.value, Message.NO_RESULT.value)


@dataclass(frozen=True, slots=True)
class Attempt:
    """One attempt's lines. They go on until the next attempt's."""

    step: str
    partition: int | None
    start: Place
    time: str
    last_time: str
    """The time of its last numbered message."""
    phase: str | None = None
    """None if the joblog lacks its end."""
    is_over: bool = False
    """Whether the joblog has its end, or says that its runner has gone."""


class CaughtUp(NamedTuple):
    """A stream as it was at one moment."""

    stream: JoblogStream
    places: LineIndex
    line_count: int
    """An unfinished last line counts."""
    attempts: list[Attempt]


class LineIndex:
    """The places of some of a stream's lines, and its attempts. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._forget()

    def _forget(self) -> None:
        self._offsets, self._lines = array("Q", [0]), array("Q", [1])
        self._attempts: list[Attempt] = []
        self._end, self._sample = Place(), b""

    def catch_up(self, tree: Tree, folder: str, seconds: float) -> CaughtUp | None:
        """Read the stream's new lines for about so long. Returns None if that was not all of them."""
        deadline = time.monotonic() + seconds
        with self._lock:
            stream = JoblogStream(tree, folder)  # Under the lock, so that it has all that the index has seen.
            end = self._end.offset
            if self._sample != b"".join(stream.read(end - len(self._sample), end)):
                self._forget()  # A joblog only grows, so someone has replaced its files.
            for block in stream.blocks(self._end):
                if block.is_open:
                    break
                self._add(block)
                if time.monotonic() > deadline:
                    return None
            count = self._end.line - (stream.size == self._end.offset)
            return CaughtUp(stream, self, count, list(self._attempts))

    def place_before(self, line: int) -> Place:
        """The place of this line, or of one not far before it."""
        with self._lock:
            if line >= self._end.line:
                return self._end
            nearest = max(0, bisect_right(self._lines, line) - 1)
            return Place(self._offsets[nearest], self._lines[nearest])

    def _add(self, block: Block) -> None:
        if block.start.offset >= self._offsets[-1] + STRIDE_BYTES:
            self._offsets.append(block.start.offset)
            self._lines.append(block.start.line)
        data, at, counted, line = block.data, 0, 0, block.start.line
        while (hit := data.find(b" BLN", at)) >= 0:
            first, at = data.rfind(b"\n", 0, hit) + 1, data.find(b"\n", hit) + 1 or len(data)
            if message := _MESSAGE.match(data, first):
                counted, line = first, line + data.count(b"\n", counted, first)
                self._add_message(Place(block.start.offset + first, line), message)
        self._end, self._sample = block.end, data[-SAMPLE_BYTES:]

    def _add_message(self, place: Place, message: re.Match[bytes]) -> None:
        when, step, partition, mark, phase = (each.decode(errors="replace") for each in message.groups(b""))
        attempts = self._attempts
        goes_on = attempts and attempts[-1].step == step and mark != Message.STARTED.value
        if not goes_on and (mark in _OPENINGS or not attempts):
            attempts.append(Attempt(step, int(partition) if partition else None, place, when, when))
        attempts[-1] = replace(attempts[-1], last_time=when)
        if phase and mark == Message.ENDED.value:
            attempts[-1] = replace(attempts[-1], phase=phase, is_over=True)
        elif mark == Message.NO_RESULT.value:
            attempts[-1] = replace(attempts[-1], is_over=True)


class LineIndexes:
    """The indexes of the joblogs that were read last.

    A page asks about all of a joblog's streams each time, so they are kept or forgotten together.
    """

    def __init__(self) -> None:
        self._lock, self._by_joblog = threading.Lock(), OrderedDict[str, dict[str, LineIndex]]()
        self._count = 0

    def of(self, joblog: str, branch: str) -> LineIndex:
        with self._lock:
            own = self._by_joblog.setdefault(joblog, {})
            self._by_joblog.move_to_end(joblog)
            if branch not in own:
                own[branch], self._count = LineIndex(), self._count + 1
            while self._count > REMEMBERED_STREAMS and len(self._by_joblog) > 1:
                self._count -= len(self._by_joblog.popitem(last=False)[1])
            return own[branch]
