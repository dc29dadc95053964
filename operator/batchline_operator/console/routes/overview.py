"""The requests of the list page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

from aiohttp import web

from batchline_operator.api.kinds import POOL, QUEUE, RUN_KINDS, SCHEDULE, Kind, SpecT, StatusT
from batchline_operator.console import list_view, members
from batchline_operator.console.resource_cache import ResourceCache
from batchline_operator.console.routes.handling import cache_of
from batchline_operator.control.resource import Resource, Run

routes = web.RouteTableDef()


@routes.get("/api/overview")
async def _overview(request: web.Request) -> web.Response:
    """Reply with the list's rows. With `since`, a version that it gave before, only with what has changed."""
    cache, since = cache_of(request), request.query.get("since", "")
    await cache.wait_until_synced()
    changed = cache.changed_since(int(since)) if since.isdecimal() else None
    if changed == []:
        return web.json_response({"version": cache.version})
    uids = list(cache.resources) if changed is None else changed
    runs = [
        cast(Run, each) for each in map(cache.resources.get, uids) if each and each.kind.name in RUN_KINDS
    ]
    return web.json_response(
        {
            "version": cache.version,
            "isWhole": changed is None,
            "runs": [list_view.run_row(run, cache.jobs_of(run)) for run in runs],
            "gone": [uid for uid in uids if uid not in cache.resources],
            **_other_rows(cache),
        }
    )


@routes.get("/api/members")
async def _members(request: web.Request) -> web.Response:
    """Reply with the UIDs of the runs of one `schedule`, `queue` or `pool`, given as NAMESPACE/NAME.

    Those in `first` are to be listed first, in that order.
    """
    cache = cache_of(request)
    await cache.wait_until_synced()
    word = next((each for each in ("schedule", "queue", "pool") if each in request.query), "")
    namespace, _, name = request.query.get(word, "").partition("/")
    runs = _runs_by_namespace(cache)[namespace]
    jobs = members.jobs_among(runs)
    found: Sequence[Run]
    first: Sequence[Run] = []
    if word == "queue":
        found = members.jobs_of_queue(name, jobs)
        if queue := _find(cache, QUEUE, namespace, name):
            first = members.queue_order(queue, jobs)
    elif word == "pool":
        found = members.jobs_of_pool(name, jobs)
        if pool := _find(cache, POOL, namespace, name):
            first = members.pool_order(pool, jobs)
    else:
        found = members.runs_of_schedule(name, runs)
    return web.json_response({"all": [run.uid for run in found], "first": [run.uid for run in first]})


def _other_rows(cache: ResourceCache) -> dict[str, list[dict[str, Any]]]:
    runs = _runs_by_namespace(cache)
    return {
        "schedules": [
            list_view.schedule_row(each, members.runs_of_schedule(each.name, runs[each.namespace]))
            for each in _all(cache, SCHEDULE)
        ],
        "queues": [
            list_view.queue_row(each, members.jobs_among(runs[each.namespace])) for each in _all(cache, QUEUE)
        ],
        "pools": [list_view.pool_row(each) for each in _all(cache, POOL)],
    }


def _runs_by_namespace(cache: ResourceCache) -> defaultdict[str, list[Run]]:
    runs: defaultdict[str, list[Run]] = defaultdict(list)
    for each in cache.resources.values():
        if each.kind.name in RUN_KINDS:
            runs[each.namespace].append(cast(Run, each))
    return runs


def _all(cache: ResourceCache, kind: Kind[SpecT, StatusT]) -> list[Resource[SpecT, StatusT]]:
    found: list[Any] = [each for each in cache.resources.values() if each.kind.name == kind.name]
    return sorted(found, key=lambda each: (each.namespace, each.name))


def _find(
    cache: ResourceCache, kind: Kind[SpecT, StatusT], namespace: str, name: str
) -> Resource[SpecT, StatusT] | None:
    return next(
        (each for each in _all(cache, kind) if (each.namespace, each.name) == (namespace, name)), None
    )
