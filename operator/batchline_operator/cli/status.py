"""`batchline status`."""

from __future__ import annotations

import asyncio
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import click

from batchline.flow.results import SETTLED, UNSETTLED, Phase
from batchline_operator.api import audit
from batchline_operator.api.calendar import CalendarError
from batchline_operator.api.kinds import JOB, POOL, QUEUE, RUN_KINDS, SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.cli import listing, options, pool_status, schedule_status, text
from batchline_operator.cli.approval_text import question_lines
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.cli.step_tree import tree_lines
from batchline_operator.cli.submit import command_for
from batchline_operator.control import input_files
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.audit import wording
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.queue.decide import waiting_in
from batchline_operator.control.resource import Job, Queue, Resource, Run, Schedule
from batchline_operator.control.ttl import describe_blocked_ttl
from batchline_operator.kube.client import ApiError
from batchline_operator.remote import completion, lookup, outline
from batchline_operator.remote.schedules import timetable_of
from batchline_operator.remote.session import Session

REFRESH_SECONDS = 1
REQUESTS_SHOWN = 5
TIMES_AND_PADDING = re.compile(r"\b(\d+[dhms])+\b|[\d,.]+ (items|partitions)/\w+| ")


@with_session
async def status(session: Session, name: str, watch: bool, output: str | None) -> None:
    manifest = await lookup.find_manifest(session, name, or_latest=True)
    if watch and manifest["kind"] not in RUN_KINDS:
        raise click.UsageError("--watch takes a job or a chain.")
    if watch:
        await _watch(session, lookup.run_of(manifest), output)
    elif output:
        text.dump(manifest, output)
    else:
        click.echo(await _render(session, manifest))


async def _watch(session: Session, run: Run, output: str | None) -> None:
    shown: object = None
    while True:
        manifest = await session.with_retries(partial(lookup.refetch_manifest, session, run))
        redrawing = sys.stdout.isatty() and not output
        page = "" if output else await session.with_retries(partial(_render, session, manifest))
        # In a file or a pipe, do not print the page again when only its durations and rates have changed.
        if (current := page if redrawing else (manifest["status"], TIMES_AND_PADDING.sub("", page))) != shown:
            if redrawing:
                click.clear()
            text.dump(manifest, output) if output else click.echo(page + "\n" * (not redrawing))
            click.echo("---\n" * (output == "yaml"), nl=False)
            shown = current
        if await completion.has_ended(session, lookup.run_of(manifest)):
            return
        await asyncio.sleep(REFRESH_SECONDS)


async def _render(session: Session, manifest: Manifest) -> str:
    if manifest["kind"] == SCHEDULE.name:
        return await _render_schedule(session, Resource.from_manifest(SCHEDULE, manifest))
    if manifest["kind"] == QUEUE.name:
        return await _render_queue(session, Resource.from_manifest(QUEUE, manifest))
    if manifest["kind"] == POOL.name:
        return "\n".join(pool_status.page_lines(Resource.from_manifest(POOL, manifest)))
    run = lookup.run_of(manifest)
    executed = await lookup.with_executions_spec(session, run)
    run_outline = outline.build_outline(executed, await lookup.jobs_of(session, run))
    await outline.add_progress(session, run_outline)
    return "\n".join(
        [*_heading(run), "", *tree_lines(run_outline), *_audit(run), *_approvals(run), *_advice(run)]
    )


def _heading(run: Run) -> Iterator[str]:
    status = run.status
    yield text.describe_result(lookup.reference_to(run), status)
    if status.start_time:
        duration = text.duration(status.start_time, status.completion_time)
        took = f"{'took' if status.result else 'so far'} {duration}"
        started = text.timestamp(status.start_time)
        dated = f" for {run.scheduled_date}" if run.scheduled_date else ""
        yield f"Execution {status.execution} of {run.instance}{dated}, started {started}, {took}"
    elif status.observed_generation < 0:
        yield "The operator has not seen it yet."
    if status.message:
        yield text.coloured(
            text.escape_controls(status.message), "red" if status.phase is Phase.FAILED else None
        )
    if status.is_late:
        yield text.coloured(f"Late: it was due by {text.timestamp(status.due_time)}.", "yellow")
    elif status.due_time and status.phase not in SETTLED:
        yield f"Due by {text.timestamp(status.due_time)}."
    for file in input_files.files_of(run.spec):
        yield text.escape_controls(f"Input file {file.name}: {file.size:,} bytes, SHA-256 {file.sha256}")
    yield from text.warnings(status)
    notes = [
        each.message for each in status.conditions if (each.type, each.reason) == ("Ready", "SpecChanged")
    ]
    notes += [describe_blocked_ttl(status.kept_for)] if status.kept_for else []
    for note in (*notes, *(each.message for each in status.requests.refused)):
        yield text.coloured(text.escape_controls(note), "yellow")


def _audit(run: Run) -> Iterator[str]:
    """The last few requests. The tree has the results."""
    entries = [each for each in run.status.audit if each.action != audit.END]
    if entries:
        yield ""
    for each in entries[-REQUESTS_SHOWN:]:
        yield f"{text.timestamp(each.time)}  {wording.describe(each)}"
    if len(entries) > REQUESTS_SHOWN:
        yield f"For earlier requests: {command_for('history', run)}"


def _approvals(run: Run) -> Iterator[str]:
    for question in open_questions(run.status):
        yield from ("", *question_lines(question.name, question.approval))
        if question.approval.not_submitter and run.status.submitters:
            yield f"  It cannot be approved by: {wording.printable(', '.join(run.status.submitters))}"
        if options.cluster_option_value("volume") is not None:
            yield "Answer it in the terminal of its `batchline run`."
            continue
        for verb in ("approve", "reject"):
            command = f"{command_for(verb, run)} {question.name} --digest {question.digest}"
            yield f"{f'To {verb}:':11} {command}"


def _advice(run: Run) -> Iterator[str]:
    if run.status.phase in UNSETTLED:
        yield ""
        if run.status.phase is Phase.FAILED:
            yield f"To read what failed: {command_for('logs --failed', run)}"
        yield f"To go on from here:  {command_for('restart', run)}"


async def _render_schedule(session: Session, schedule: Schedule) -> str:
    spec, timetable = schedule.spec.parsed, None
    with suppress(CalendarError, ApiError):  # The status has the cause, or the user may not read ConfigMaps.
        timetable = await timetable_of(session, schedule, spec) if isinstance(spec, ScheduleSpec) else None
    summary = [["NAME", *listing.SCHEDULE_COLUMNS], [schedule.name, *listing.schedule_row(schedule)]]
    return "\n".join([*text.table(summary), *schedule_status.detail_lines(schedule, timetable)])


async def _render_queue(session: Session, queue: Queue) -> str:
    jobs = [
        Resource.from_manifest(JOB, each)
        for each in await lookup.list_manifests(session, [JOB.name], queue.namespace)
    ]
    rows = _queue_rows(queue, jobs)
    summary = text.table([["NAME", *listing.QUEUE_COLUMNS], [queue.name, *listing.queue_row(queue)]])
    positions = ["", *text.table([["POSITION", "JOB", "PRIORITY", "WAITED"], *rows])] if rows else []
    return "\n".join([*summary, *positions])


def _queue_rows(queue: Queue, jobs: Sequence[Job]) -> list[list[str]]:
    rows = [["running", place.name, "", ""] for place in queue.status.admitted]
    for position, job in enumerate(waiting_in(queue, jobs, queue.status.admitted), 1):
        place = job.status.queue
        assert place
        waited = text.duration(place.since or job.status.start_time)
        rows.append([str(position), job.name, str(place.priority), waited])
    return rows
