"""Reads joblogs from the store server: the lines of chosen attempts, and the traceback of a failure."""

from __future__ import annotations

import re
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.run_status import ChainStatus, JobStatus
from batchline_operator.control.resource import Job, Run
from batchline_operator.kube.store_server.client import ServerClient, ServerError
from batchline_operator.remote.causes import Cause
from batchline_operator.remote.downloading import REPLACEMENT_SECONDS
from batchline_operator.remote.execution_logs import SERVER_WAIT_SECONDS, ExecutionLogs, Joblog
from batchline_operator.remote.session import Session
from batchline_operator.server.reading.visible_text import visible

PIECE_BYTES = 8 << 20  # More than the longest line.
EXCERPT_BYTES = 64 << 10
EXCERPT_LINES = 20
MAX_EXCERPTS = 3
TRACEBACK = re.compile(r"(  \+ Exception Group )?Traceback \(most recent call last\):|Fatal Python error:")
CHAINED = ("During handling of the above exception", "The above exception was the direct cause")

StepFailures = Mapping[tuple[str, str], bool | None]


@dataclass(frozen=True)
class AttemptSpan:
    """The byte range of one attempt's lines in a joblog. `phase` is None if the joblog shows no end."""

    joblog: Joblog
    branch: str
    step: str
    partition: int | None
    start: int
    end: int
    phase: str | None
    time: str

    @property
    def label(self) -> str:
        parts = (self.joblog.entry, self.step, self.partition)
        return ".".join(str(part) for part in parts if part is not None)


@dataclass(frozen=True)
class StepFilter:
    """The lines that `--step` and `--partition` select."""

    step: str | None = None
    """A step's name. For a chain, JOB and JOB.STEP also match."""
    partition: int | None = None

    def matches(self, joblog: Joblog, step: str, partition: int | None) -> bool:
        named = self.step in (None, step, joblog.entry, f"{joblog.entry}.{step}")
        return named and self.partition in (None, partition)

    def filter_lines(self, joblog: Joblog, text: bytes) -> bytes:
        def wanted(line: bytes) -> bool:
            step, _, partition = line.split(b" ", 2)[1].decode(errors="replace").partition(".")
            return self.matches(joblog, step, int(partition) if partition.isdecimal() else None)

        if self == StepFilter():
            return text
        return b"".join(line + b"\n" for line in text.split(b"\n") if b" " in line and wanted(line))


class JoblogReader:
    """Reads one namespace's joblogs. `seconds` is how long to retry after a lost connection."""

    def __init__(self, session: Session, namespace: str, seconds: float | None = SERVER_WAIT_SECONDS) -> None:
        self._session, self._namespace, self._seconds = session, namespace, seconds

    @property
    def _server(self) -> ServerClient:
        return self._session.servers[self._namespace]

    async def parts(self, joblog: Joblog) -> Mapping[str, list[int]]:
        """The sizes of the files that make up each branch of the joblog."""
        parts: Mapping[str, list[int]] = (await self._get("contents", joblog, files=0))["parts"]
        return parts

    async def print_files(self, joblog: Joblog) -> tuple[list[dict[str, Any]], list[str]]:
        """The print files as the store server lists them, and the folders that it may not read."""
        found = await self._get("contents", joblog)
        return found["files"], found["unreadable"]

    async def spans(self, execution: ExecutionLogs) -> list[AttemptSpan]:
        return [
            AttemptSpan(joblog, **each)
            for joblog in execution.joblogs
            for each in await self._get("attempts", joblog)
        ]

    async def requests(self, execution: ExecutionLogs) -> list[str]:
        """The messages about requests in the execution's joblogs. A chain's are in several of them."""
        lines = []
        try:
            for joblog in execution.joblogs:
                lines += await self._get("requests", joblog)
        except ServerError as error:
            if error.code != HTTPStatus.NOT_FOUND:  # As from a server that has yet to be upgraded.
                raise
        return lines

    async def text(self, joblog: Joblog, branch: str, start: int, end: int) -> AsyncIterator[bytes]:
        """Yield a byte range of a joblog's branch, in pieces of whole lines where the range allows."""
        while start < end:
            piece = await self._piece(
                joblog, branch, start, min(PIECE_BYTES, end - start), REPLACEMENT_SECONDS
            )
            if not piece:
                return
            piece = piece[: piece.rfind(b"\n") + 1] or piece
            start += len(piece)
            yield piece

    async def failure_excerpts(self, cause: Cause) -> list[tuple[AttemptSpan, str]]:
        """The first few of the cause's failed attempts, each with an excerpt of its output.

        Partitions with the same excerpt are listed once. There are none if the cause has left no joblog.
        """
        if cause.joblog is None:
            return []
        joblog = Joblog(cause.joblog, cause.entry)
        try:
            spans = [AttemptSpan(joblog, **each) for each in await self._get("attempts", joblog)]
        except ServerError as error:
            if error.code != HTTPStatus.NOT_FOUND:
                raise
            return []
        if cause.step:
            own = [span for span in spans if span.step == cause.step]
            failed = failed_spans(own, {(joblog.path, cause.step): True})
        else:  # Its job was deleted, or has completed with a result that the chain takes for a failure.
            failed = spans[-1:]
        found: dict[str, AttemptSpan] = {}
        for span in failed[:MAX_EXCERPTS]:
            found.setdefault(await self._excerpt(span), span)
        return [(span, excerpt) for excerpt, span in found.items()]

    async def _excerpt(self, span: AttemptSpan) -> str:
        start = max(span.start, span.end - EXCERPT_BYTES)
        lines = (await self._piece(span.joblog, span.branch, start, span.end - start, self._seconds)).decode(
            errors="replace"
        )
        return failure_excerpt(lines.split("\n")[start > span.start :])

    async def _get(self, route: str, joblog: Joblog, **query: int) -> Any:
        return await self._session.with_retries(
            lambda: self._server.get(route, joblog=joblog.path, **query), self._seconds
        )

    async def _piece(
        self, joblog: Joblog, branch: str, start: int, length: int, seconds: float | None
    ) -> bytes:
        async def fetch() -> bytes:
            blocks = self._server.read("text", joblog=joblog.path, branch=branch, start=start, length=length)
            return b"".join([block async for block in blocks])

        return await self._session.with_retries(fetch, seconds)


def step_failures(run: Run | None, jobs: Mapping[str, Job]) -> StepFailures:
    """Whether each step failed according to the status, by joblog and step. None if it has not ended.

    The joblog alone cannot tell, since a transition can overrule a step's own result.
    """
    found: dict[tuple[str, str], bool | None] = {}
    for status in (each.status for each in (run, *jobs.values()) if each):
        if isinstance(status, JobStatus) and status.joblog:
            for step in status.steps:
                if step.execution == status.execution and not step.result:
                    found[status.joblog, step.name] = None
                elif step.execution == status.execution:
                    found[status.joblog, step.name] = (
                        step.phase is Phase.FAILED or step.name == status.failed_step
                    )
    for entry in run.status.jobs if run and isinstance(run.status, ChainStatus) else ():
        own = [key for key in found if key[0] == entry.joblog]
        if entry.phase is Phase.COMPLETED:
            found |= dict.fromkeys(own, False)
        elif entry.phase is Phase.FAILED and own and not any(found[key] for key in own):
            found[own[-1]] = True
    return found


def failed_spans(spans: list[AttemptSpan], known: StepFailures) -> list[AttemptSpan]:
    """The last attempt of each step and partition that failed."""

    def failed(span: AttemptSpan) -> bool:
        key, unfinished = (span.joblog.path, span.step), span.phase in (None, Phase.FAILED)
        if key not in known:
            return unfinished
        if known[key] is None:
            return span.phase == Phase.FAILED
        return bool(known[key]) and (unfinished or span.partition is None)

    return list(filter(failed, {(span.joblog, span.step, span.partition): span for span in spans}.values()))


def failure_excerpt(lines: list[str]) -> str:
    """The application's output from its last traceback on, with chained ones, or else its last lines."""
    rows = [row for line in lines if len(row := line.split(" ", 3)) == 4]
    printed = [visible(text) for _, _, mark, text in rows if mark in ("|", "+")]
    starts = [number for number, text in enumerate(printed) if TRACEBACK.match(text)]
    while len(starts) > 1 and printed[starts[-1] - 2].startswith(CHAINED):
        starts.pop()
    return "\n".join(printed[starts[-1] :] if starts else printed[-EXCERPT_LINES:])
