"""The print files and zips that a run's page lists and downloads."""

from __future__ import annotations

from contextlib import aclosing
from dataclasses import asdict

from aiohttp import web

from batchline_operator.console.routes.handling import (
    RUN_ROUTE,
    answered_soon,
    requested_run,
    session_of,
    stream_as_attachment,
)
from batchline_operator.control.resource import Run
from batchline_operator.kube.store_server.client import Query
from batchline_operator.remote.downloading import download
from batchline_operator.remote.execution_logs import (
    ExecutionLogs,
    executions_of,
    has_begun_a_step,
    select_execution,
)
from batchline_operator.remote.history import may_have_stored
from batchline_operator.remote.joblog_reader import JoblogReader
from batchline_operator.remote.print_files import list_print_files

routes = web.RouteTableDef()


@routes.get(f"{RUN_ROUTE}/print-files")
@answered_soon
async def _print_files(request: web.Request) -> web.Response:
    """Reply with the newest `limit` print files that have `text` in their names, and how many there are."""
    run, limit = await requested_run(request), int(request.query.get("limit", 0))
    executions = await _executions(request, run)
    found = await list_print_files(JoblogReader(session_of(request), run.namespace, 0), executions)
    text = request.query.get("text", "").casefold()
    matching = [(name, file) for name, file in found.newest_first() if text in name.casefold()]
    return web.json_response(
        {
            "files": [{"name": name, **asdict(file)} for name, file in matching[:limit]],
            "matching": len(matching),
            "total": len(found.by_name),
            "unreadable": found.unreadable,
            "executions": [each.number for each in executions],
            "lacksJoblogs": has_begun_a_step(run) and not executions,
        }
    )


@routes.get(f"{RUN_ROUTE}/print-files.zip")
async def _all_print_files(request: web.Request) -> web.StreamResponse:
    """Send every print file of every execution, each execution's in a folder."""
    run = await requested_run(request)
    folders = {
        joblog.path: "/".join(filter(None, (run.instance, f"execution.{execution.number}", joblog.entry)))
        for execution in await _executions(request, run)
        for joblog in execution.joblogs
    }
    name = f"{run.instance}.print-files.zip"
    return await _send_zip(request, name, joblog=list(folders), printed=list(folders.values()))


@routes.get(f"{RUN_ROUTE}/execution.zip")
async def _execution(request: web.Request) -> web.StreamResponse:
    """Send one execution's joblogs and print files."""
    run, number = await requested_run(request), int(request.query.get("execution", 0))
    found = select_execution(await _executions(request, run), run.name, run, number)
    name = f"{run.instance}.execution.{found.number}.zip"
    return await _send_zip(request, name, joblog=[each.path for each in found.joblogs])


async def _executions(request: web.Request, run: Run) -> list[ExecutionLogs]:
    return await executions_of(session_of(request), run.name, run, 0) if may_have_stored(run) else []


async def _send_zip(request: web.Request, name: str, **query: Query) -> web.StreamResponse:
    session = session_of(request)
    async with aclosing(download(session, session.namespace, "zip", None, **query)) as blocks:
        return await stream_as_attachment(request, blocks, name, {})
