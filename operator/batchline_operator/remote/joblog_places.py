"""Chooses where a reader of a run's joblogs begins, and where one who follows the run goes next.

1. A step opens at its last attempt. Of several steps or partitions, that is one that failed, or else the
   first.
2. A follower stays in a stream for as long as an attempt there is under way.
3. Otherwise the follower goes to the latest execution: to the attempt under way that began last; or, once the
   run has failed, to the attempt that failed it; or else to the attempt that was heard from last.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from batchline.flow.results import Phase
from batchline_operator.api.run_status import RunStatus
from batchline_operator.remote.execution_logs import ExecutionLogs
from batchline_operator.remote.outdated_server import explained_if_outdated
from batchline_operator.remote.session import Session

JOBLOGS_AT_ONCE = 20  # Their paths are in one request's line.


@dataclass(frozen=True)
class Stream:
    """One flow's or partition's lines, in one execution of the run."""

    execution: int
    entry: str | None
    branch: str
    joblog: str


@dataclass(frozen=True)
class LoggedAttempt:
    """An attempt, as its joblog tells of it."""

    stream: Stream
    step: str
    partition: int | None
    line: int
    last_line: int
    phase: str | None
    is_over: bool
    time: str
    last_time: str

    @property
    def label(self) -> str:
        parts = (self.stream.entry, self.step, self.partition)
        return ".".join(str(part) for part in parts if part is not None)

    @property
    def has_failed(self) -> bool:
        """Also if it left no result."""
        return self.is_over and self.phase in (None, Phase.FAILED)


async def attempts_of(session: Session, execution: ExecutionLogs) -> list[LoggedAttempt]:
    """The attempts in all of the execution's joblogs, in the order in which they began."""
    server, attempts = session.servers[session.namespace], list[LoggedAttempt]()
    for start in range(0, len(execution.joblogs), JOBLOGS_AT_ONCE):
        joblogs = execution.joblogs[start : start + JOBLOGS_AT_ONCE]
        with explained_if_outdated(session.namespace):
            found = await server.get("branches", joblog=[each.path for each in joblogs])
        for joblog in joblogs:
            for branch in found[joblog.path]:
                stream = Stream(execution.number, joblog.entry, branch["branch"], joblog.path)
                attempts += _attempts_in(stream, branch["attempts"], branch["lines"])
    return sorted(attempts, key=lambda each: each.time)


def _attempts_in(stream: Stream, listed: Sequence[dict[str, Any]], lines: int) -> list[LoggedAttempt]:
    last_lines = [*(each["line"] - 1 for each in listed[1:]), lines]
    return [
        LoggedAttempt(
            stream=stream,
            step=each["step"],
            partition=each["partition"],
            line=each["line"],
            last_line=last_line,
            phase=each["phase"],
            is_over=each["isOver"] or each is not listed[-1],
            time=each["time"],
            last_time=each["lastTime"],
        )
        for each, last_line in zip(listed, last_lines, strict=False)
    ]


def attempt_to_open(
    attempts: Sequence[LoggedAttempt], entry: str | None, step: str | None, partition: int | None
) -> LoggedAttempt | None:
    """The attempt at which to open this job, step or partition, if it has one."""
    wanted = [
        each
        for each in attempts
        if entry in (None, each.stream.entry) and step in (None, each.step)
        if partition in (None, each.partition)
    ]
    latest = {each.label: each for each in wanted}.values()
    failed = [each for each in latest if each.has_failed]
    return failed[-1] if failed else next(iter(latest), None)


def attempt_to_follow(
    attempts: Sequence[LoggedAttempt], status: RunStatus | None, here: Stream | None
) -> LoggedAttempt | None:
    """Which of one execution's attempts a follower should see. `status` is None unless it is of that one."""
    under_way = [each for each in attempts if not each.is_over] if status and not status.result else []
    if under_way:
        return next((each for each in under_way if each.stream == here), under_way[-1])
    latest = sorted({each.label: each for each in attempts}.values(), key=lambda each: each.last_time)
    failed = [each for each in latest if each.has_failed]
    if status is None:
        latest = failed or latest
    elif status.phase in (Phase.FAILED, Phase.ABANDONED):
        blamed = [each for each in latest if status.failed_step == (each.stream.entry or each.step)]
        latest = [each for each in blamed if each.has_failed] or blamed or failed or latest
    return latest[-1] if latest else None
