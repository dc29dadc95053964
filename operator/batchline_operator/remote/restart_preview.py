"""The text that says, before a restart, which results it clears and which it leaves stale."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from http import HTTPStatus

from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.kinds import SCHEDULE
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.control.chain.stored_jobs import spec_for_restart
from batchline_operator.control.rerun_on_change import is_outdated
from batchline_operator.control.resource import AnyResource, Job, Run, Spec
from batchline_operator.control.restart.effects import effects_of
from batchline_operator.control.restart.options import next_overrides
from batchline_operator.kube.client import ApiError
from batchline_operator.remote import lookup
from batchline_operator.remote.session import Session, describe_error, resource_of


async def preview(session: Session, run: Run, options: RestartWith) -> list[str]:
    """What a restart of a run that no chain owns would do. Raises RefusedError."""
    if not run.status.result:
        return ["It is Stopping, so its results are not known yet."]
    try:
        jobs = await lookup.jobs_of(session, run)
        return preview_lines(await with_latest_stored_jobs(session, run), options, jobs.values())
    except ApiError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
        return [f"What runs again cannot be shown. {describe_error(error)}"]


async def with_latest_stored_jobs(session: Session, run: Run) -> Run:
    """Like `with_stored_jobs`, with the schedules that the cluster has now."""
    spec = run.spec.parsed
    kinds = [SCHEDULE.name] if isinstance(spec, ChainSpec) and spec.stored_jobs else []
    return with_stored_jobs(run, map(resource_of, await lookup.list_manifests(session, kinds, run.namespace)))


def with_stored_jobs(run: Run, resources: Iterable[AnyResource]) -> Run:
    """The run with the spec that a restart would give it: each `jobFrom` filled in from these schedules."""
    spec = run.spec.parsed
    if not (isinstance(spec, ChainSpec) and spec.stored_jobs):
        return run
    specs = {
        each.name: Spec(ScheduleSpec, each.spec.text)
        for each in resources
        if each.kind is SCHEDULE and each.namespace == run.namespace
    }
    return replace(run, spec=spec_for_restart(Spec(ChainSpec, run.spec.text), specs.get))


def preview_lines(run: Run, options: RestartWith, jobs: Iterable[Job] = ()) -> list[str]:
    """A line for each effect that a restart of the run would have. Raises RefusedError.

    `run` has the spec that the restart would run, with any stored jobs in it. `jobs` are a chain's.
    """
    effects = effects_of(run, options, list(jobs), datetime.now(UTC))
    names = {
        "Cleared, to run again from the start": effects.cleared,
        "Run again, as at every restart": effects.routine,
        "Resumed": effects.resumed,
        "To be approved again": effects.asked_again,
        "Left stale, with the old result": effects.stale,
        "Left unfinished, with any old checkpoint": effects.unfinished,
    }
    return [f"{label}: {', '.join(each)}" for label, each in names.items() if each]


def next_parameters(run: Run) -> dict[str, str]:
    """The parameters that a restart gives the run unless it is told otherwise."""
    spec = run.spec.parsed
    if not isinstance(spec, FlowSpec):
        return {}
    kept = next_overrides(run.status, spec, RestartWith())
    return spec.declared_parameters() | {each.name: each.value for each in kept}


def describe_changes(run: Run, options: RestartWith) -> Iterator[str]:
    """A line for each way in which a restart with these options differs from the run's last execution."""
    values = next_parameters(run)
    for name, value in options.parameters.items():
        old = repr(values[name]) if name in values else "not declared"
        yield f"Parameter {name}: {old} -> {value!r}"
    if options.skip:
        yield f"Skipped: {', '.join(options.skip)}"
    if is_outdated(run, run.status):
        yield "The spec has been edited since it ran."
