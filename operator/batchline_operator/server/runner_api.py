"""The routes for runners, served over TLS. docs/store-server.md lists them."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Any
from weakref import WeakValueDictionary

from aiohttp import web

from batchline.flow.attempts import MALFORMED, Attempt, Record
from batchline.protocol import outputs, report, server_api, step_values
from batchline.protocol.step_values import StepValue
from batchline.volume import checkpoint
from batchline.volume.checkpoint import Page
from batchline_operator.server import files_api
from batchline_operator.server.dispatch import FULL_ERRORS, FULL_MESSAGE, PERMANENT_ERRORS, Dispatcher
from batchline_operator.server.runner_requests import (
    COMMIT_BYTES,
    DISPATCHER,
    RUNNER,
    attempt_key,
    checked_checkpoint,
    read_body,
    run_on_attempt,
)
from batchline_operator.server.trust import Trust
from batchline_operator.store import paces
from batchline_operator.store import step_values as stored_values
from batchline_operator.store.attempts import LARGEST_NUMBER, OpenAttempt
from batchline_operator.store.fencing import FencedError, NotHolderError
from batchline_operator.store.files.trees import RefusedFilesError
from batchline_operator.store.records import DamagedRecordError

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

TAKE_SECONDS = 1
REQUESTS_PER_RUNNER = 4
# A refused runner connects again at once, and each TLS handshake holds up all other requests.
REFUSAL_PAUSE_SECONDS = 1
SMALL_BYTES = 8192
# A page or a shared value can hold a result of `once`, which may be as large as a checkpoint.
RECORD_BYTES = 3 * checkpoint.BYTES
FINISH_BYTES = 2 * SMALL_BYTES + 2 * step_values.WIRE_BYTES  # A value may come with its masked form.

routes = web.RouteTableDef()


def application(dispatcher: Dispatcher, trust: Trust) -> web.Application:
    semaphores = WeakValueDictionary[str, asyncio.Semaphore]()

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        """Check the protocol's version and the pod's token, and limit each runner's requests.

        The limit keeps a runner that floods the server from taking all its threads.
        """
        if not request.path.startswith(f"/{server_api.VERSION}/"):
            return _refusal(HTTPStatus.UPGRADE_REQUIRED, f"This server speaks only {server_api.VERSION}.")
        runner = trust.pod_uid_from_token(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if runner is None:
            return _refusal(HTTPStatus.UNAUTHORIZED, "The token is not that of a pod in this namespace.")
        request[RUNNER], semaphore = (
            runner,
            semaphores.setdefault(runner, asyncio.Semaphore(REQUESTS_PER_RUNNER)),
        )
        if semaphore.locked():
            await asyncio.sleep(REFUSAL_PAUSE_SECONDS)
            return _refusal(HTTPStatus.SERVICE_UNAVAILABLE, "This pod has too many requests under way.")
        async with semaphore:
            return await handler(request)

    app = web.Application(middlewares=[admit, _errors_as_statuses])
    app[DISPATCHER] = dispatcher
    app.add_routes([*routes, *files_api.routes])
    return app


@web.middleware
async def _errors_as_statuses(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except FencedError as error:
        return _refusal(HTTPStatus.GONE, str(error))
    except NotHolderError as error:
        return _refusal(HTTPStatus.FORBIDDEN, str(error))
    except RefusedFilesError as error:
        return _refusal(HTTPStatus.CONFLICT, str(error))
    except DamagedRecordError as error:
        return _refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error))
    except (*MALFORMED, AttributeError, IndexError) as error:
        return _refusal(HTTPStatus.BAD_REQUEST, report.shorten(f"The request is malformed: {error}.", 300))
    except OSError as error:
        if error.errno in FULL_ERRORS:
            return _refusal(HTTPStatus.INSUFFICIENT_STORAGE, f"{FULL_MESSAGE} Make room, and restart.")
        # Any other may pass, as when a network file system is away.
        status = (
            HTTPStatus.UNPROCESSABLE_ENTITY
            if error.errno in PERMANENT_ERRORS
            else HTTPStatus.SERVICE_UNAVAILABLE
        )
        return _refusal(status, f"The joblog volume cannot be used: {error}.")


def _refusal(status: HTTPStatus, cause: str) -> web.Response:
    reply = web.Response(status=status, text=report.storable(cause))
    reply.force_close()
    return reply


def route(name: str) -> Callable[[Handler], Handler]:
    return routes.post(f"/{server_api.VERSION}/{name}")


def _attempt_route(name: str, limit: int) -> Callable[[Callable[[OpenAttempt, Any], object]], None]:
    """A decorator that makes a route from a function of the open attempt and the request's JSON."""

    def add(work: Callable[[OpenAttempt, Any], object]) -> None:
        @route(name)
        async def handle(request: web.Request) -> web.Response:
            body = await read_body(request, limit)
            return web.json_response(
                await run_on_attempt(request, lambda attempt: work(attempt, json.loads(body)))
            )

    return add


@route("take")
async def _take(request: web.Request) -> web.Response:
    dispatcher, runner = request.app[DISPATCHER], request[RUNNER]
    body = json.loads(await read_body(request, 100))
    assignment = await dispatcher.take(runner, str(body["process"]), TAKE_SECONDS, in_pool="pool" in body)
    return web.json_response(
        {"assignment": assignment and assignment.to_json(), "leave": dispatcher.is_dismissed(runner)}
    )


@route("log")
async def _log(request: web.Request) -> web.Response:
    dispatcher, offset = request.app[DISPATCHER], int(request.query["offset"])
    data = await read_body(request, server_api.LOG_BYTES)
    if offset < 0:
        raise ValueError("the offset is negative")

    def log(attempt: OpenAttempt) -> None:
        attempt.log(offset, data)
        if "pace" in request.query:
            paces.save(attempt.repository.drafts.path, request.query["pace"], time.time())
        if "changed" in request.query and not attempt.repository.has_changed_files():
            attempt.repository.mark_changed_files()

    await run_on_attempt(request, log)
    dispatcher.last_call_at = time.monotonic()
    if "leaving" in request.query:
        dispatcher.last_terminating_call_at = dispatcher.last_call_at
    return web.json_response(None)


@route("commit")
async def _commit(request: web.Request) -> web.Response:
    number, body = int(request.query["number"]), await read_body(request, COMMIT_BYTES)
    await run_on_attempt(
        request, lambda attempt: attempt.commit(number, checked_checkpoint(json.loads(body)))
    )
    return web.json_response(None)


@route("finish")
async def _finish(request: web.Request) -> web.Response:
    body = json.loads(await read_body(request, FINISH_BYTES))
    record, value = Record.from_json(body), StepValue.from_json(body.get("value"))
    if value and len(value.text.encode()) > step_values.BYTES:
        raise ValueError("the step's value is too large")
    if record.result is None or report.size(record.result.exit_status) > report.EXIT_STATUS_BYTES:
        raise ValueError("that is not a result")
    outputs.check(record.result.outputs, partitioned=record.attempt.partition is not None)
    await request.app[DISPATCHER].finish(
        attempt_key(request), request[RUNNER], report.with_message_fitted(record), value
    )
    return web.json_response(None)


@route("read-values")
async def _read_values(request: web.Request) -> web.Response:
    """Answer with a page of an earlier step's values. The attempt's task says which records hold them."""
    body, volume = json.loads(await read_body(request, SMALL_BYTES)), request.app[DISPATCHER].store.volume
    task = await run_on_attempt(request, lambda attempt: attempt.task)
    if isinstance(task.earlier[body["step"]], str):
        raise ValueError("that step has no value")
    source, start = step_values.source_in(task.earlier, body["step"]), _number(body["start"])
    try:
        page = await asyncio.to_thread(stored_values.read_page, volume, task.instance, source, start)
    except stored_values.NoValueError as error:
        return web.json_response({"unset": str(error)})
    except DamagedRecordError as error:
        return web.json_response({"damage": str(error)})
    return web.json_response({"values": page})


@_attempt_route("check-fence", SMALL_BYTES)
def _check_fence(attempt: OpenAttempt, _: Any) -> None:
    attempt.repository.drafts.check_fence()


@_attempt_route("load-page", SMALL_BYTES)
def _load_page(attempt: OpenAttempt, body: Any) -> object:
    try:
        return attempt.repository.load_page(_number(body["number"])).to_json()
    except DamagedRecordError as error:
        return {"damage": str(error)}


@_attempt_route("save-page", RECORD_BYTES)
def _save_page(attempt: OpenAttempt, body: Any) -> None:
    attempt.repository.save_page(_number(body["number"]), Page.from_json(body["page"]))


def _number(value: object) -> int:
    if type(value) is not int or not 0 <= value < LARGEST_NUMBER:
        raise ValueError("that is not the number of a page or partition")
    return value


@_attempt_route("is-running", SMALL_BYTES)
def _is_running(attempt: OpenAttempt, body: Any) -> bool:
    other = Attempt.checked(attempt.task.attempt.step, body["execution"], body["number"], body["partition"])
    if not all(0 <= number < LARGEST_NUMBER for number in (*other.rank, other.partition or 0)):
        raise ValueError("that is not the number of an attempt")
    return attempt.repository.is_running(other)


@_attempt_route("shared", RECORD_BYTES)
def _shared(attempt: OpenAttempt, body: Any) -> object:
    return attempt.repository.shared(body["key"])


@_attempt_route("share", RECORD_BYTES)
def _share(attempt: OpenAttempt, body: Any) -> object:
    return attempt.repository.share(body["key"], dict(body["proposal"]))
