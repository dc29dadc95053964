"""Finds the objects that names on the command line refer to."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from typing import cast

from batchline.flow.checks import suggestion
from batchline_operator.api.base import DNS_NAME
from batchline_operator.api.kinds import CHAIN, JOB, KINDS, NAME_LENGTH, POOL, RUN_KINDS
from batchline_operator.control import names
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.resource import SCHEDULE_LABEL, SUBMITTED_LABEL, AnyResource, Job, Run
from batchline_operator.kube.client import ApiError
from batchline_operator.kube.execution_specs import spec_of_execution
from batchline_operator.remote.session import Session, UserError, collection_of, resource_of

SPELLINGS = {
    spelling: kind.name
    for kind in KINDS.values()
    for word in (kind.name.lower(), kind.plural)
    for spelling in (word, word.removeprefix("batch"), kind.short_name)
}


class NotFoundError(UserError):
    """The object does not exist, or has been deleted."""


def kind_named(word: str) -> str:
    """The kind that a word such as `job`, `batchjobs` or a short name stands for."""
    if kind := SPELLINGS.get(word.lower().partition(".")[0]):
        return kind
    raise UserError(f"Batchline has no kind {word}{suggestion(word, SPELLINGS)}")


def parse_reference(reference: str) -> tuple[list[str], str]:
    """Split NAME or KIND/NAME into the kinds that it may refer to, and the name."""
    word, slash, name = reference.rpartition("/")
    if not re.fullmatch(DNS_NAME, name):
        raise UserError(f"{name!r} cannot be a name: those have lower-case letters, digits, - and .")
    return [kind_named(word)] if slash else list(RUN_KINDS), name


def reference_to(run: AnyResource) -> str:
    """The object's KIND/NAME as the command line takes it, such as `job/payroll`."""
    return f"{run.kind.name.lower().removeprefix('batch')}/{run.name}"


def run_of(manifest: Manifest) -> Run:
    """Parse a job's or chain's manifest. Raises UserError if its status cannot be read."""
    run = cast(Run, resource_of(manifest))
    if run.unreadable:
        raise UserError(
            f"The status of {run.name} cannot be read: {run.unreadable}. Is this command too old?"
        )
    return run


async def list_manifests(
    session: Session, kinds: Iterable[str], namespace: str | None, labels: str = ""
) -> list[Manifest]:
    return [
        manifest
        for kind in kinds
        async for page in session.client.pages(collection_of(kind), namespace, labelSelector=labels)
        for manifest in page["items"]
    ]


async def kinds_to_show(session: Session, namespace: str | None) -> list[str]:
    """The kinds for an overview: all, but no pools if the user may not list them or the cluster has none.

    A role that was written by hand, or an operator that is older than this command, may not know pools.
    """
    try:
        await session.client.request("GET", collection_of(POOL.name).path(namespace), query={"limit": "1"})
    except ApiError as error:
        if error.code not in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND):
            raise
        return [kind for kind in KINDS if kind != POOL.name]
    return list(KINDS)


async def find_manifest(session: Session, reference: str, *, or_latest: bool = False) -> Manifest:
    """The manifest that NAME or KIND/NAME refers to. Raises NotFoundError.

    With `or_latest`, a schedule's name, or the name in a submitted file, stands for its latest run.
    """
    (kinds, name), namespace = parse_reference(reference), session.namespace
    answers = await asyncio.gather(
        *(session.client.get(collection_of(kind), namespace, name) for kind in kinds)
    )
    found = list(filter(None, answers))
    if len(found) > 1:
        raise UserError(f"Both a job and a chain are named {name}. Say job/{name} or chain/{name}.")
    if found:
        return found[0]
    latest = next(reversed(await runs_from(session, name, RUN_KINDS.keys() & kinds)), None)
    if latest and or_latest:
        session.notify(f"The latest run of {name} is {latest['metadata']['name']}.")
        return latest
    others = [latest] if latest else await list_manifests(session, kinds, namespace)
    hint = suggestion(name, [each["metadata"]["name"] for each in others])
    hint = f"; name one of its runs, such as {latest['metadata']['name']}." if latest else hint or "."
    what = kinds[0] if len(kinds) == 1 else "job or chain"
    raise NotFoundError(f"There is no {what} {name} {session.place}{hint}")


async def runs_from(session: Session, name: str, kinds: Iterable[str] = RUN_KINDS) -> list[Manifest]:
    """The runs of the schedule, or of the submitted file, that has this name. Oldest first."""
    found = {
        manifest["metadata"]["uid"]: manifest
        for label in ((SCHEDULE_LABEL, SUBMITTED_LABEL) if len(name) <= NAME_LENGTH else ())
        for manifest in await list_manifests(session, kinds, session.namespace, f"{label}={name}")
    }
    return sorted(found.values(), key=lambda m: (m["metadata"]["creationTimestamp"], m["metadata"]["name"]))


async def find_run(session: Session, reference: str, *, or_latest: bool = False) -> Run:
    if not RUN_KINDS.keys() & parse_reference(reference)[0]:
        raise UserError(f"This takes a job or a chain, which {reference} is not.")
    return run_of(await find_manifest(session, reference, or_latest=or_latest))


async def refetch_manifest(session: Session, run: Run) -> Manifest:
    """The run's current manifest. Raises NotFoundError if the run was deleted, even if its name is reused."""
    manifest = await session.client.get(collection_of(run.kind.name), run.namespace, run.name)
    if manifest is None or manifest["metadata"]["uid"] != run.uid:
        raise NotFoundError(f"{reference_to(run)} has been deleted.")
    return manifest


async def with_executions_spec(session: Session, run: Run) -> Run:
    """The run with the spec that its active execution runs, which has its stored jobs and no later edit.

    A user who may not read that spec's ConfigMap gets the run as it is.
    """
    with suppress(ApiError):
        return replace(run, spec=await spec_of_execution(session.client, run))
    return run


async def jobs_of(session: Session, run: Run | None) -> dict[str, Job]:
    """A chain's jobs, by entry name."""
    if run is None or run.kind is not CHAIN:
        return {}
    found = map(
        resource_of,
        await list_manifests(session, [JOB.name], run.namespace, f"{names.CHAIN_LABEL}={run.name}"),
    )
    return {job.owner.entry: cast(Job, job) for job in found if job.owner and job.owner.uid == run.uid}
