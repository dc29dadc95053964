"""`jobFrom`: puts the jobs that BatchSchedules store into a chain's spec, as an execution begins.

The execution keeps that spec, so a later edit to a schedule does not reach it. While a stored job is missing,
the chain begins nothing and says so. It fails after startTimeoutSeconds, as a job does without its Secret.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from batchline.flow.checks import suggestion
from batchline.flow.engine import RunResult
from batchline.flow.results import Phase, Reason, failed, stopped
from batchline.protocol.report import shorten
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSettings
from batchline_operator.api.run_status import ChainStatus
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import flow_status
from batchline_operator.control.resource import Chain, Spec, canonical

ScheduleLookup = Callable[[str], Spec[ScheduleSpec] | None]
"""Gives the spec of the namespace's BatchSchedule with this name, or None if there is none."""


@dataclass(frozen=True)
class _UnusableSpec(Spec[ChainSpec]):
    """A spec that is valid as it is written, but cannot be run with the jobs that it names."""

    problem: str

    @property
    def parsed(self) -> InvalidError:
        return InvalidError([self.problem])


def with_stored_jobs(spec: Spec[ChainSpec], look_up: ScheduleLookup) -> tuple[Spec[ChainSpec], str | None]:
    """The spec with a `job` in place of each `jobFrom`. If one is missing: the spec as it was, and why."""
    parsed = spec.parsed
    if not (isinstance(parsed, ChainSpec) and parsed.stored_jobs):
        return spec, None
    data = spec.data
    lists = [data["jobs"], *(flow["jobs"] for flow in data.get("flows", [])), data.get("finally", [])]
    for entry in (entry for entries in lists for entry in entries if entry.get("jobFrom")):
        name = entry.pop("jobFrom")
        job = _stored_job(look_up(name), entry.pop("parameters", {}))
        if isinstance(job, str):
            return spec, f"Job {entry['name']}: `jobFrom` names the BatchSchedule {name}, {job}"
        entry["job"] = job
    whole = Spec(ChainSpec, canonical(data))
    if isinstance(whole.parsed, InvalidError):
        return _UnusableSpec(ChainSpec, whole.text, f"with a `job` for each `jobFrom`, {whole.parsed}"), None
    return whole, None


def spec_for_restart(spec: Spec[ChainSpec], look_up: ScheduleLookup) -> Spec[ChainSpec]:
    """The spec that a restart would run. It is invalid if a stored job is missing, which refuses that."""
    whole, missing = with_stored_jobs(spec, look_up)
    return _UnusableSpec(ChainSpec, spec.text, missing.removesuffix(".")) if missing else whole


def _stored_job(schedule: Spec[ScheduleSpec] | None, overrides: Mapping[str, str]) -> dict[str, Any] | str:
    """The job that a schedule stores, with these parameters, or else what is wrong with the schedule."""
    if schedule is None:
        return "which does not exist."
    parsed, data = schedule.parsed, schedule.data
    if not isinstance(parsed, ScheduleSpec):
        return "which is invalid."
    if parsed.job is None:
        return "which stores a chain and not a job."
    # With a misspelt name, the job would run on its stored value and look well.
    for name in sorted(overrides.keys() - parsed.job.parameters.keys()):
        return f"whose job has no parameter {name}{suggestion(name, parsed.job.parameters) or '.'}"
    zone = {"timeZone": data["timeZone"]} if "timeZone" in data else {}
    return {**zone, **data["job"], "parameters": {**data["job"].get("parameters", {}), **overrides}}


def status_while_missing(
    chain: Chain, status: ChainStatus, cause: str, now: datetime
) -> tuple[ChainStatus, datetime | None]:
    """The status of an execution that cannot begin for lack of a stored job, and when it gives up."""
    spec, start = chain.spec.parsed, status.start_time or now
    assert isinstance(spec, ChainSpec)
    seconds = (spec.defaults or JobSettings()).start_timeout_seconds
    limit = start + timedelta(seconds=min(seconds, spec.deadline_seconds or seconds))
    status = status.with_changes(instance=chain.instance, execution=status.execution or 1, start_time=start)
    if not status.stop and now < limit:
        return status.with_changes(phase=Phase.PENDING, reason=Reason.WAITING, message=shorten(cause)), limit
    result = (
        stopped(Reason.REQUESTED, f"A stop was requested before it began. {cause}")
        if status.stop
        else failed(
            Reason.START_FAILED, f"Not started within {(limit - start).total_seconds():.0f} s. {cause}"
        )
    )
    status = flow_status.with_spec(chain, status, chain.spec)
    return flow_status.with_run_result(status, RunResult(result), now, spec.plan), None
