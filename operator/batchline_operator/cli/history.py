"""`batchline history`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import chain, islice
from typing import Any

import click

from batchline_operator.api.times import DATE
from batchline_operator.api.trail import TrailQuery, TrailRecord
from batchline_operator.cli import data_output, step_history, text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.cli.run_tables import RESULT_COLUMNS, duration_of, result_cells, table
from batchline_operator.control.audit.wording import describe, describe_values, printable
from batchline_operator.remote import lookup
from batchline_operator.remote.history import Execution, History, gather
from batchline_operator.remote.session import Session

UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
NAME_FIELDS = ("instance", "kind", "name", "schedule", "chain", "submittedAs")
# In CSV, `reason` is the user's, so the cause of a failure has another name.
EXECUTION_COLUMNS = (
    *(*NAME_FIELDS, DATE, "execution", "phase", "cause", "endCode", "exitStatus", "message"),
    *("startTime", "completionTime", "parameters"),
)
REQUEST_COLUMNS = (
    *("time", "action", "user", "claimedUser", "manager", "through", "reason", "changes"),
    *("step", "digest", "joblog"),
)


def parse_since(value: str, now: datetime) -> datetime:
    """The time that a date, a time or a duration stands for. Raises ValueError or OverflowError."""
    if re.fullmatch(r"(\d+[smhdw])+", value):
        return now - timedelta(seconds=sum(int(n) * UNITS[u] for n, u in re.findall(r"(\d+)(\D)", value)))
    time = datetime.fromisoformat(value)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


@with_session
async def history(
    session: Session,
    name: str | None,
    since: datetime | None,
    user: str | None,
    step: str | None,
    output: str | None,
) -> None:
    for option, value in (("--user", user), ("--step", step)):
        if value == "":
            raise click.BadParameter("it is empty", param_hint=option)
    if step and not name:
        raise click.UsageError("--step needs the NAME of a job, a chain or a schedule.")
    kinds, name = lookup.parse_reference(name) if name is not None else ([], "")
    query = TrailQuery(name=name, kind=kinds[0] if len(kinds) == 1 else "", since=since, user=user or "")
    with closing(History(query)) as found:
        warnings = await gather(session, query, found)
        executions = found.executions()
        first = list(islice(executions, 1))
        if name and not (first or since or user or warnings):
            raise lookup.NotFoundError(f"There is no trace of {name} in the namespace {session.namespace}.")
        if step:
            warnings += await step_history.show(session, query, found, step, output)
        elif first or output:
            PRINTERS[output](chain(first, executions))
        else:
            text.notify(f"Nothing was found in the namespace {session.namespace}.")
    for warning in warnings:
        text.notify(f"Warning: {warning}")


def _print_table(executions: Iterator[Execution]) -> None:
    """Print a row for each execution, with its requests below. A long history is several tables."""
    header = ["INSTANCE", "DATE", "EXECUTION", *RESULT_COLUMNS, "STARTED", "TOOK", "MESSAGE"]
    while page := list(islice(executions, text.TABLE_ROWS)):
        first, *rows = table([header, *map(_row, page)])
        click.echo(first)
        for each, row in zip(page, rows, strict=True):
            details = [f"{text.timestamp(request.time)}  {describe(request)}" for request in each.requests]
            details += [f"Parameters: {describe_values(each.parameters)}"] if each.parameters else []
            click.echo("\n    ".join([row, *details]))


def _row(execution: Execution) -> list[str]:
    subject, outcome = execution.subject, execution.outcome
    outcome = outcome.with_changes(exit_status=outcome.exit_status and printable(outcome.exit_status))
    unknown = "(no result recorded)" if execution.requests else "(only its joblog)"
    result = result_cells(outcome) if outcome.phase else [unknown if outcome.execution else "", "", ""]
    return [
        printable(subject.instance if outcome.execution else f"schedule/{subject.name}"),
        *(str(each or "") for each in (execution.scheduled_date, outcome.execution)),
        *result,
        text.timestamp(outcome.start_time),
        duration_of(outcome) if outcome.phase else "",
        printable(outcome.message),
    ]


def _as_data(execution: Execution) -> dict[str, Any]:
    names, day = execution.subject.to_json(), execution.scheduled_date
    if execution.subject.id.startswith("joblog."):  # It only stands in for the name that was asked for.
        names.pop("submittedAs", None)
    return {
        **{key: names[key] for key in NAME_FIELDS if key in names},
        **({DATE: str(day)} if day else {}),
        **execution.outcome.to_json(),
        "parameters": execution.parameters,
        "requests": list(map(_request_data, execution.requests)),
    }


def _request_data(request: TrailRecord) -> dict[str, Any]:
    fields = request.to_json()
    fields |= fields.get("by", {})
    return {key: fields[key] for key in REQUEST_COLUMNS if key in fields}


def _request_rows(executions: Iterable[Execution]) -> Iterator[dict[str, Any]]:
    """A row for each request, and one for each execution that has none."""
    for data in map(_as_data, executions):
        shared = {key: data.get(key) for key in EXECUTION_COLUMNS} | {"cause": data.get("reason")}
        yield from (shared | request for request in data["requests"] or [{}])


PRINTERS: dict[str | None, Callable[[Iterator[Execution]], None]] = {
    None: _print_table,
    "json": lambda executions: data_output.print_json(map(_as_data, executions)),
    "yaml": lambda executions: data_output.print_yaml(map(_as_data, executions)),
    "csv": lambda executions: data_output.print_csv(
        [*EXECUTION_COLUMNS, *REQUEST_COLUMNS], _request_rows(executions)
    ),
}
