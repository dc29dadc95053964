"""Answers readers' questions about a joblog's lines: which there are, what they say, and which match.

A joblog may have gigabytes. So each job here is done a little at a time, and lets other readers in between.
"""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any, TypeVar

from batchline_operator.server.reading import numbered_lines
from batchline_operator.server.reading.catalogue import Catalogue
from batchline_operator.server.reading.line_index import Attempt, CaughtUp, LineIndexes
from batchline_operator.server.reading.streams import JoblogStream
from batchline_operator.server.reading.tree import Omissions, Tree, names_in

T = TypeVar("T")

TURN_SECONDS = 0.5
MOST_LINES = 1000
MOST_MATCHES = 200


@dataclass
class _Search:
    """One turn of a search."""

    wanted: str
    deadline: float
    matches: list[dict[str, Any]] = field(default_factory=list)

    def go_through(self, branch: str, found: CaughtUp, first: int) -> int | None:
        """Search from a line on. Returns the line at which the turn ended, unless it came to the end."""
        for block in found.stream.blocks(found.places.place_before(first)):
            if block.end.line <= first:
                continue
            for line in numbered_lines.matches_in(block, self.wanted):
                if len(self.matches) == MOST_MATCHES:
                    return line.number
                if line.number >= first:
                    shown = line.to_json(numbered_lines.MATCH_CHARACTERS)
                    self.matches.append({**shown, "branch": branch})
            if time.monotonic() > self.deadline and block.end.offset < found.stream.size:
                return block.end.line
        return None


class JoblogLines:
    """`folder` is always one that the catalogue has given out."""

    def __init__(self, tree: Tree, catalogue: Catalogue, threads: Executor) -> None:
        self._tree, self._catalogue, self._threads = tree, catalogue, threads
        self._indexes = LineIndexes()
        # Searches share one thread, so that however many there are, a commit competes with only one.
        self._searcher = ThreadPoolExecutor(1, "searching")

    def close(self) -> None:
        self._searcher.shutdown(wait=False, cancel_futures=True)

    def stream(self, folder: str, branch: str) -> JoblogStream:
        return JoblogStream(self._tree, _folder_of(folder, branch))

    async def attempts(self, folder: str) -> list[dict[str, Any]]:
        """The byte range of each attempt's lines, in order of time."""
        spans = [
            {
                "branch": branch,
                **_facts_of(attempt),
                "start": attempt.start.offset,
                "end": following.start.offset if following else found.stream.size,
            }
            for branch, found in (await self._indexed(folder)).items()
            for attempt, following in zip_longest(found.attempts, found.attempts[1:])
        ]
        return sorted(spans, key=lambda span: str(span["time"]))

    async def branches(self, folder: str) -> list[dict[str, Any]]:
        """Each branch with its number of lines, and the line at which each of its attempts begins."""
        return [
            {
                "branch": branch,
                "lines": found.line_count,
                "attempts": [
                    {
                        **_facts_of(attempt),
                        "line": attempt.start.line,
                        "lastTime": attempt.last_time,
                        "isOver": attempt.is_over,
                    }
                    for attempt in found.attempts
                ],
            }
            for branch, found in (await self._indexed(folder)).items()
        ]

    async def lines_json(
        self, folder: str, branch: str, first: int, count: int, wanted: str, *, whole: bool
    ) -> Iterator[bytes]:
        """Lines from the number `first` on, as pieces of JSON. A negative `first` counts from the end."""
        found = (await self._indexed(folder, [branch]))[branch]
        total, count = found.line_count, min(count, 1 if whole else MOST_LINES)
        first = max(1, total + first + 1 if first < 0 else first)
        numbers, shown = range(first, min(first + count, total + 1)), numbered_lines.SHOWN_CHARACTERS

        def pieces() -> Iterator[bytes]:
            yield b'{"total": %d, "size": %d, "lines": [' % (total, found.stream.size)
            for line in numbered_lines.lines(found.stream, found.places.place_before(first), numbers, wanted):
                yield (
                    b"," * (line.number > first) + json.dumps(line.to_json(None if whole else shown)).encode()
                )
            yield b"]}"

        return pieces()

    async def matches(
        self, folder: str, wanted: str, branch: str, line: int, *, only: bool
    ) -> dict[str, Any]:
        """The next matches from this line of this branch on, and where to go on, unless that was all.

        `only` keeps to the branch. There may be no match yet, since a turn is short.
        """
        names = [branch] if only else await self._branch_names(folder)
        search = _Search(wanted, time.monotonic() + TURN_SECONDS)
        rest = [name for name in names if _order(name) >= _order(branch)]
        for name in rest:
            stopped_at: int | None = 1
            if name == rest[0] or time.monotonic() < search.deadline:
                found, first = (await self._indexed(folder, [name]))[name], line if name == branch else 1
                stopped_at = await _run(self._searcher, search.go_through, name, found, first)
            if stopped_at:
                return {"matches": search.matches, "next": {"branch": name, "line": stopped_at}}
        return {"matches": search.matches, "next": None}

    async def _branch_names(self, folder: str) -> list[str]:
        return sorted(await _run(self._threads, self._catalogue.parts, folder, Omissions()), key=_order)

    async def _indexed(self, folder: str, only: Sequence[str] = ()) -> dict[str, CaughtUp]:
        """Each of the joblog's branches, or only these, once its index has caught up with it."""
        branches, done = only or await self._branch_names(folder), dict[str, CaughtUp]()

        def take_a_turn() -> None:
            deadline = time.monotonic() + TURN_SECONDS
            for branch in branches[len(done) :]:
                path, index = _folder_of(folder, branch), self._indexes.of(folder, branch)
                if not (found := index.catch_up(self._tree, path, deadline - time.monotonic())):
                    return
                done[branch] = found

        while len(done) < len(branches):
            await _run(self._threads, take_a_turn)
        return done


def _folder_of(joblog_folder: str, branch: str) -> str:
    return "/".join([joblog_folder, *names_in(branch)])


def _facts_of(attempt: Attempt) -> dict[str, Any]:
    return {
        "step": attempt.step,
        "partition": attempt.partition,
        "time": attempt.time,
        "phase": attempt.phase,
    }


async def _run(threads: Executor, work: Callable[..., T], *arguments: object) -> T:
    return await asyncio.get_running_loop().run_in_executor(threads, work, *arguments)


def _order(branch: str) -> list[str]:
    """Sorts partition 2 before partition 10."""
    return [name.zfill(10) if name.isdecimal() else name for name in branch.split("/")]
