"""`batchline purge`."""

from __future__ import annotations

import time
from functools import partial

import click

from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.cli import exit_codes, text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.control.store_server.removals import ExistingRuns
from batchline_operator.remote import lookup, purging
from batchline_operator.remote.execution_logs import (
    SERVER_WAIT_SECONDS,
    executions_of,
    resolve_name,
    select_execution,
)
from batchline_operator.remote.session import Session


@with_session
async def purge(
    session: Session, name: str | None, execution: int | None, days: int | None, dry_run: bool
) -> int:
    if name is None and (days is None or execution):
        raise click.UsageError("Give NAME, or --older-than.")
    paths = await _joblogs_of(session, name, execution) if name else None
    if days is not None:
        list_old = partial(
            session.servers[session.namespace].get, "executions", quietSince=int(time.time()) - days * 86400
        )
        old = [each["joblog"] for each in await session.with_retries(list_old, SERVER_WAIT_SECONDS)]
        paths = old if paths is None else sorted({*paths} & {*old})
    if dry_run and paths:
        runs = list(map(lookup.run_of, await lookup.list_manifests(session, RUN_KINDS, session.namespace)))
        paths = sorted({*paths} - {*ExistingRuns(runs).joblogs_in_use(paths)})
    if dry_run or not paths:
        click.echo("\n".join(paths or ["There is nothing to purge."]))
        return 0
    answer = await purging.purge(session, paths)
    if answer["purged"]:
        click.echo(f"The operator accepted the purge. Joblogs removed: {answer['purged']}.")
    if answer["active"]:
        text.notify(
            f"The operator refused to purge those of {', '.join(answer['active'])}: the run is active."
        )
    for path, cause in answer["failures"].items():
        text.notify(f"Error: {path} could not be removed: {cause}")
    return exit_codes.OWN_ERROR if answer["failures"] or (name and answer["active"]) else 0


async def _joblogs_of(session: Session, reference: str, number: int | None) -> list[str]:
    """The paths of a run's joblogs: those of execution `number`, or else of all executions."""
    name, run = await resolve_name(session, reference, or_latest=False)
    executions = await executions_of(session, name, run)
    if run is None:  # Do not match by application name, which could remove far more than was meant.
        kinds = lookup.parse_reference(reference)[0]
        executions = [
            each for each in executions if name in (each.name, each.instance) and each.kind in kinds
        ]
        if not executions:
            raise lookup.NotFoundError(f"No job or chain named {name} has a joblog in {session.namespace}.")
    wanted = [select_execution(executions, name, run, number)] if number else executions
    return [joblog.path for execution in wanted for joblog in execution.joblogs]
