"""`batchline logs`."""

from __future__ import annotations

import re
import sys
from collections import deque
from collections.abc import AsyncIterator, Sequence

import click

from batchline.flow.checks import suggestion
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.cli import text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.cli.files import UNREADABLE_ADVICE, save
from batchline_operator.control.audit import trail
from batchline_operator.control.resource import Run
from batchline_operator.remote import completion, joblog_reader, lookup
from batchline_operator.remote.downloading import download
from batchline_operator.remote.execution_logs import (
    ExecutionLogs,
    Joblog,
    executions_of,
    resolve_name,
    select_execution,
)
from batchline_operator.remote.joblog_follower import JoblogFollower
from batchline_operator.remote.joblog_reader import AttemptSpan, JoblogReader, StepFilter
from batchline_operator.remote.session import Session, UserError
from batchline_operator.server.reading.archive import INCOMPLETE
from batchline_operator.store import request_lines

# Matches the start of every escape sequence except those for colour.
ESCAPE = re.compile(rb"\x1b(?!\[[\d;]*m)|\xc2[\x80-\x9f]")


@with_session
async def logs(
    session: Session,
    name: str,
    follow: bool,
    failed: bool,
    execution: int | None,
    step: str | None,
    partition: int | None,
    archive: str | None,
) -> None:
    step_filter = StepFilter(step, partition)
    if (archive is not None and (follow or failed or step_filter != StepFilter())) or (follow and failed):
        raise click.UsageError("--zip goes only with --execution, and --follow not with --failed.")
    name, run = await resolve_name(session, name)
    if (
        follow
        and run
        and execution in (None, run.status.execution)
        and not await completion.has_ended(session, run)
    ):
        await _follow(session, run, step_filter)
        return
    is_whole = archive is None and not failed and step_filter == StepFilter()
    # The status has a request a moment before the joblog does, and even if no step ran.
    requests = trail.lines_of(run, execution or run.status.execution or 1) if run and is_whole else []
    try:
        wanted = select_execution(await executions_of(session, name, run), name, run, execution)
    except UserError:
        for line in requests:
            text.notify(line)
        raise
    if archive is not None:
        await _save_zip(session, wanted, archive or f"{wanted.instance}.execution.{wanted.number}.zip")
        return
    reader = JoblogReader(session, session.namespace)
    every = await reader.spans(wanted)
    spans = [span for span in every if step_filter.matches(span.joblog, span.step, span.partition)]
    if every and not spans:
        steps = list(dict.fromkeys(span.label.removesuffix(f".{span.partition}") for span in every))
        raise UserError(f"Execution {wanted.number} has no such lines. It has those of: {', '.join(steps)}.")
    if failed and not (
        spans := joblog_reader.failed_spans(
            spans, joblog_reader.step_failures(run, await lookup.jobs_of(session, run))
        )
    ):
        cause = f" {run.status.message}" if run and run.status.execution == wanted.number else ""
        text.notify(f"No step in the joblog of execution {wanted.number} failed.{cause}".strip())
    requests = request_lines.merged(await reader.requests(wanted), requests) if is_whole else []
    await _print_spans(reader, spans, requests)


async def _follow(session: Session, run: Run, step_filter: StepFilter) -> None:
    _check_step(await lookup.with_executions_spec(session, run), step_filter.step)
    printer = _JoblogPrinter()
    async for joblog, piece in JoblogFollower(session, run).pieces():
        if joblog:
            printer.write(joblog, step_filter.filter_lines(joblog, piece))
        elif step_filter == StepFilter():
            printer.write(None, piece)


async def _print_spans(reader: JoblogReader, spans: Sequence[AttemptSpan], requests: Sequence[str]) -> None:
    """Print the attempts' lines, and each request's message before the first attempt that began after it."""
    printer, waiting = _JoblogPrinter(), deque(requests)
    for span in spans:
        while waiting and waiting[0].partition(" ")[0] <= span.time:
            printer.write(None, f"{waiting.popleft()}\n".encode())
        async for piece in reader.text(span.joblog, span.branch, span.start, span.end):
            printer.write(span.joblog, piece)
    printer.write(None, "".join(f"{line}\n" for line in waiting).encode())
    printer.end_line()


async def _save_zip(session: Session, execution: ExecutionLogs, name: str) -> None:
    paths, tail = [each.path for each in execution.joblogs], b""

    async def blocks() -> AsyncIterator[bytes]:
        nonlocal tail
        async for block in download(session, session.namespace, "zip", joblog=paths):
            tail = (tail + block)[-len(INCOMPLETE) :]
            yield block

    await save(blocks, name)
    if tail == INCOMPLETE:
        raise UserError(f"The zip is incomplete. {INCOMPLETE.decode()} {UNREADABLE_ADVICE}")


def _check_step(run: Run, step: str | None) -> None:
    """Raise UserError if `--step` names no step or job in the run's spec."""
    spec = run.spec.parsed
    if isinstance(spec, ChainSpec) and spec.stored_jobs:  # Their steps are not known yet.
        return
    if step and isinstance(spec, FlowSpec):
        jobs = spec.templates if isinstance(spec, ChainSpec) else {}
        known = [
            *spec.plan.nodes,
            *(n for job in jobs for each in jobs[job].plan.nodes for n in (each, f"{job}.{each}")),
        ]
        if step not in known:
            raise UserError(f"{run.name} has no step {step}{suggestion(step, known)}")


class _JoblogPrinter:
    """Writes joblog text to stdout, with a heading wherever the text of another job of a chain begins."""

    def __init__(self) -> None:
        self._entry: str | None = None
        self._line_is_open = False

    def write(self, joblog: Joblog | None, data: bytes) -> None:
        """Write text of this joblog or, with none, whole lines about the run itself."""
        if not data:
            return
        if joblog is None:
            self.end_line()
        elif joblog.entry != self._entry:
            self.end_line()
            self._entry = joblog.entry
            sys.stdout.buffer.write(f"==> {joblog.entry} <==\n".encode())
        sys.stdout.buffer.write(ESCAPE.sub(b"^[", data) if sys.stdout.isatty() else data)
        sys.stdout.buffer.flush()
        self._line_is_open = not data.endswith(b"\n")

    def end_line(self) -> None:
        if self._line_is_open:
            self._line_is_open = False
            sys.stdout.buffer.write(b"\n")
            sys.stdout.buffer.flush()
