"""`batchline history`."""

from __future__ import annotations

from contextlib import suppress

import click

from batchline.flow.results import Phase
from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.status import PastExecution
from batchline_operator.api.times import DATE
from batchline_operator.cli import options, text
from batchline_operator.cli.cluster_command import name_argument, with_session
from batchline_operator.cli.run_tables import RESULT_COLUMNS, duration_of, result_cells, table
from batchline_operator.control.resource import Run
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote import lookup
from batchline_operator.remote.execution_logs import SERVER_WAIT_SECONDS, executions_of
from batchline_operator.remote.session import Session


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
            *result_cells(each),
            text.timestamp(each.start_time),
            duration_of(each),
            text.escape_controls(each.message),
        ]
        unknown = ["(only its joblog)", "", "", text.timestamp(each.start_time), "", ""]
        rows.append([instance, dates.get(instance, ""), str(number), *(known if each.phase else unknown)])
    click.echo("\n".join(table(rows)))


def _executions(run: Run) -> list[PastExecution]:
    current = PastExecution.model_validate(run.status.model_dump(include=set(PastExecution.model_fields)))
    return [
        *run.status.history,
        current.with_changes(phase=current.phase or Phase.PENDING, execution=current.execution or 1),
    ]
