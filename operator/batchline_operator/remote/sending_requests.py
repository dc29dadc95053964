"""Sends stop, restart and abandon requests to the operator, and waits for its answers."""

from __future__ import annotations

import json
import secrets
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from functools import partial
from http import HTTPStatus

from batchline.flow.results import Phase
from batchline.protocol.stop import Stop
from batchline_operator.api.annotation_keys import ABANDON, RESTART, RESTART_WITH, STOP, RestartWith, by_key
from batchline_operator.control.requests import has_pending_restart, is_token_used, options_for_chain
from batchline_operator.control.rerun_on_change import will_rerun
from batchline_operator.control.resource import Run
from batchline_operator.control.restart.refusals import RESTARTABLE
from batchline_operator.kube.client import ApiError
from batchline_operator.remote import identity
from batchline_operator.remote.completion import chain_of
from batchline_operator.remote.delivering import ANSWER_SECONDS, Delivery, deliver
from batchline_operator.remote.lookup import NotFoundError, reference_to, refetch_manifest, run_of
from batchline_operator.remote.session import Session, UserError, path_of


async def stop(session: Session, run: Run, *, force: bool, seconds: float = ANSWER_SECONDS) -> str:
    """Stop the run, and return a message for the user.

    A pending restart is withdrawn: the later request wins.
    """
    withdrawn = ""
    for each in filter(None, [run, await chain_of(session, run)]):
        if has_pending_restart(each, each.status):
            await session.client.annotate(path_of(each), each.uid, dict.fromkeys((RESTART, RESTART_WITH)))
            if has_pending_restart(each, run_of(await refetch_manifest(session, each)).status):
                withdrawn = " Its restart is withdrawn."
            run = run_of(await refetch_manifest(session, run))
    if run.status.result and not will_rerun(run, run.status):
        already = f"{run.status.result.phase.value} already."
        if run.status.phase is Phase.STOPPED or withdrawn:
            return f"{reference_to(run)} is {already}{withdrawn}"
        raise UserError(f"{reference_to(run)} cannot be stopped: it is {already}")
    force = force or run.annotations.get(STOP) == Stop.FORCE
    run = await _send_and_wait(
        session,
        run,
        {STOP: (Stop.FORCE if force else Stop.GRACEFUL).value},
        lambda now: now.status.stop and (now.status.result or now.status.stop.force or not force),
        seconds,
    )
    how = "It is killed at once." if force else "It finishes the work in hand first."
    state = f"It is {run.status.result.phase.value}." if run.status.result else how
    return f"The operator accepted the stop of {reference_to(run)}. {state}{withdrawn}"


async def what_restarts(session: Session, run: Run, options: RestartWith) -> tuple[Run, RestartWith]:
    """The run to send a restart to, with its options. For a chain's job, that is the chain."""
    if run.status.phase is not Phase.COMPLETED:
        _check_restartable(run, "restarted")
    elif not (options.from_ or options.only):
        raise UserError(
            f"{reference_to(run)} cannot be restarted: it is Completed, not Stopped or Failed. "
            "To run a part of it again, use --from or --only."
        )
    if not run.owner:
        return run, options
    chain = await chain_of(session, run)
    if chain is None:
        raise NotFoundError(f"Only its chain can restart {reference_to(run)}, and that has been deleted.")
    return await what_restarts(session, chain, options_for_chain(options, run.owner.entry))


async def restart(session: Session, run: Run, options: RestartWith, seconds: float = ANSWER_SECONDS) -> Run:
    """Restart the run, unless it has moved on since it was read. Returns the run that was restarted."""
    run, options = await what_restarts(session, run, options)
    token, given = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}", options.to_json()
    changes = {RESTART: token, RESTART_WITH: json.dumps(given) if any(given.values()) else None}
    if not run.status.result:
        session.notify(f"{reference_to(run)} is Stopping, and is restarted once it has stopped.")
    limit = seconds if run.status.result else None
    return await _send_and_wait(
        session, run, changes, lambda now: is_token_used(token, now.status.requests), limit
    )


def describe_restart(run: Run) -> str:
    accepted = f"The operator accepted the restart of {reference_to(run)}."
    return f"{accepted} Execution {run.status.execution} has begun."


async def abandon(session: Session, run: Run, seconds: float = ANSWER_SECONDS) -> str:
    """Abandon the run, unless it has moved on since it was read. Returns a message for the user."""
    if run.status.phase is Phase.ABANDONED:
        return f"{reference_to(run)} is Abandoned already."
    _check_restartable(run, "abandoned")
    limit = seconds if run.status.result else None
    await _send_and_wait(
        session, run, {ABANDON: "true"}, lambda now: now.status.phase is Phase.ABANDONED, limit
    )
    return f"The operator accepted it: {reference_to(run)} is Abandoned, and can never be restarted."


def _check_restartable(run: Run, verb: str) -> None:
    if run.status.phase not in (*RESTARTABLE, Phase.STOPPING):
        phase = (run.status.phase or Phase.PENDING).value
        raise UserError(f"{reference_to(run)} cannot be {verb}: it is {phase}, not Stopped or Failed.")


async def _send_and_wait(
    session: Session,
    run: Run,
    changes: Mapping[str, str | None],
    accepted: Callable[[Run], object],
    seconds: float | None,
) -> Run:
    """Annotate the run, and return it once the operator has accepted the request. Raises UserError if not.

    The first annotation in `changes` is the request, and any others are its options.
    """
    key, *options = changes
    delivery = Delivery(
        key,
        changes[key] or "",
        partial(_annotate, session, run, changes, for_any_execution=key == STOP),
        lambda now: accepted(now) or key not in now.annotations,
        "The request stays, and takes effect when the operator is back.",
        [*options, by_key(key)],
    )
    run = await deliver(session, run, delivery, seconds)
    if not accepted(run):
        raise UserError("A later request has withdrawn this one.")
    return run


async def _annotate(
    session: Session, seen: Run, changes: Mapping[str, str | None], *, for_any_execution: bool
) -> None:
    """Set a request's annotations. Raises UserError if the run's execution or spec is no longer as `seen`.

    The patch names the version that was checked, so no other restart can come between.
    """
    while True:
        run = run_of(await session.with_retries(partial(refetch_manifest, session, seen), ANSWER_SECONDS))
        if not for_any_execution and _execution_of(run) != _execution_of(seen):
            raise UserError(f"{reference_to(run)} has been restarted or edited meanwhile. Look at it again.")
        annotations = await identity.with_name(session, run, changes)
        guard = {} if for_any_execution else {"resourceVersion": str(run.version)}
        try:
            await session.client.request(
                "PATCH", path_of(run), {"metadata": {"uid": run.uid, **guard, "annotations": annotations}}
            )
        except ApiError as error:
            if error.code not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                raise
        else:
            return


def _execution_of(run: Run) -> tuple[object, ...]:
    return run.instance, run.status.execution or 1, run.spec.hash
