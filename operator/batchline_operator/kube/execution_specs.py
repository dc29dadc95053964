"""Reads the spec that an execution began with, for the operator and for commands."""

from __future__ import annotations

from typing import TypeVar

from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.control import names, owned_objects
from batchline_operator.control.resource import Resource, Spec
from batchline_operator.kube.client import CONFIG_MAPS, Client

F = TypeVar("F", bound=FlowSpec)


async def spec_of_execution(client: Client, run: Resource[F, RunStatus]) -> Spec[F]:
    """The spec that the run's current execution began with, which a later edit does not change."""
    began_with = run.status.spec_hash
    if began_with and began_with != run.spec.hash and not run.status.result and not _is_queued(run.status):
        if run.status.spec:
            return Spec(run.kind.spec, run.status.spec)
        snapshot = await client.get(CONFIG_MAPS, run.namespace, names.snapshot(run, began_with))
        if snapshot and (spec := owned_objects.spec_in(snapshot, run.kind.spec)).hash == began_with:
            return spec
    return run.spec  # An execution without a snapshot has yet to start anything, so it can take the edit.


def _is_queued(status: RunStatus) -> bool:
    return isinstance(status, JobStatus) and status.is_queued_to_begin
