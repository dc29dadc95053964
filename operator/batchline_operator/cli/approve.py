"""`batchline approve` and `batchline reject`."""

from __future__ import annotations

import sys

import click

from batchline_operator.cli import approval_text, confirming, options
from batchline_operator.cli.cluster_command import name_argument, with_session
from batchline_operator.cli.options import F
from batchline_operator.remote import answering, lookup
from batchline_operator.remote.session import Session, UserError


def _answer_parameters(command: F) -> F:
    for parameter in (
        click.option("-y", "--yes", is_flag=True, help="Do not ask first."),
        click.option("--digest", metavar="DIGEST", help="Only if this is what `batchline status` shows."),
        options.reason,
        click.argument("step", required=False),
        name_argument(),
    ):
        command = parameter(command)
    return command


@click.command()
@_answer_parameters
@with_session
async def approve(session: Session, name: str, step: str | None, digest: str | None, yes: bool) -> None:
    """Show what a job or chain wants approved, and let it go on.

    If it waits for several approvals, STEP names the step or entry.
    """
    await _answer(session, name, step, digest, approved=True, asks=not yes)


@click.command()
@_answer_parameters
@with_session
async def reject(session: Session, name: str, step: str | None, digest: str | None, yes: bool) -> None:
    """Show what a job or chain wants approved, and reject that.

    If it waits for several approvals, STEP names the step or entry.
    """
    await _answer(session, name, step, digest, approved=False, asks=not yes)


async def _answer(
    session: Session, name: str, step: str | None, digest: str | None, *, approved: bool, asks: bool
) -> None:
    run = await lookup.find_run(session, name)
    question = answering.choose_question(run, step, digest)
    title = f"{question.name} of {lookup.reference_to(run)}"
    is_asked = asks and sys.stdin.isatty()
    # The question must be seen even if the output is redirected.
    click.echo("\n".join(approval_text.question_lines(title, question.approval)), err=is_asked)
    if is_asked and not confirming.is_agreed("Approve it?" if approved else "Reject it?", on_stderr=True):
        raise UserError("No answer was sent.")
    await answering.answer(session, run, question, approved=approved)
    click.echo(f"The operator accepted it: {title} is {'approved' if approved else 'rejected'}.")
