"""The routes for the operator, served on loopback. Each needs the operator's key."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from weakref import WeakValueDictionary

from aiohttp import web

from batchline.protocol import server_api
from batchline.protocol.task import AttemptKey
from batchline_operator.api.date_record import DateRecord
from batchline_operator.api.item_lists import ListRequest, UnusableListError
from batchline_operator.api.saved_runs import SavedRun
from batchline_operator.api.store_messages import Offers
from batchline_operator.server.dispatch import Change, Dispatcher
from batchline_operator.server.runner_api import Handler
from batchline_operator.server.trust import Trust
from batchline_operator.store import item_lists
from batchline_operator.store.date_records import DateRecords
from batchline_operator.store.records import DamagedRecordError
from batchline_operator.store.saved_runs import SavedRuns

PREFIX = "/operator/"
CHANGES_SECONDS = 10
BODY_BYTES = 32 * 2**20


def require_key(app: web.Application, trust: Trust) -> None:
    """Refuse any request for the operator's routes that lacks its key."""

    @web.middleware
    async def check_key(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path.startswith(PREFIX):
            if not trust.is_operator(request.headers.get(server_api.KEY_HEADER, "")):
                raise web.HTTPForbidden(text="only the operator may ask that")
            request = request.clone(client_max_size=BODY_BYTES)
        return await handler(request)

    app.middlewares.append(check_key)


def add_routes(
    app: web.Application, dispatcher: Dispatcher, runs: SavedRuns, identity: Callable[[], object]
) -> None:
    """Add the routes about attempts. Each handler's name is its path.

    `identity` returns the server's `certificate`, or the `trouble` that keeps it from having one.
    """

    async def offer(request: web.Request) -> web.Response:
        """Replace a job's offers. If they are ahead of its status, only once the later status is stored."""
        body = await request.json()
        # A request that the operator has given up on must not take effect after a later one.
        async with dispatcher.instance_lock(body["instance"]):
            if "ahead" in body:
                try:
                    await asyncio.to_thread(runs.save_ahead, SavedRun.model_validate(body["ahead"]))
                except OSError:
                    return _reply(dispatcher, [])
            dispatcher.offer(body["instance"], Offers.from_json(body["offers"]))
        return _reply(dispatcher, [], saved="ahead" in body)

    async def inspect(request: web.Request) -> web.Response:
        body = await request.json()
        wanted = [(AttemptKey.from_json(key), since) for key, since in body["attempts"]]
        return _reply(dispatcher, await _inspect(dispatcher, wanted, set(body["live"])))

    async def changes(request: web.Request) -> web.Response:
        """Answer with the changes since the operator's version, waiting for one.

        If `changes` is null, the operator must forget what it knows of this namespace's attempts.
        """
        body, found = await request.json(), None
        if body["server"] == dispatcher.id:
            await dispatcher.report_silent_runners(time.monotonic())
            has_news = "poolRunners" in body and body["poolRunners"] < dispatcher.pool_runners.version
            found = await dispatcher.changes_after(body["version"], 0 if has_news else CHANGES_SECONDS)
        return _reply(dispatcher, found, version=dispatcher.version, identity=identity())

    for handler in (offer, inspect, changes):
        app.router.add_post(PREFIX + handler.__name__, handler)


def add_ahead(app: web.Application, dispatcher: Dispatcher, runs: SavedRuns) -> None:
    """Add the route that gives a new leader the status that was stored with a job's offers."""

    async def ahead(request: web.Request) -> web.Response:
        instance = (await request.json())["instance"]
        try:
            async with dispatcher.instance_lock(instance):
                saved = await asyncio.to_thread(runs.read_ahead, instance)
        except DamagedRecordError:  # The operator then routes again, and finds each attempt's own record.
            saved = None
        except OSError as error:
            raise web.HTTPInternalServerError(
                text=f"the job's latest status cannot be read: {error}"
            ) from error
        return _reply(dispatcher, [], saved=saved and saved.to_json())

    app.router.add_post(PREFIX + ahead.__name__, ahead)


def add_items(app: web.Application, volume: Path) -> None:
    """Add the route that answers with the list that a step fans out over, or with why it is unusable."""
    locks = WeakValueDictionary[tuple[str, str], asyncio.Lock]()

    async def items(request: web.Request) -> web.Response:
        wanted = ListRequest.from_json(await request.json())
        try:
            async with locks.setdefault((wanted.instance, wanted.step), asyncio.Lock()):
                found = await asyncio.to_thread(item_lists.look_up, volume, wanted)
        except UnusableListError as error:
            return web.json_response({"unusable": str(error)})
        except OSError as error:  # Statuses quote the cause, so leave out the draft's random path.
            raise web.HTTPInternalServerError(
                text=f"the volume cannot be used ({error.strerror})."
            ) from error
        return web.json_response(found.to_json())

    app.router.add_post(PREFIX + items.__name__, items)


def add_saved_runs(app: web.Application, runs: SavedRuns) -> None:
    """Add the routes that save statuses on the claim, and find one for a restored copy."""
    in_order = asyncio.Lock()

    def save_all(listed: list[SavedRun]) -> dict[str, str]:
        failures = {}
        for run in listed:
            try:
                runs.save(run)
            except (OSError, ValueError) as error:
                failures[run.instance] = str(error)
        return failures

    async def save(request: web.Request) -> web.Response:
        """Save statuses. Answers with the instances that could not be saved, and why."""
        async with in_order:
            listed = list(map(SavedRun.model_validate, await request.json()))
            return web.json_response(await asyncio.to_thread(save_all, listed))

    async def find(request: web.Request) -> web.Response:
        body = await request.json()
        try:
            found = await asyncio.to_thread(runs.find, body["kind"], body["instance"])
        except OSError as error:  # An unreadable run must not pass for a missing one.
            raise web.HTTPInternalServerError(text=f"its records cannot be read: {error}") from error
        return web.json_response(found and found.to_json())

    for handler in (save, find):
        app.router.add_post(PREFIX + handler.__name__, handler)


def add_dates(app: web.Application, stored: DateRecords) -> None:
    """Add the route that stores a schedule's record of dates, and answers with all that the claim has."""
    in_order = asyncio.Lock()

    async def dates(request: web.Request) -> web.Response:
        body = await request.json()
        try:
            async with in_order:
                record = DateRecord.model_validate(body["record"])
                merged = await asyncio.to_thread(stored.merge, body["schedule"], record)
        except DamagedRecordError as error:
            cure = f"To remove it: {stored.removal_command(body['schedule'])}"
            raise web.HTTPInternalServerError(text=f"the record of dates {error} {cure}") from error
        except OSError as error:
            raise web.HTTPInternalServerError(text=f"the record of dates cannot be used: {error}") from error
        return web.json_response(merged.to_json())

    app.router.add_post(PREFIX + dates.__name__, dates)


def _reply(dispatcher: Dispatcher, changes: list[Change] | None, **more: object) -> web.Response:
    listed = [[each.version, each.key.to_json(), each.stored.to_json()] for each in changes or ()]
    state = {"server": dispatcher.id, "poolRunners": dispatcher.pool_runners.to_json()}
    return web.json_response({**state, "changes": None if changes is None else listed, **more})


async def _inspect(
    dispatcher: Dispatcher, wanted: list[tuple[AttemptKey, int]], live: set[str]
) -> list[Change]:
    try:
        return await asyncio.gather(*(dispatcher.inspect(key, since, live) for key, since in wanted))
    except OSError as error:  # Statuses quote the cause, so leave out the draft's random path.
        cause = f"the job's folder in state/ on the volume cannot be used ({error.strerror})."
        raise web.HTTPInternalServerError(text=cause) from error
