"""Watches objects on the cluster, through dropped connections and restarts of the API server."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from http import HTTPStatus

from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import Run
from batchline_operator.kube.client import ApiError, is_transient
from batchline_operator.remote.lookup import NotFoundError, reference_to, run_of
from batchline_operator.remote.session import (
    EXPECTED_ERRORS,
    RETRY_SECONDS,
    Session,
    collection_of,
    describe_error,
)

Change = tuple[str, Manifest | None]


async def watch_kind(
    session: Session,
    kind: str,
    namespace: str | None,
    fields: str = "",
    on_trouble: Callable[[str], None] | None = None,
) -> AsyncGenerator[list[Change], None]:
    """Yield batches of changes: each a UID with its manifest, or with None if the object was deleted.

    The first batch has every object that exists. `on_trouble` is called with the reason when the cluster
    cannot be reached, and with an empty string once it can again.
    """
    collection, known, version, trouble = collection_of(kind), set[str](), "", ""
    tell = on_trouble or (
        lambda text: session.notify(f"{text} Still trying." if text else "Connected again.")
    )
    while True:
        try:
            if not version:
                pages = [
                    page async for page in session.client.pages(collection, namespace, fieldSelector=fields)
                ]
                found = {item["metadata"]["uid"]: item for page in pages for item in page["items"]}
                yield [*((uid, None) for uid in known - found.keys()), *found.items()]
                known, version = set(found), pages[-1]["metadata"]["resourceVersion"]
            if trouble:
                await session.client.request("GET", collection.root)
                tell(trouble := "")
            async for event in session.client.watch(
                collection, namespace, fieldSelector=fields, resourceVersion=version
            ):
                metadata, gone = event["object"]["metadata"], event["type"] == "DELETED"
                version = metadata["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    (known.discard if gone else known.add)(metadata["uid"])
                    yield [(metadata["uid"], None if gone else event["object"])]
        except EXPECTED_ERRORS as error:
            code = error.code if isinstance(error, ApiError) else None
            # An API server that has just started may not know its roles or its custom kinds yet.
            starting = trouble and code in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND)
            if code == HTTPStatus.GONE:
                version = ""
            elif not (is_transient(error) or starting):
                raise
            elif not trouble:
                tell(trouble := describe_error(error))
        await asyncio.sleep(RETRY_SECONDS)


async def _watch_run(session: Session, run: Run) -> AsyncGenerator[Manifest, None]:
    """Yield the run's manifest now and after each change. Raises NotFoundError once the run is deleted."""
    seen = False
    async with aclosing(
        watch_kind(session, run.kind.name, run.namespace, f"metadata.name={run.name}")
    ) as stream:
        async for batch in stream:
            manifest = dict(batch).get(run.uid)
            if manifest is None and (not seen or run.uid in dict(batch)):
                raise NotFoundError(f"{reference_to(run)} has been deleted.")
            if manifest:
                seen = True
                yield manifest


async def wait_until(session: Session, run: Run, condition: Callable[[Run], object]) -> Manifest:
    """Wait until the run meets the condition, and return its manifest. Raises NotFoundError."""
    async with aclosing(_watch_run(session, run)) as stream:
        while not condition(run_of(manifest := await anext(stream))):
            pass
    return manifest
