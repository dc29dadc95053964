"""Finds a run's joblogs on the volume, whether or not the run still exists."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.control.resource import Run
from batchline_operator.kube.store_server.client import ServerError
from batchline_operator.remote import lookup
from batchline_operator.remote.session import Session, UserError

# A namespace's first job can end before its server has started, for which the operator may need two tries.
SERVER_WAIT_SECONDS = 45


@dataclass(frozen=True)
class Joblog:
    """One joblog folder on the volume."""

    path: str
    entry: str | None
    """The job's entry name when its chain's joblogs were asked for, and otherwise None."""


@dataclass
class ExecutionLogs:
    """The joblogs of one execution of a job or chain."""

    kind: str
    name: str
    instance: str
    number: int
    time: str
    joblogs: list[Joblog] = field(default_factory=list)
    """One joblog for a job. For a chain, one for each job that this execution started."""

    @property
    def start_time(self) -> datetime | None:
        with suppress(ValueError):
            return datetime.fromisoformat(self.time)
        return None


async def executions_of(
    session: Session, name: str, run: Run | None, seconds: float | None = SERVER_WAIT_SECONDS
) -> list[ExecutionLogs]:
    """The run's executions that have joblogs on the volume, oldest first.

    With no run, the executions of every job, chain or application that has had the name. `seconds` is how
    long to retry while the store server is unreachable.
    """
    joblogs = session.servers[run.namespace if run else session.namespace]
    found = await session.with_retries(lambda: joblogs.get("executions", name=name), seconds)
    return _group_by_execution(found, name, run)


def has_begun_a_step(run: Run) -> bool:
    """Whether the run may have a joblog. One that has only waited has none, and perhaps no store server."""
    spec = run.spec.parsed
    nodes = spec.plan.nodes.values() if isinstance(spec, FlowSpec) else ()
    waits = {node.name for node in nodes if node.only_waits}
    return any(node.start_time and name not in waits for name, node in run.status.reached.items())


async def resolve_name(session: Session, reference: str, *, or_latest: bool = True) -> tuple[str, Run | None]:
    """The name to look for on the volume, and its run, which is None if only joblogs are left."""
    try:
        run = await lookup.find_run(session, reference, or_latest=or_latest)
    except lookup.NotFoundError as error:
        name = lookup.parse_reference(reference)[1]
        try:
            left = await executions_of(session, name, None, 0)
        except ServerError as trouble:
            raise UserError(
                f"{error} If it has been deleted, its joblogs cannot be read now: {trouble}"
            ) from None
        if not any(each.kind in lookup.parse_reference(reference)[0] for each in left):
            raise
        return name, None
    return run.name, run


def _group_by_execution(
    found: Sequence[Mapping[str, Any]], name: str, run: Run | None
) -> list[ExecutionLogs]:
    """Group the joblogs that the store server listed by execution of the job or chain, oldest first."""
    entries = {e.job: e.name for e in run.status.jobs} if run and isinstance(run.status, ChainStatus) else {}
    executions: dict[tuple[str, int], ExecutionLogs] = {}
    for each in sorted(found, key=lambda each: str(each.get("time"))):
        job, chain = each.get("job", ""), each.get("chain")
        as_chain = run.kind is CHAIN if run else name not in (job, each["instance"])
        if chain and as_chain and each.get("chainExecution", "").isdecimal():
            owner, instance, number = chain, each.get("work", ""), int(each["chainExecution"])
            entry = entries.get(job) or job.removeprefix(f"{chain}-")
        else:
            owner, instance, number, entry = job, each["instance"], each["execution"], None
        if run is None or instance == run.instance:
            execution = executions.setdefault(
                (instance, number),
                ExecutionLogs((CHAIN if entry else JOB).name, owner, instance, number, each.get("time", "")),
            )
            execution.joblogs.append(Joblog(each["joblog"], entry))
    return list(executions.values())


def select_execution(
    executions: Sequence[ExecutionLogs], name: str, run: Run | None, number: int | None
) -> ExecutionLogs:
    """The execution `number` of the latest instance: by default the run's current one, or else the latest.

    Raises UserError if that execution has no joblog.
    """
    number = number or (run.status.execution if run else None)
    latest = [each for each in executions if each.instance == executions[-1].instance]
    if found := [each for each in latest if number in (None, each.number)]:
        return found[-1]
    kept = (
        f" The volume has those of execution {', '.join(str(each.number) for each in latest)}."
        if latest
        else ""
    )
    if run and number == run.status.execution:
        cause = run.status.message or "No step has started, or it has been purged."
        raise UserError(f"Execution {number or 1} of {name} has no joblog. {cause}{kept}")
    raise UserError(f"{name} has no joblog{f' for execution {number}' if number else ''}.{kept}")
