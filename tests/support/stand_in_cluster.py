"""A stand-in on loopback for the API server, which holds what the project's real decisions made.

It gives the console something to draw. What a cluster does is shown only by the tests on the cluster.
"""

import asyncio
import inspect
import json
import uuid
from dataclasses import replace

from aiohttp import web

from batchline_operator.api import API_VERSION
from batchline_operator.api.kinds import CHAIN, KINDS, SCHEDULE
from batchline_operator.control import names, resource
from tests.support.decisions import START

USER = "ada"
PLURALS = {kind.name: kind.plural for kind in KINDS.values()}


def manifest_of(each):
    """The manifest that `Resource.from_manifest` would read as this resource."""
    labels, owners = {}, []
    if each.owner:
        labels |= {resource.ENTRY_LABEL: each.owner.entry, names.CHAIN_LABEL: each.owner.name}
        owners.append({"kind": CHAIN.name, "name": each.owner.name, "uid": each.owner.uid})
    if origin := each.schedule:
        labels[resource.SCHEDULE_LABEL] = origin.name
        labels[resource.FIRE_TIME_LABEL] = origin.time and str(int(origin.time.timestamp()))
        labels[resource.BACKFILL_LABEL] = origin.backfill
        labels[resource.DATE_LABEL] = each.scheduled_date and str(each.scheduled_date)
        owners += [{"kind": SCHEDULE.name, "name": origin.name, "uid": origin.uid}] if origin.uid else []
    metadata = {
        **{name: getattr(each, name) for name in ("namespace", "name", "uid", "generation")},
        "creationTimestamp": (each.created or START).isoformat(),
        "annotations": dict(each.annotations),
        "labels": {key: value for key, value in labels.items() if value},
        "ownerReferences": [{**owner, "controller": True} for owner in owners],
    }
    parts = {"metadata": metadata, "spec": each.spec.data, "status": each.status.to_json()}
    return {"apiVersion": API_VERSION, "kind": each.kind.name, **parts}


def refusal(code, message):
    return web.json_response({"kind": "Status", "code": code, "message": message}, status=code)


class StandInCluster:
    """Lists, watches, gets, creates and annotates. `on_loop` runs a function on the loop that serves it."""

    def __init__(self, on_loop):
        self._on_loop, self._events, self._changed = on_loop, [], asyncio.Event()
        self._operators, self._watches = {}, set()
        self.objects = {}
        """Manifests, by plural, namespace and name."""
        self.writes = []
        """The method, the path and the body of each write."""
        self.is_allowed = True
        """The answer when a client asks whether it may do something."""
        self.intercept = lambda request: None
        """May return a response, such as a `refusal`, or an awaitable of one, in place of the usual one."""

    def put(self, *objects):
        """Add or replace resources or manifests."""
        manifests = [each if isinstance(each, dict) else manifest_of(each) for each in objects]
        self._on_loop(lambda: [self._store(manifest) for manifest in manifests])

    def delete(self, *resources):
        for each in resources:
            self._on_loop(self._remove, (each.kind.plural, each.namespace, each.name))

    def show(self, run, namespace="default"):
        """Put the objects of a ScriptedRun or a LocalState. A ScriptedRun also answers requests."""
        state = getattr(run, "state", run)
        for each in filter(None, (*state.jobs.values(), state.chain)):
            self.put(replace(each, namespace=namespace))
            self._operators[each.uid] = run if run is not state else None
        return replace(state.root, namespace=namespace)

    def drop_watches(self):
        self._on_loop(lambda: [transport.abort() for transport in self._watches])

    async def handle(self, request):
        if (response := self.intercept(request)) is not None:
            return await response if inspect.isawaitable(response) else response
        if request.path.endswith("/selfsubjectreviews"):
            return web.json_response({"status": {"userInfo": {"username": USER}}})
        if request.path.endswith("/selfsubjectaccessreviews"):
            return web.json_response({"status": {"allowed": self.is_allowed}})
        parts = request.path.split("/")[3 if request.path.startswith("/api/") else 4 :]
        namespace, parts = (parts[1], parts[2:]) if parts[:1] == ["namespaces"] else (None, parts)
        if not parts:
            return web.json_response({})
        if request.method != "GET":
            self.writes.append((request.method, request.path, await request.json()))
        if request.method == "POST":
            return self._create(parts[0], namespace, await request.json())
        if len(parts) == 1:
            return await (self._watch if "watch" in request.query else self._list)(
                request, parts[0], namespace
            )
        if (key := (parts[0], namespace, parts[1])) not in self.objects:
            return refusal(404, f'{parts[0]} "{parts[1]}" not found')
        if request.method == "PATCH":
            return self._annotate(key, await request.json())
        return web.json_response(self.objects[key])

    def _store(self, manifest):
        metadata = {"namespace": "default", "uid": str(uuid.uuid4()), "generation": 1}
        metadata |= {"creationTimestamp": START.isoformat(), **manifest["metadata"]}
        plural = PLURALS.get(manifest["kind"], f"{manifest['kind'].lower()}s")
        key = (plural, metadata["namespace"], metadata["name"])
        if key in self.objects and self.objects[key]["metadata"]["uid"] != metadata["uid"]:
            self._remove(key)
        self.objects[key] = self._announce("MODIFIED", key, {**manifest, "metadata": metadata})
        return self.objects[key]

    def _remove(self, key):
        self._announce("DELETED", key, self.objects.pop(key))

    def _announce(self, change, key, manifest):
        metadata = {**manifest["metadata"], "resourceVersion": str(len(self._events) + 1)}
        self._events.append((change, key, manifest := {**manifest, "metadata": metadata}))
        self._changed.set()
        self._changed = asyncio.Event()
        return manifest

    def _create(self, plural, namespace, manifest):
        metadata = {**manifest["metadata"], "namespace": namespace}
        metadata.setdefault("name", f"{metadata.get('generateName')}{len(self._events):05}")
        if (plural, namespace, metadata["name"]) in self.objects:
            return refusal(409, f'{plural} "{metadata["name"]}" already exists')
        return web.json_response(self._store({**manifest, "metadata": metadata}), status=201)

    def _annotate(self, key, patch):
        metadata, changes = self.objects[key]["metadata"], patch["metadata"].get("annotations", {})
        merged = {**metadata.get("annotations", {}), **changes}
        annotations = {name: value for name, value in merged.items() if value is not None}
        stored = self._store({**self.objects[key], "metadata": {**metadata, "annotations": annotations}})
        if run := self._operators.get(metadata["uid"]):
            target = run.state.chain if key[0] == CHAIN.plural else run.state.jobs[key[2]]
            run.state.annotate(target, changes)
            self.show(run.reconcile(), key[1])
        return web.json_response(stored)

    async def _list(self, request, plural, namespace):
        items = [
            each for key, each in self.objects.items() if _selects(request, plural, namespace, key, each)
        ]
        return web.json_response({"metadata": {"resourceVersion": str(len(self._events))}, "items": items})

    async def _watch(self, request, plural, namespace):
        response, sent = web.StreamResponse(), int(request.query["resourceVersion"])
        self._watches.add(transport := request.transport)
        try:
            await response.prepare(request)
            while True:
                if sent == len(self._events):
                    await self._changed.wait()
                (change, key, manifest), sent = self._events[sent], sent + 1
                if _selects(request, plural, namespace, key, manifest):
                    await response.write(json.dumps({"type": change, "object": manifest}).encode() + b"\n")
        finally:
            self._watches.discard(transport)


def _selects(request, plural, namespace, key, manifest):
    facts = {**manifest["metadata"].get("labels", {}), "metadata.name": key[2]}
    terms = f"{request.query.get('labelSelector', '')},{request.query.get('fieldSelector', '')}".split(",")
    wanted = [term.partition("=") for term in terms if term]
    is_in_scope = key[0] == plural and namespace in (None, key[1])
    return is_in_scope and all(name in facts and value in ("", facts[name]) for name, _, value in wanted)
