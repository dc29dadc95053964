"""`batchline list` and `batchline history`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import click

from batchline.flow.results import Phase, Reason
from batchline_operator.api.kinds import KINDS, QUEUE, RUN_KINDS, SCHEDULE
from batchline_operator.api.status import JobStatus, PastExecution, PhaseStatus
from batchline_operator.api.times import DATE
from batchline_operator.cli import options, text
from batchline_operator.cli.cluster_command import name_argument, with_session
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import Queue, Run, Schedule
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote import lookup
from batchline_operator.remote.execution_logs import SERVER_WAIT_SECONDS, executions_of
from batchline_operator.remote.session import Session, resource_of

RESULT_COLUMNS = ["PHASE", "END CODE", "EXIT STATUS"]


@click.command("list")
@click.argument(
    "kind",
    required=False,
    shell_complete=lambda *typed: [
        word for word in ("jobs", "chains", "schedules", "queues") if word.startswith(typed[-1])
    ],
)
@options.all_namespaces
@options.selector
@click.option(
    "--phase",
    "phases",
    multiple=True,
    type=click.Choice([p.value for p in Phase], case_sensitive=False),
    help="Only runs in this phase.",
)
@options.output
@with_session
async def list_(
    session: Session,
    kind: str | None,
    all_namespaces: bool,
    selector: str,
    phases: Sequence[str],
    output: str | None,
) -> None:
    """List jobs, chains, schedules and queues, or only those of one KIND."""
    kinds = [lookup.kind_named(kind)] if kind else list(RUN_KINDS if phases else KINDS)
    found = await lookup.list_manifests(
        session, kinds, None if all_namespaces else session.namespace, selector
    )
    found = [each for each in found if not phases or each["status"].get("phase", "Pending") in phases]
    found.sort(key=lambda each: (each["metadata"]["creationTimestamp"], each["metadata"]["name"]))
    if output:
        text.dump({"apiVersion": "v1", "kind": "List", "items": found}, output)
        return
    tables = []
    for members, header, row in TABLES:
        if resources := [resource_of(each) for each in found if each["kind"] in members]:
            rows = [
                ["NAMESPACE", "NAME", *header],
                *([r.namespace, lookup.reference_to(r), *row(r)] for r in resources),
            ]
            tables.append("\n".join(_table([cells[not all_namespaces :] for cells in rows])))
    if tables:
        click.echo("\n\n".join(tables))
    else:
        text.notify(
            "Nothing was found" + ("." if all_namespaces else f" in the namespace {session.namespace}.")
        )


@click.command()
@name_argument()
@options.output
@with_session
async def history(session: Session, name: str, output: str | None) -> None:
    """Show a job's or chain's executions, or the runs of a schedule or of a submitted file.

    For a run that has been deleted, show the executions whose joblogs are left.
    """
    kinds, plain_name = lookup.parse_reference(name)
    runs: list[Run] = []
    with suppress(lookup.NotFoundError):
        runs = [await lookup.find_run(session, name)] if RUN_KINDS.keys() & kinds else []
    runs = runs or list(map(lookup.run_of, await lookup.runs_from(session, plain_name)))
    past = {(run.instance, each.execution): each for run in runs for each in _executions(run)}
    try:
        for kept in await executions_of(session, plain_name, None, 0 if runs else SERVER_WAIT_SECONDS):
            began = PastExecution(execution=kept.number, start_time=kept.start_time)
            past.setdefault((kept.instance, kept.number), began)
    except ServerError:
        if not runs:
            raise
    if not past:
        raise lookup.NotFoundError(f"There is no trace of {plain_name} in the namespace {session.namespace}.")
    ordered = sorted(
        past.items(),
        key=lambda item: (text.timestamp(item[1].start_time) or "9", item[0][0], item[0][1] or 0),
    )
    dates = {run.instance: str(run.scheduled_date) for run in runs if run.scheduled_date}
    if output:
        dated = {instance: {DATE: day} for instance, day in dates.items()}
        text.dump(
            [{"instance": key, **dated.get(key, {}), **each.to_json()} for (key, _), each in ordered], output
        )
        return
    rows = [["INSTANCE", "DATE", "EXECUTION", *RESULT_COLUMNS, "STARTED", "TOOK", "MESSAGE"]]
    for (instance, number), each in ordered:
        known = [
            *_result_cells(each),
            text.timestamp(each.start_time),
            _duration(each),
            text.escape_controls(each.message),
        ]
        unknown = ["(only its joblog)", "", "", text.timestamp(each.start_time), "", ""]
        rows.append([instance, dates.get(instance, ""), str(number), *(known if each.phase else unknown)])
    click.echo("\n".join(_table(rows)))


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """The rows as a table, which has a DATE column only if a run has a date."""
    columns = [each for each in zip(*rows, strict=True) if each[0] != "DATE" or any(each[1:])]
    return text.table(list(zip(*columns, strict=True)))


def _executions(run: Run) -> list[PastExecution]:
    current = PastExecution.model_validate(run.status.model_dump(include=set(PastExecution.model_fields)))
    return [
        *run.status.history,
        current.with_changes(phase=current.phase or Phase.PENDING, execution=current.execution or 1),
    ]


def _result_cells(progress: PhaseStatus) -> list[str]:
    return [text.phase_of(progress), text.end_code_of(progress), text.exit_status_of(progress)]


def _duration(progress: PhaseStatus) -> str:
    return text.duration(progress.start_time, progress.completion_time)


def _run_row(run: Run) -> list[str]:
    status, (phase, *rest) = run.status, _result_cells(run.status)
    if (
        isinstance(status, JobStatus)
        and status.reason is Reason.QUEUED
        and status.queue
        and status.queue.position
    ):
        phase = f"{(status.phase or Phase.PENDING).value} (Queued, {status.queue.position})"
    elif status.phase is Phase.COMPLETED and is_outdated(run, status):
        phase = text.coloured("Completed (SpecChanged)", "yellow")
    if status.is_late:
        phase += text.coloured(", Late", "yellow")
    cells = [phase, *rest, str(status.execution or ""), _duration(status), text.duration(run.created)]
    cells = [*cells, status.failed_step or ""] if not run.unreadable else ["(unreadable)", *[""] * 6]
    return [str(run.scheduled_date or ""), *cells]


def schedule_row(schedule: Schedule) -> list[str]:
    spec, status = schedule.spec.data, schedule.status
    when = f"{spec['schedule']} {spec.get('timeZone', 'UTC')}" if "schedule" in spec else "on demand"
    upcoming = "suspended" if spec.get("suspend") else text.timestamp(status.next_time)
    colour = "yellow" if status.reason is Reason.AWAITING else "red"
    trouble = text.coloured(status.reason.value, colour) if status.reason else ""
    result = text.phase_of(status.last_run) if status.last_run else ""
    return [
        text.escape_controls(when),
        text.timestamp(status.last_time),
        result,
        trouble or upcoming,
        str(len(status.active)),
        text.coloured(str(status.failed), "red" if status.failed else None),
    ]


def queue_row(queue: Queue) -> list[str]:
    spec, status = queue.spec.data, queue.status
    return [
        f"{status.running or 0} of {spec.get('maxRunning', 1)}",
        str(status.waiting or 0),
        "yes" if spec.get("hold") else "no",
    ]


SCHEDULE_COLUMNS = ["SCHEDULE", "LAST", "RESULT", "NEXT", "ACTIVE", "FAILED DATES"]
QUEUE_COLUMNS = ["RUNNING", "WAITING", "ON HOLD"]
TABLES: list[tuple[Sequence[str], list[str], Callable[[Any], list[str]]]] = [
    (list(RUN_KINDS), ["DATE", *RESULT_COLUMNS, "EXECUTION", "TOOK", "AGE", "FAILED AT"], _run_row),
    ([SCHEDULE.name], SCHEDULE_COLUMNS, schedule_row),
    ([QUEUE.name], QUEUE_COLUMNS, queue_row),
]
