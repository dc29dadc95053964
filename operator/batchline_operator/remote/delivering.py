"""Delivers an annotation to the operator, and waits until it has been taken or refused."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from batchline_operator.control.resource import Run, digest
from batchline_operator.remote.lookup import run_of
from batchline_operator.remote.session import DOCTOR_HINT, Session, UserError, path_of
from batchline_operator.remote.watching import wait_until

ANSWER_SECONDS = 30


@dataclass(frozen=True)
class Delivery:
    """An annotation that the operator is to read: a request, or the answer to an approval."""

    key: str
    value: str
    send: Callable[[], Awaitable[object]]
    """Writes it to the run."""
    is_settled: Callable[[Run], object]
    """Whether the operator has taken it, or it has been withdrawn."""
    if_unanswered: str
    """Tells the user what becomes of it while the operator is away."""
    companions: Sequence[str] = ()
    """The annotations that are removed with it if it is refused."""

    def refusal(self, run: Run) -> str | None:
        wanted = (self.key, digest(self.value))
        return next(
            (r.cause for r in run.status.requests.refused if (r.annotation, r.digest) == wanted), None
        )


async def deliver(session: Session, run: Run, delivery: Delivery, seconds: float | None) -> Run:
    """Send it, and return the run once it is settled. Raises UserError on a refusal, or after `seconds`."""
    path, key, refusal = path_of(run), delivery.key, delivery.refusal
    try:
        async with asyncio.timeout(seconds) as limit:
            if refusal(run):  # The operator does not look again at a value that it has refused.
                await session.client.annotate(path, run.uid, {key: None})
                await wait_until(session, run, lambda now: not refusal(now))
            await delivery.send()
            run = run_of(await wait_until(session, run, lambda now: refusal(now) or delivery.is_settled(now)))
    except TimeoutError:
        if not limit.expired():
            raise
        raise UserError(
            f"The operator has not answered in {seconds:.0f} s. {delivery.if_unanswered} {DOCTOR_HINT}"
        ) from None
    if cause := refusal(run):
        if run.annotations.get(key) in (None, delivery.value):  # Any other value is someone else's.
            await session.client.annotate(path, run.uid, dict.fromkeys([key, *delivery.companions]))
        raise UserError(f"The operator refused it: {cause.rstrip('.')}")
    return run
