"""Sends the answer to an approval, and waits until the operator has taken or refused it.

It changes no annotation but the answer, since that is all that the role batchline-approver may do.
"""

from __future__ import annotations

from functools import partial

from batchline.flow.checks import suggestion
from batchline.flow.results import Phase
from batchline_operator.api import audit, requesters
from batchline_operator.api.annotation_keys import ANSWER
from batchline_operator.control.approvals import Question, open_questions
from batchline_operator.control.resource import Run, digest
from batchline_operator.remote import identity
from batchline_operator.remote.delivering import ANSWER_SECONDS, Delivery, deliver
from batchline_operator.remote.lookup import reference_to
from batchline_operator.remote.session import Session, UserError, path_of


def choose_question(run: Run, name: str | None, pinned: str | None) -> Question:
    """The open question that the user means, by its step or entry and its digest. Raises UserError."""
    questions, reference = open_questions(run.status), reference_to(run)
    names = [each.name for each in questions]
    if not questions:
        hint = f" Its chain may: name chain/{run.owner.name}." if run.owner else ""
        phase = (run.status.phase or Phase.PENDING).value
        raise UserError(f"{reference} is {phase}, and does not wait for approval.{hint}")
    if name is not None and name not in names:
        hint = suggestion(name, names) or f"; it waits at {', '.join(names)}."
        raise UserError(f"{reference} does not wait for approval at {name}{hint}")
    matching = [each for each in questions if name in (None, each.name) and pinned in (None, each.digest)]
    if not matching:
        raise UserError(f"What {reference} now asks does not have the digest {pinned}. Look at it again.")
    if len(matching) > 1:
        raise UserError(f"{reference} waits for several approvals. Add one of: {', '.join(names)}.")
    return matching[0]


async def answer(
    session: Session, run: Run, question: Question, *, approved: bool, seconds: float = ANSWER_SECONDS
) -> None:
    """Approve or reject, in the session's name. Raises UserError unless the operator has recorded that."""
    text = await identity.statement(session, requesters.answer_subject(question.key, approved=approved))
    delivery = Delivery(
        ANSWER,
        text,
        partial(session.client.annotate, path_of(run), run.uid, {ANSWER: text}),
        lambda now: now.status.requests.answered == digest(text) or now.annotations.get(ANSWER) != text,
        "Your answer stays, and counts if the question is still open when the operator is back.",
    )
    run, action = await deliver(session, run, delivery, seconds), audit.APPROVE if approved else audit.REJECT
    wanted = (action, question.digest, requesters.Statement.parse(text).user)
    if not any((each.action, each.digest, each.by and each.by.user) == wanted for each in run.status.audit):
        raise UserError(
            "Your answer does not count, since another answer or an edit came before the operator had "
            "recorded it. Look at it again."
        )
