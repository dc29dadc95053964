"""`batchline list`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import click

from batchline.flow.results import Phase, Reason
from batchline_operator.api.kinds import POOL, QUEUE, RUN_KINDS, SCHEDULE
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.cli import pool_status, text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.cli.run_tables import RESULT_COLUMNS, duration_of, result_cells, table
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import Queue, Run, Schedule
from batchline_operator.remote import lookup
from batchline_operator.remote.schedules import is_last_run_of_last_firing
from batchline_operator.remote.session import Session, resource_of


@with_session
async def list_(
    session: Session,
    kind: str | None,
    all_namespaces: bool,
    selector: str,
    phases: Sequence[str],
    awaiting_approval: bool,
    output: str | None,
) -> None:
    namespace = None if all_namespaces else session.namespace
    if kind:
        kinds = [lookup.kind_named(kind)]
    elif phases or awaiting_approval:
        kinds = list(RUN_KINDS)
    else:
        kinds = await lookup.kinds_to_show(session, namespace)
    found = await lookup.list_manifests(session, kinds, namespace, selector)
    found = [each for each in found if not phases or each["status"].get("phase", "Pending") in phases]
    found = [each for each in found if not awaiting_approval or _awaits_approval(each)]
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
            tables.append("\n".join(table([cells[not all_namespaces :] for cells in rows])))
    if tables:
        click.echo("\n\n".join(tables))
    else:
        text.notify(
            "Nothing was found" + ("." if all_namespaces else f" in the namespace {session.namespace}.")
        )


def _awaits_approval(manifest: Manifest) -> bool:
    status = resource_of(manifest).status
    return isinstance(status, RunStatus) and bool(open_questions(status))


def _run_row(run: Run) -> list[str]:
    status, (phase, *rest) = run.status, result_cells(run.status)
    if (
        isinstance(status, JobStatus)
        and status.reason is Reason.QUEUED
        and status.queue
        and status.queue.position
    ):
        phase = f"{(status.phase or Phase.PENDING).value} (Queued, {status.queue.position})"
    elif status.phase is Phase.COMPLETED and is_outdated(run, status):
        phase = text.coloured("Completed (SpecChanged)", "yellow")
    if questions := open_questions(status):
        phase += text.coloured(f", to approve: {' '.join(each.name for each in questions)}", "yellow")
    if status.is_late:
        phase += text.coloured(", Late", "yellow")
    cells = [phase, *rest, str(status.execution or ""), duration_of(status), text.duration(run.created)]
    cells = [*cells, status.failed_step or ""] if not run.unreadable else ["(unreadable)", *[""] * 6]
    return [str(run.scheduled_date or ""), *cells]


def schedule_row(schedule: Schedule) -> list[str]:
    spec, status = schedule.spec.data, schedule.status
    when = f"{spec['schedule']} {spec.get('timeZone', 'UTC')}" if "schedule" in spec else "on demand"
    upcoming = "suspended" if spec.get("suspend") else text.timestamp(status.next_time)
    colour = "yellow" if status.reason is Reason.AWAITING else "red"
    trouble = text.coloured(status.reason.value, colour) if status.reason else ""
    result = text.phase_of(status.last_run) if status.last_run else ""
    if status.last_run and status.last_time and not is_last_run_of_last_firing(schedule):
        result = f"{status.last_run.name}: {result}"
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
    ([POOL.name], pool_status.COLUMNS, pool_status.row),
]
