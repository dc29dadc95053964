"""Follows an execution's joblogs until the execution has ended."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

from batchline_operator.control.audit import trail
from batchline_operator.control.resource import Run
from batchline_operator.kube.store_server.client import UnreachableError
from batchline_operator.remote import completion, lookup
from batchline_operator.remote.execution_logs import ExecutionLogs, Joblog, executions_of, has_begun_a_step
from batchline_operator.remote.joblog_reader import JoblogReader
from batchline_operator.remote.session import Session

POLL_SECONDS = 0.5
LAST_LINES_SECONDS = 150  # The default grace period, and a little more.


class JoblogFollower:
    """Polls the store server for the new lines of one execution, for `batchline logs --follow`."""

    def __init__(self, session: Session, run: Run) -> None:
        self._session, self._run, self._reader = session, run, JoblogReader(session, run.namespace)
        self._offsets: dict[tuple[Joblog, str], int] = {}
        self._number: int | None = None
        self._deleted_at: float | None = None
        self._last_notice = ""
        self._shown_requests: set[str] = set()

    async def pieces(self) -> AsyncIterator[tuple[Joblog | None, bytes]]:
        """Yield new text in whole lines, with its joblog. An unfinished line is held back until the end.

        The messages about requests come from the status, with no joblog.
        """
        while True:
            ended = False
            try:
                ended = await self._has_ended()  # First, so that the last read comes after the last line.
                if not self._offsets:
                    yield None, self._new_requests()
                for joblog in (joblog for each in await self._executions() for joblog in each.joblogs):
                    async for piece in self._new_lines(joblog, to_the_end=ended):
                        yield joblog, piece
                yield None, self._new_requests()
            except UnreachableError as error:
                if ended or self._deleted_at:
                    raise
                self._notify_once(f"{error} Still trying.")
            if ended:
                return
            await asyncio.sleep(POLL_SECONDS)

    async def _has_ended(self) -> bool:
        """Whether the followed execution is over.

        For a deleted run, that is when every attempt has logged its end, or after LAST_LINES_SECONDS.
        """
        try:
            manifest = await self._session.with_retries(
                partial(lookup.refetch_manifest, self._session, self._run)
            )
        except lookup.NotFoundError as error:
            self._notify_once(str(error))
            self._deleted_at = self._deleted_at or time.monotonic()
            spans = [span for each in await self._executions() for span in await self._reader.spans(each)]
            latest = {(span.joblog, span.branch): span for span in spans}.values()
            return (
                all(span.phase for span in latest) or time.monotonic() > self._deleted_at + LAST_LINES_SECONDS
            )
        run = self._run = lookup.run_of(manifest)
        ended = await completion.has_ended(self._session, run)
        if self._number is None and (ended or not run.status.result):
            self._number = run.status.execution
        return ended or self._number not in (None, run.status.execution)

    async def _executions(self) -> list[ExecutionLogs]:
        status = self._run.status
        if not (self._offsets or self._deleted_at or has_begun_a_step(self._run)):
            self._notify_once(status.message)
            return []
        found = await executions_of(self._session, self._run.name, self._run)
        return [each for each in found if each.number == self._number]

    async def _new_lines(self, joblog: Joblog, *, to_the_end: bool) -> AsyncIterator[bytes]:
        for branch, parts in (await self._reader.parts(joblog)).items():
            place = joblog, branch
            async for piece in self._reader.text(
                joblog, branch, self._offsets.setdefault(place, 0), sum(parts)
            ):
                if not (piece.endswith(b"\n") or to_the_end):
                    break
                self._offsets[place] += len(piece)
                yield piece if piece.endswith(b"\n") else piece + b"\n"

    def _new_requests(self) -> bytes:
        lines = trail.lines_of(self._run, self._number) if self._number else []
        new = "".join(f"{line}\n" for line in lines if line not in self._shown_requests)
        self._shown_requests.update(lines)
        return new.encode()

    def _notify_once(self, text: str) -> None:
        if text not in ("", self._last_notice):
            self._last_notice = text
            self._session.notify(text)
