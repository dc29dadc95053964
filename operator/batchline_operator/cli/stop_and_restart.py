"""`batchline stop`, `restart` and `abandon`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import click

from batchline.flow.results import Phase
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.backfill import parse_range
from batchline_operator.api.kinds import RUN_KINDS
from batchline_operator.api.validation import parse
from batchline_operator.cli import exit_codes, text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.cli.confirming import can_ask, confirm
from batchline_operator.cli.submit import wait_and_report
from batchline_operator.control.resource import Run
from batchline_operator.control.restart.refusals import RESTARTABLE, RefusedError
from batchline_operator.remote import backfilling, lookup, sending_requests
from batchline_operator.remote.restart_preview import describe_changes, preview
from batchline_operator.remote.schedules import find_schedule
from batchline_operator.remote.session import Session, UserError


@with_session
async def stop(session: Session, names: Sequence[str], selector: str, force: bool) -> int:
    runs = await _select_runs(session, names, selector, lambda run: not run.status.result)
    return await _send_to_each(runs, partial(sending_requests.stop, session, force=force))


@with_session
async def restart(
    session: Session,
    names: Sequence[str],
    selector: str,
    parameters: dict[str, str],
    skip: Sequence[str],
    start: str | None,
    only: Sequence[str],
    yes: bool,
    dry_run: bool,
    waiting: bool,
) -> int:
    if waiting and len(names) != 1:
        raise click.UsageError("--wait takes one NAME.")
    if only and (skip or start):
        raise click.UsageError("--only cannot go with --skip or --from.")
    changes = parse(
        RestartWith, {"parameters": parameters, "skip": [*skip], "from": start, "only": [*only]}, ""
    )
    runs = await _select_runs(session, names, selector, _is_completed if only else _is_restartable)
    if dry_run:
        return await _send_to_each(runs, partial(_dry_run, session, changes))
    previews, restarted = dict[str, list[str]](), list[Run]()
    if _must_ask(runs, selector, yes=yes):
        for run in runs:
            previews[run.uid] = [
                *describe_changes(run, changes),
                *await _preview_or_why_not(session, run, changes),
            ]
        confirm(f"Restart these {len(runs)} runs?", runs, previews)

    async def send(named: Run) -> str:
        run, its_changes = await sending_requests.what_restarts(session, named, changes)
        if (start or only) and run.uid not in previews:
            with suppress(RefusedError):  # The operator gives the refusal, and records it.
                for line in await preview(session, run, its_changes):
                    text.notify(f"{run.name}: {line}")
        restarted.append(now := await sending_requests.restart(session, run, its_changes))
        return sending_requests.describe_restart(now)

    code = await _send_to_each(runs, send)
    return await wait_and_report(session, restarted[0]) if waiting and restarted else code


@with_session
async def abandon(session: Session, names: Sequence[str], selector: str, dates: str | None, yes: bool) -> int:
    if dates is not None:
        if len(names) != 1 or selector:
            raise click.UsageError("--date takes one NAME, a schedule's.")
        try:
            first, last = parse_range(dates)
        except ValueError as error:
            raise click.BadParameter(str(error), param_hint="--date") from None
        schedule, _ = await find_schedule(session, names[0])
        for day in await backfilling.abandon_dates(session, schedule, first, last):
            click.echo(f"{day} is Abandoned.")
        return 0
    runs = await _select_runs(session, names, selector, _is_restartable)
    if _must_ask(runs, selector, yes=yes):
        confirm(f"Abandon these {len(runs)} runs, so that they can never be restarted?", runs, {})
    return await _send_to_each(runs, partial(sending_requests.abandon, session))


def _must_ask(runs: Sequence[Run], labels: str, *, yes: bool) -> bool:
    return bool(labels) and len(runs) > 1 and not yes and can_ask()


async def _preview_or_why_not(session: Session, run: Run, changes: RestartWith) -> list[str]:
    try:
        return await preview(session, run, changes)
    except RefusedError as error:
        return [f"It would be refused: {error}"]


async def _dry_run(session: Session, changes: RestartWith, named: Run) -> str:
    run, changes = await sending_requests.what_restarts(session, named, changes)
    try:
        lines = [*describe_changes(run, changes), *await preview(session, run, changes)]
    except RefusedError as error:
        raise UserError(f"It would be refused: {error}") from None
    return text.escape_controls("\n  ".join([f"{lookup.reference_to(run)} would be restarted.", *lines]))


def _is_completed(run: Run) -> bool:
    return run.status.phase is Phase.COMPLETED


def _is_restartable(run: Run) -> bool:
    """Whether a selector chooses the run. Even with --from, it leaves Completed runs alone."""
    return run.status.phase in RESTARTABLE


async def _select_runs(
    session: Session, names: Sequence[str], labels: str, eligible: Callable[[Run], bool]
) -> list[Run]:
    """The runs that the names or the label selector choose.

    A selector chooses only the runs that are `eligible` for the request, and never a chain's jobs.
    """
    if bool(names) == bool(labels):
        raise click.UsageError("Give either NAME or -l.")
    if names:
        runs = [await lookup.find_run(session, name) for name in names]
        # A request to a chain's job reaches the chain, which must not get it twice.
        return list({run.owner.uid if run.owner else run.uid: run for run in runs}.values())
    found = map(lookup.run_of, await lookup.list_manifests(session, RUN_KINDS, session.namespace, labels))
    if runs := [run for run in found if eligible(run) and not run.owner]:
        return runs
    raise lookup.NotFoundError(f"No job or chain with the labels {labels} is in a phase for this.")


async def _send_to_each(runs: Sequence[Run], send: Callable[[Run], Awaitable[str]]) -> int:
    """Send a request to each run and print the answer. Returns the exit code: an error if any failed."""
    code = 0
    for run in runs:
        try:
            click.echo(await send(run))
        except UserError as error:
            text.notify(f"Error: {run.name}: {error}" if len(runs) > 1 else f"Error: {error}")
            code = exit_codes.OWN_ERROR
    return code
