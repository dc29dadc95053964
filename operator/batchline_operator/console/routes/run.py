"""What a run's page reads of the run, its failures and its history."""

from __future__ import annotations

from contextlib import closing

from aiohttp import web

from batchline_operator.api.trail import TrailQuery
from batchline_operator.console import execution_view, run_view
from batchline_operator.console.request_view import RunInCache
from batchline_operator.console.routes.handling import (
    RUN_ROUTE,
    answered_soon,
    cache_of,
    requested_run,
    session_of,
)
from batchline_operator.control.audit.step_records import skipped_names
from batchline_operator.remote import lookup, outline
from batchline_operator.remote.causes import causes_of
from batchline_operator.remote.history import History, gather_jobs_with_skips, gather_stored, may_have_stored
from batchline_operator.remote.joblog_reader import JoblogReader
from batchline_operator.remote.step_history import latest_runs_of_step

CAUSES_WITH_EXCERPTS = 5
RUNS_IN_CHART = 30

routes = web.RouteTableDef()


@routes.get(RUN_ROUTE)
async def _run(request: web.Request) -> web.Response:
    """Reply with all that needs no store server, and with running steps' pace if that answers soon."""
    session, found = session_of(request), RunInCache.of(await requested_run(request), cache_of(request))
    run_outline = outline.build_outline(await lookup.with_executions_spec(session, found.run), found.jobs)
    await outline.add_progress(session, run_outline)
    with closing(History(TrailQuery())) as history:
        history.add_resource(found.run)
        for job in found.jobs.values():
            if skipped_names(job.status):
                history.add_resource(job)
        recent = execution_view.history_view(found.run, history)
    return web.json_response(
        {**run_view.run_page(run_outline, found.jobs), **found.offers(), "history": recent}
    )


@routes.get(f"{RUN_ROUTE}/history")
@answered_soon
async def _history(request: web.Request) -> web.Response:
    """Reply with all the executions and requests, of which the status has only the latest."""
    run = await requested_run(request)
    with closing(History(TrailQuery())) as history:
        history.add_resource(run)
        if may_have_stored(run):
            await gather_stored(session_of(request), run, history)
            await gather_jobs_with_skips(session_of(request), cache_of(request).jobs_of(run), history)
        return web.json_response(execution_view.history_view(run, history))


@routes.get(f"{RUN_ROUTE}/excerpts")
@answered_soon
async def _excerpts(request: web.Request) -> web.Response:
    """Reply with the tracebacks, or else the last lines, of the run's first few causes."""
    run = await requested_run(request)
    reader = JoblogReader(session_of(request), run.namespace, 0)
    return web.json_response(
        [
            {
                "cause": cause.label,
                "label": span.label,
                "step": span.step,
                "partition": span.partition,
                "text": text,
            }
            for cause in causes_of(run, cache_of(request).jobs_of(run))[:CAUSES_WITH_EXCERPTS]
            for span, text in await reader.failure_excerpts(cause)
        ]
    )


@routes.get(f"{RUN_ROUTE}/step-history")
@answered_soon
async def _step_history(request: web.Request) -> web.Response:
    run, step = await requested_run(request), request.query.get("step", "")
    chain, owner = RunInCache.of(run, cache_of(request)).chain, run.owner
    if chain and owner:  # Its earlier runs were jobs of other chains, with other names.
        run, step = chain, f"{owner.entry}.{step}"
    runs, warnings = await latest_runs_of_step(session_of(request), run, step, RUNS_IN_CHART)
    return web.json_response({"runs": list(map(execution_view.step_run_view, runs)), "warnings": warnings})
