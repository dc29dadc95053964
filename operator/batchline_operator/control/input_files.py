"""Holds back a run until its `inputFiles` are in its work_dir. For jobs and chains.

Nothing runs without them, not even `finally`. They are put there once, so a restart finds them as the steps
left them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from batchline.flow.engine import RunResult
from batchline.flow.results import Phase, Reason, Result, failed, stopped
from batchline.protocol.report import shorten
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.input_files import InputFile, fingerprint
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.control import flow_status
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.flow_status import F, S
from batchline_operator.control.resource import Resource, Run, Spec
from batchline_operator.control.restart.repeated_work import listed

LOOK_AGAIN = timedelta(seconds=1)
QUIET_MINUTES = 10
"""How long a run waits while its server is ready for the files, and nothing comes."""


@dataclass(frozen=True)
class Arrival:
    """What the store server says of a run's files. The default stands for a server that was not asked."""

    received: str | None = None
    """The files' fingerprint, once all are in work_dir."""
    quiet_seconds: float = 0
    """For how long the server has been ready for them, and has got nothing."""
    trouble: str = ""
    """Why the server cannot take them now."""


def work_instance(run: Run) -> str:
    """The instance whose work folder a run uses: its own, or its chain's."""
    return (isinstance(run.status, JobStatus) and run.status.work_dir) or run.instance


def files_of(spec: Spec[F]) -> Sequence[InputFile]:
    """The spec's input files. An invalid spec has none, since it runs nothing."""
    parsed = spec.parsed
    return parsed.input_files if isinstance(parsed, JobSpec | ChainSpec) else ()


def awaited(status: RunStatus, spec: Spec[F]) -> Sequence[InputFile]:
    """The files that an execution of this spec still waits for."""
    files = () if status.result else files_of(spec)
    return () if fingerprint(files) == status.received_files else files


def needs_server(run: Resource[F, S]) -> bool:
    return not (run.unreadable or run.deleting) and bool(awaited(run.status, run.spec))


def with_arrival(run: Resource[F, S], status: S, spec: Spec[F], arrival: Arrival, now: datetime) -> S:
    """The status with the files' arrival recorded, or with a result if they will not come."""
    files = awaited(status, spec)
    if not files:
        return status
    if arrival.received == fingerprint(files):
        return status.with_changes(received_files=arrival.received, reason=None, message="")
    if result := _result_without(files, status, arrival):
        parsed, now = spec.parsed, now.replace(microsecond=0)
        assert isinstance(parsed, JobSpec | ChainSpec)
        status = flow_status.with_spec(run, status, spec)
        return flow_status.with_run_result(status, RunResult(result), now, parsed.plan)
    return status


def waiting_status(
    run: Resource[F, S], status: S, spec: Spec[F], arrival: Arrival, now: datetime
) -> S | None:
    """The status of a run that must not begin yet, or None."""
    if not (files := awaited(status, spec)):
        return None
    message = f"It waits for `batchline submit` to send {_names(files)}. {arrival.trouble}".strip()
    # A job that took an edit in its queue has begun nothing, and starts again when the files have come.
    status = status.with_changes(
        phase=Phase.PENDING, reason=Reason.WAITING, message=shorten(message), start_time=None, spec_hash=None
    )
    if isinstance(status, JobStatus):
        status = status.with_changes(queue=None)
    return with_conditions(run, status, now.replace(microsecond=0))


def _result_without(files: Sequence[InputFile], status: RunStatus, arrival: Arrival) -> Result | None:
    if status.stop:
        return stopped(Reason.REQUESTED, f"A stop was requested while it waited for {_names(files)}.")
    if arrival.quiet_seconds < QUIET_MINUTES * 60:
        return None
    return failed(
        Reason.START_FAILED,
        f"It waited for {_names(files)}, but nothing came for {QUIET_MINUTES} minutes, as when "
        "`batchline submit` is killed. No step has run. Delete this run, and submit it again.",
    )


def _names(files: Sequence[InputFile]) -> str:
    return listed([each.name for each in files])
