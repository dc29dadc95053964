"""`batchline backfill`."""

from __future__ import annotations

import click

from batchline_operator.api.backfill import BackfillRequest, parse_range
from batchline_operator.cli import exit_codes, text
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.control.schedule.backfills import Action
from batchline_operator.remote import backfilling
from batchline_operator.remote.lookup import reference_to
from batchline_operator.remote.schedules import find_schedule
from batchline_operator.remote.session import Session, UserError


@with_session
async def backfill(
    session: Session, name: str, dates: str | None, again: bool, dry_run: bool, cancel: bool
) -> int:
    if cancel == (dates is not None) or (cancel and (again or dry_run)):
        raise click.UsageError("Give either FIRST..LAST, or --cancel with no other option.")
    try:
        request = BackfillRequest(None if dates is None else parse_range(dates), again)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="FIRST..LAST") from None
    schedule, spec = await find_schedule(session, name)
    if cancel:
        ended = await backfilling.send(session, schedule, request)
        click.echo(f"The backfill of {ended.first}..{ended.last} is {ended.phase}. {ended.message}")
        return 0

    planned = await backfilling.plan(session, schedule, spec, request)
    click.echo("\n".join(text.table([("DATE", "ACTION", "WHY"), *backfilling.describe_plan(planned)])))
    actions = [each.action for each in planned]
    if left_out := actions.count(Action.NEEDS_AGAIN):
        count = "1 date is" if left_out == 1 else f"{left_out} dates are"
        text.notify(f"Error: {count} left out. To repeat work that was done, or may have been, add --again.")
    if Action.RUN not in actions:
        raise UserError("There is no date to run, so no backfill was asked for.")
    if not dry_run:
        begun = await backfilling.send(session, schedule, request)
        click.echo(f"The operator accepted the backfill, which is {begun.phase}. {begun.message}")
        click.echo(f"`batchline status {reference_to(schedule)}` shows how far it has come.")
    return exit_codes.OWN_ERROR if left_out else 0
