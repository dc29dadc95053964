"""The requests that a run's page sends on to the operator, and what it asks before it does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from aiohttp import web

from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.console.request_view import RunInCache, version_of
from batchline_operator.console.routes.handling import (
    RUN_ROUTE,
    cache_of,
    reason_in,
    requested_run,
    session_of,
    user_may,
)
from batchline_operator.control.approvals import open_questions
from batchline_operator.control.resource import Run
from batchline_operator.control.restart.refusals import RefusedError
from batchline_operator.remote import answering, lookup, sending_requests
from batchline_operator.remote.completion import chain_of
from batchline_operator.remote.restart_preview import describe_changes, preview, with_latest_stored_jobs
from batchline_operator.remote.session import Session, UserError

MOVED_ON = (
    "It has been restarted or edited since this dialog was opened. Close it, and look at the run again."
)

routes = web.RouteTableDef()


@routes.get(f"{RUN_ROUTE}/rights")
async def _rights(request: web.Request) -> web.Response:
    """Reply with whether the user may annotate the run, which every request and answer takes."""
    run = await requested_run(request)
    return web.json_response({"mayChange": await user_may(request, "patch", run.kind.plural, run.name)})


@routes.get(f"{RUN_ROUTE}/restart")
async def _restart_form(request: web.Request) -> web.Response:
    return web.json_response(RunInCache.of(await requested_run(request), cache_of(request)).restart_form())


@routes.post(f"{RUN_ROUTE}/restart/preview")
async def _preview(request: web.Request) -> web.Response:
    """Reply with what `batchline restart --dry-run` would say. Nothing is changed."""
    session, run, body = await _read(request)
    try:
        target, options = await _restart_in(body, session, run)
        lines = [*await preview(session, target, options), *describe_changes(target, options)]
    except RefusedError as error:
        return web.json_response({"lines": [], "refusal": f"It would be refused: {error}"})
    except (UserError, InvalidError) as error:
        return web.json_response({"lines": [], "refusal": str(error)})
    return web.json_response({"lines": lines, "refusal": ""})


@routes.post(f"{RUN_ROUTE}/restart")
async def _restart(request: web.Request) -> web.Response:
    session, run, body = await _read(request)
    restarted = await sending_requests.restart(session, *await _restart_in(body, session, run))
    return web.json_response({"message": sending_requests.describe_restart(restarted)})


@routes.post(f"{RUN_ROUTE}/{{request:stop|abandon}}")
async def _stop_or_abandon(request: web.Request) -> web.Response:
    session, run, body = await _read(request)
    if (body.get("execution") or 1) != (run.status.execution or 1):
        raise UserError(MOVED_ON)
    if request.match_info["request"] == "stop":
        message = await sending_requests.stop(session, run, force=body.get("force") is True)
    else:
        message = await sending_requests.abandon(session, run)
    return web.json_response({"message": message})


@routes.post(f"{RUN_ROUTE}/{{answer:approve|reject}}")
async def _answer(request: web.Request) -> web.Response:
    """Answer the question that the page showed, which its digest names, and no other."""
    session, run, body = await _read(request)
    shown, approved = (body.get("name"), body.get("digest")), request.match_info["answer"] == "approve"
    question = next((each for each in open_questions(run.status) if (each.name, each.digest) == shown), None)
    if question is None:
        raise UserError(
            "Nothing was sent, since the question that this dialog shows is no longer open. "
            "Close it, and look at the run again."
        )
    await answering.answer(session, run, question, approved=approved)
    result = "approved" if approved else "rejected"
    return web.json_response({"message": f"The operator accepted it: {question.name} is {result}."})


async def _read(request: web.Request) -> tuple[Session, Run, Mapping[str, Any]]:
    """The session with the user's reason, the run as the cluster has it now, and the request's body."""
    session, body = session_of(request), await request.json()
    if not isinstance(body, dict) or "instance" not in request.query:
        raise UserError("A request must be a JSON object, and name the instance of its run.")
    run = lookup.run_of(await lookup.refetch_manifest(session, await requested_run(request)))
    if run.instance != request.query["instance"]:  # The cache may not have seen rerunOnChange's new one.
        raise UserError(MOVED_ON)
    return replace(session, reason=reason_in(body)), run, body


async def _restart_in(body: Mapping[str, Any], session: Session, run: Run) -> tuple[Run, RestartWith]:
    """The run to restart and its options, if all is still as the dialog showed it."""
    chain = await chain_of(session, run)
    root = chain if run.owner else run
    if body.get("version") != version_of(run, root and await with_latest_stored_jobs(session, root)):
        raise UserError(MOVED_ON)
    options = parse(RestartWith, body.get("options", {}), "")
    target, options = await sending_requests.what_restarts(session, run, options)
    if version_of(target, None) != version_of(chain or run, None):  # The chain was read once more.
        raise UserError(MOVED_ON)
    return target, options
