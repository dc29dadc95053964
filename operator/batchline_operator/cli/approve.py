"""`batchline approve` and `batchline reject`."""

from __future__ import annotations

import sys

import click

from batchline_operator.cli import approval_text, confirming
from batchline_operator.cli.cluster_command import with_session
from batchline_operator.remote import answering, lookup
from batchline_operator.remote.session import Session, UserError


@with_session
async def approve(session: Session, name: str, step: str | None, digest: str | None, yes: bool) -> None:
    await _answer(session, name, step, digest, approved=True, asks=not yes)


@with_session
async def reject(session: Session, name: str, step: str | None, digest: str | None, yes: bool) -> None:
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
