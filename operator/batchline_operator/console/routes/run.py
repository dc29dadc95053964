"""The requests of a run's page."""

from __future__ import annotations

from dataclasses import asdict, replace

from aiohttp import web

from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.validation import parse
from batchline_operator.console import run_view
from batchline_operator.console.routes.handling import (
    RUN_ROUTE,
    cache_of,
    reason_in,
    requested_run,
    session_of,
)
from batchline_operator.remote import joblog_reader, lookup, outline, sending_requests
from batchline_operator.remote.execution_logs import executions_of
from batchline_operator.remote.session import (
    UserError,
)

routes = web.RouteTableDef()


@routes.get(RUN_ROUTE)
async def _run(request: web.Request) -> web.Response:
    run = await requested_run(request)
    run_outline = outline.build_outline(run, cache_of(request).jobs_of(run))
    await outline.add_progress(session_of(request), run_outline)
    return web.json_response(run_view.run_page(run_outline))


@routes.get(f"{RUN_ROUTE}/failures")
async def _failures(request: web.Request) -> web.Response:
    run = await requested_run(request)
    reader, found = joblog_reader.JoblogReader(session_of(request), run.namespace, 0), []
    for execution in await executions_of(session_of(request), run.name, run, 0):
        if execution.number == run.status.execution:
            found = await reader.failure_excerpts(
                execution, joblog_reader.step_failures(run, cache_of(request).jobs_of(run))
            )
    return web.json_response([{**asdict(span), "label": span.label, "text": text} for span, text in found])


@routes.post(f"{RUN_ROUTE}/{{request:stop|restart|abandon}}")
async def _request(request: web.Request) -> web.Response:
    """Stop, restart or abandon a run, if it is still in the execution that the user confirmed."""
    session, body, verb = session_of(request), await request.json(), request.match_info["request"]
    run = lookup.run_of(await lookup.refetch_manifest(session, await requested_run(request)))
    if not isinstance(body, dict) or [body.get("instance"), body.get("execution")] != [
        run.instance,
        run.status.execution,
    ]:
        raise UserError("It has moved on since you were asked to confirm. Look at it again.")
    session = replace(session, reason=reason_in(body))
    if verb == "restart":
        options = parse(RestartWith, body.get("options", {}), "")
        answer = sending_requests.describe_restart(await sending_requests.restart(session, run, options))
    elif verb == "stop":
        answer = await sending_requests.stop(session, run, force=body.get("force") is True)
    else:
        answer = await sending_requests.abandon(session, run)
    return web.json_response({"message": answer})
