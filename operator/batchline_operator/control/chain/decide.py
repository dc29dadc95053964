"""The decision about a BatchChain, for cluster and local runs alike.

A pass observes, takes requests, records its jobs' results, routes, plans actions, and writes the status.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from batchline.flow.checks import suggestion
from batchline.flow.engine import FlowPosition
from batchline.flow.results import Phase, Reason, Result, failed, stopped
from batchline.protocol.report import shorten
from batchline.protocol.stop import Stop
from batchline_operator.api.annotation_keys import STOP
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import ChainStatus, EntryStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import flow_status, names, recreated_runs, waits
from batchline_operator.control.chain import entries, stored_jobs
from batchline_operator.control.chain.restart_dry_run import check_restart
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.job.attempt_states import Waiting
from batchline_operator.control.notices.of_runs import with_notices
from batchline_operator.control.pods.pending import Refusal, state_after_refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.requests import apply_requests, has_pending_restart, with_stop
from batchline_operator.control.resource import Chain, Job, Schedule, Spec, canonical, digest
from batchline_operator.control.restart.options import override_values
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule, unrecorded_run_status
from batchline_operator.control.ttl import expiry_time

LOOK_AGAIN = timedelta(seconds=3)
CONFLICT = 409
PAST_DEADLINE = failed(Reason.TIMEOUT, "The chain ran for longer than deadlineSeconds.")


@dataclass(frozen=True)
class Observation:
    """What a pass knows of a chain."""

    chain: Chain
    spec: Spec[ChainSpec]
    """The spec that the execution runs."""
    jobs: Sequence[Job] = ()
    """The chain's jobs. A job that the status names and that is missing here must be known to be gone."""
    winding_down: Collection[str] = ()
    """The UIDs of deleted jobs whose pods still run."""
    refusals: Mapping[str, Refusal] = field(default_factory=dict)
    """The API server's refusals to create or update a job, by job name."""
    schedule: Schedule | None = None
    pods: Sequence[Pod] = ()
    """Before the chain's first execution: the pods labelled with its name, which are an earlier chain's."""
    look_up_date: waits.DateLookup = waits.no_schedules
    look_up_schedule: stored_jobs.ScheduleLookup = lambda name: None


@dataclass(frozen=True)
class Launch:
    """A BatchJob to create, or to restart by giving it a new spec."""

    entry: str
    name: str
    spec: Mapping[str, Any]
    job: Job | None
    """The job to restart, or None to create one."""


@dataclass
class Decision:
    """The result of a pass, to be carried out in the order of its fields."""

    status: ChainStatus
    spec: Spec[ChainSpec] | None = None
    """The spec that the execution runs, with its stored jobs. None unless it has anything under way."""
    unannotate: Sequence[str] = ()
    stops: list[tuple[Job, Stop]] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    wake_at: datetime | None = None
    expired: bool = False


def decide(seen: Observation, now: datetime) -> Decision:
    return with_notices(_decide_work(seen, now), seen.chain, now, seen.schedule)


def _decide_work(seen: Observation, now: datetime) -> Decision:
    chain, now = seen.chain, now.replace(microsecond=0)

    # Observe whether the chain may act at all.
    if chain.deleting:
        return Decision(chain.status)
    if awaits_its_schedule(chain, seen.schedule):
        return Decision(unrecorded_run_status(chain, seen.schedule, now))

    # Take requests. An execution that begins gets the stored jobs as they are now.
    missing = None
    if not chain.status.spec_hash or has_pending_restart(chain, chain.status):
        spec, missing = stored_jobs.with_stored_jobs(chain.spec, seen.look_up_schedule)
        chain = replace(chain, spec=spec)
    applied = apply_requests(chain, seen.spec, now, partial(check_restart, chain, seen.jobs, now))
    if applied.remove:
        return Decision(chain.status, unannotate=applied.remove)
    status = applied.status
    if waiting := recreated_runs.waiting_status(chain, status, seen.pods, now):
        return Decision(waiting, wake_at=now + recreated_runs.LOOK_AGAIN)

    # Record results, route, and plan actions.
    if status.result:
        decision = Decision(status)
    else:
        decision = _advance(replace(seen, chain=chain), status, missing, now)

    # Write the status.
    decision.status = with_conditions(chain, decision.status, now)
    if end := expiry_time(chain, decision.status):
        decision.expired, decision.wake_at = now >= end, end if now < end else None
    return decision


def _advance(seen: Observation, status: ChainStatus, missing: str | None, now: datetime) -> Decision:
    """Move an execution that has no result yet as far as its jobs' results allow.

    `missing` says which stored job a new execution lacks, if any.
    """
    spec, is_new = (
        seen.spec if status.spec_hash else seen.chain.spec,
        not (status.spec_hash and status.start_time),
    )
    if status.spec_hash:  # An execution whose spec was never kept takes the chain's.
        spec, missing = stored_jobs.with_stored_jobs(spec, seen.look_up_schedule)
    if missing:
        status, wake_at = stored_jobs.status_while_missing(seen.chain, status, missing, now)
        return Decision(status, wake_at=wake_at)
    status = flow_status.with_spec(seen.chain, status, spec)
    if isinstance(spec.parsed, InvalidError):
        return Decision(flow_status.failed_for_invalid_spec(status, spec.parsed, now))
    execution = _ChainExecution(
        replace(seen, chain=replace(seen.chain, status=status), spec=spec), spec.parsed, now
    )
    if is_new:
        execution.begin()
    execution.take_stops_from_jobs()
    execution.record_results()
    position = execution.route()
    return execution.plan_actions(position)


class _ChainExecution:
    """One pass over a chain's execution. The public methods are its stages, in order."""

    def __init__(self, seen: Observation, spec: ChainSpec, now: datetime) -> None:
        self._seen, self._spec, self._now, self._status = seen, spec, now, seen.chain.status
        self._jobs = [
            job for job in seen.jobs if job.owner and job.owner.uid == seen.chain.uid and not job.deleting
        ]

    def begin(self) -> None:
        """On an execution's first pass, record its start and refresh the entries that a restart kept."""
        parameters = digest(canonical(self._spec.declared_parameters() | override_values(self._status)))
        start = self._status.start_time or self._now
        self._status = self._status.with_changes(start_time=start, parameters_hash=parameters)
        self._status = self._status.with_reached(map(self._refreshed, self._status.jobs))

    def _refreshed(self, entry: EntryStatus) -> EntryStatus:
        """A kept entry at a restart: forget a deleted job, and fetch outputs that an edit now uses."""
        job = self._job_of(entry)
        if job is None or entry.name in self._spec.waits:
            return entry.with_changes(job=None, uid=None) if entry.again or not entry.result else entry
        if entry.result and entry.reason is not Reason.SKIPPED:
            return entry.with_changes(outputs=entries.referenced_outputs(entry.name, job.status, self._spec))
        return entry

    def take_stops_from_jobs(self) -> None:
        """Stop the chain if one of its active jobs, outside `finally`, has been asked to stop."""
        for entry in filter(self._is_active, self._status.jobs):
            job = self._job_of(entry)
            if job is None or self._status.stop or entry.name in self._spec.plan.finally_names:
                continue
            is_current = job.status.chain_execution == entry.execution and not job.status.chain_refusal
            if is_current and job.status.stop:
                self._status = with_stop(self._status, self._seen.spec, self._now, force=False)

    def record_results(self) -> None:
        """Bring each active entry up to date with its job, or with what it waits for."""
        self._status = self._status.with_reached(map(self._updated, self._status.jobs))

    def _updated(self, entry: EntryStatus) -> EntryStatus:
        if self._is_waiting(entry):
            return waits.updated(entry, self._spec.waits[entry.name], self._wait_context())
        if not self._is_active(entry):
            return entry
        entry = self._updated_from_job(entry)
        if entry.reason is Reason.TIMEOUT and self._has_missed_deadline(entry):
            return entry.with_changes(message=shorten(f"{PAST_DEADLINE.message} {entry.message}"))
        return entry

    def _updated_from_job(self, entry: EntryStatus) -> EntryStatus:
        """An active entry, updated from its job, from the job's deletion or from a refusal to create it."""
        job, now = self._job_of(entry), self._now
        if job and (_is_launched(job, entry) or not self._stop_for(entry)):
            return entries.updated_from_job(
                entry.with_changes(job=job.name, uid=job.uid), job, self._spec, now
            )
        if entry.uid and not job:
            if entry.uid in self._seen.winding_down:
                return entry
            # The job may have committed work that the chain never heard of.
            lost = failed(Reason.LOST, f"Its BatchJob {entry.job} was deleted before it ended.")
            return flow_status.with_result(entry.with_changes(has_progress=True), lost, now)
        if self._stop_for(entry):
            return flow_status.with_result(
                entry, stopped(Reason.REQUESTED, "A stop was requested before the job began."), now
            )
        refusal = self._seen.refusals.get(entry.job or "")
        if refusal is None:
            return entry
        other_name = names.chain_job(self._seen.chain, entry.name, taken=True)
        if refusal.code == CONFLICT and entry.job != other_name:
            return entry.with_changes(job=other_name)
        outcome = state_after_refusal(refusal)
        if isinstance(outcome, Waiting):
            return entry.with_changes(reason=Reason.WAITING, message=shorten(outcome.cause))
        return flow_status.with_result(entry, outcome.result, now)

    def route(self) -> FlowPosition:
        """Add an entry for each job that is due, until none is. An entry that fails at once is routed too."""
        position = self._route_once()
        while position.due:
            self._add_due_entries(position)
            position = self._route_once()
        return position

    def _route_once(self) -> FlowPosition:
        unroutable = [e.name for e in self._status.jobs if self._is_unroutable(e)]
        self._status, position = flow_status.apply_routing(
            self._status, self._spec.plan, self._now, self._overdue(), unroutable, self._spec.parallelism
        )
        return position

    def _is_unroutable(self, entry: EntryStatus) -> bool:
        """Whether a failure ends its branch whatever `when: FAILED` says, as a step's would."""
        is_late = self._has_missed_deadline(entry) and entry.reason is Reason.TIMEOUT and not entry.handled
        return entry.phase is Phase.FAILED and (entry.unrecorded or is_late)

    def _has_missed_deadline(self, entry: EntryStatus) -> bool:
        limit, ended = entries.deadline(self._spec, self._status), entry.completion_time
        return bool(limit and ended and ended >= limit) and entry.name not in self._spec.plan.finally_names

    def _overdue(self) -> Result | None:
        limit = entries.deadline(self._spec, self._status)
        return PAST_DEADLINE if limit and self._now >= limit else None

    def _wait_context(self) -> waits.WaitContext:
        status = self._status
        parameters = self._spec.parameters | override_values(status)
        values = {f"jobs.{e.name}.{key}": value for e in status.jobs for key, value in e.outputs.items()}
        return waits.WaitContext(
            self._now,
            values | {f"params.{key}": value for key, value in parameters.items()},
            self._spec.time_zone,
            waits.time_origin(parameters, status.first_start_time or self._now),
            self._seen.look_up_date,
            status.stop is not None,
            self._overdue(),
        )

    def _add_due_entries(self, position: FlowPosition) -> None:
        reached = {entry.name: entry for entry in self._status.jobs}
        for name in position.due:
            entry = entries.new_entry(reached.pop(name, None), name, self._status.execution or 1)
            if name in self._spec.waits:
                reached[name] = self._updated(entry.with_changes(job=None, uid=None))
                continue
            if self._job_of(entry) is None:
                entry = entry.with_changes(job=names.chain_job(self._seen.chain, name, taken=False), uid=None)
            if failure := self._failure_before_start(entry, self._reference_values(name, position)):
                entry = flow_status.with_result(entry, failure, self._now)
            reached[name] = self._updated(entry)
        self._status = self._status.with_reached(reached.values())

    def _failure_before_start(self, entry: EntryStatus, values: Mapping[str, str]) -> Result | None:
        """Why a due entry fails without running: a deleted job, a missing output or an invalid spec."""
        if entry.has_progress and self._job_of(entry) is None:
            cure = f'To run all of it again, restart with {{"from": "{entry.name}"}}.'
            return failed(
                Reason.LOST, f"Its BatchJob was deleted, with the record of what it had done. {cure}"
            )
        for missing in sorted(
            self._spec.required_outputs(entry.name, override_values(self._status)) - values.keys()
        ):
            return failed(
                Reason.INVALID_SPEC, f"$({missing}) has no value: nothing set it{suggestion(missing, values)}"
            )
        parsed = Spec(
            JobSpec, canonical(entries.job_spec(self._seen.chain, self._spec, entry, values))
        ).parsed
        return failed(Reason.INVALID_SPEC, str(parsed)) if isinstance(parsed, InvalidError) else None

    def plan_actions(self, position: FlowPosition) -> Decision:
        """End the execution if the flow has ended. Otherwise list the jobs to create, restart or stop."""
        plan = self._spec.plan
        if position.run_result:
            return Decision(flow_status.with_run_result(self._status, position.run_result, self._now, plan))
        decision = Decision(flow_status.with_active_phase(self._status, plan), self._seen.spec)
        for entry in filter(self._is_active, self._status.jobs):
            self._plan_for_entry(entry, position, decision)
        wakes = [decision.wake_at, None if self._overdue() else entries.deadline(self._spec, self._status)]
        for entry in filter(self._is_waiting, self._status.jobs):
            wakes.append(waits.wake_time(entry, self._spec.waits[entry.name], self._wait_context()))
        decision.wake_at = min(filter(None, wakes), default=None)
        return decision

    def _plan_for_entry(self, entry: EntryStatus, position: FlowPosition, decision: Decision) -> None:
        job, stop = self._job_of(entry), self._stop_for(entry)
        if job and not stop and (limit := self._start_deadline(entry, job)):
            stop = Stop.FORCE if self._now >= limit else None
            decision.wake_at = decision.wake_at or (None if stop else limit)
        if job and _is_launched(job, entry):
            has_ended = job.status.result and job.status.chain_execution == entry.execution
            if stop and not has_ended and job.annotations.get(STOP) not in (stop, Stop.FORCE):
                decision.stops.append((job, stop))
        elif (entry.uid and not job) or entry.job in self._seen.refusals:
            decision.wake_at = self._now + LOOK_AGAIN
        else:
            spec = entries.job_spec(
                self._seen.chain, self._spec, entry, self._reference_values(entry.name, position)
            )
            decision.launches.append(Launch(entry.name, entry.job or "", spec, job))

    def _start_deadline(self, entry: EntryStatus, job: Job) -> datetime | None:
        """Until when a chain that is stopping lets a `finally` job wait to start."""
        if not (self._status.stop and entry.reason in flow_status.WAIT_REASONS and job.status.start_time):
            return None
        seconds = self._spec.templates[entry.name].wind_down_seconds
        return max(self._status.stop.time, job.status.start_time) + timedelta(seconds=seconds)

    def _reference_values(self, name: str, position: FlowPosition) -> dict[str, str]:
        """The values of a job's references to other jobs' outputs and, in `finally`, to the result."""
        passed = [entry for entry in self._status.jobs if entry.name in position.judged]
        every = {
            f"jobs.{entry.name}.{key}": value for entry in passed for key, value in entry.outputs.items()
        }
        values = {key: value for key, value in every.items() if key in self._spec.output_references[name]}
        if name in self._spec.plan.finally_names and position.result_before_finally:
            return flow_status.values_for_finally(
                position.result_before_finally, values, self._spec.output_references[name]
            )
        return values

    def _is_active(self, entry: EntryStatus) -> bool:
        return entry.name in self._spec.templates and flow_status.is_underway(entry)

    def _is_waiting(self, entry: EntryStatus) -> bool:
        return entry.name in self._spec.waits and flow_status.is_underway(entry)

    def _job_of(self, entry: EntryStatus) -> Job | None:
        if entry.uid:
            return next((job for job in self._jobs if job.uid == entry.uid), None)
        return next((job for job in self._jobs if job.owner and job.owner.entry == entry.name), None)

    def _stop_for(self, entry: EntryStatus) -> Stop | None:
        return flow_status.stop_for(self._status, self._spec.plan, entry.name)


def _is_launched(job: Job, entry: EntryStatus) -> bool:
    """Whether the job has the spec for this execution of the chain."""
    if job.status.chain_execution == entry.execution:
        return True
    spec = job.spec.parsed
    return isinstance(spec, JobSpec) and spec.chain is not None and spec.chain.execution == entry.execution
