"""Advances a job's execution: records results, routes, and lists the attempts to run.

Cluster and local runs share this.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from batchline.flow.attempts import Attempt
from batchline.flow.engine import FlowPosition
from batchline.flow.results import Phase, Reason
from batchline.protocol.stop import Stop
from batchline.protocol.task import Task, WorkDirMode
from batchline.volume import layout
from batchline_operator.api.item_lists import ItemList
from batchline_operator.api.job import JobSpec
from batchline_operator.api.notices import NOTICE_FIELDS
from batchline_operator.api.run_status import JobStatus
from batchline_operator.api.step_status import StepStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import approvals, flow_status, waits
from batchline_operator.control.job import deadlines, given_work, item_lists, queueing, steps, value_sources
from batchline_operator.control.job.attempt_lifecycle import needs_runner, wake_time
from batchline_operator.control.job.attempt_numbers import attempt_of
from batchline_operator.control.job.attempt_states import AttemptState
from batchline_operator.control.job.context_builder import ContextBuilder
from batchline_operator.control.job.step_context import StepContext
from batchline_operator.control.job.tasks import TaskBuilder
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.control.resource import Job, Spec, canonical, digest
from batchline_operator.control.restart.earlier_results import with_stale_named
from batchline_operator.control.restart.options import override_values
from batchline_operator.control.settings import OUTAGE_SECONDS, PART_BYTES


@dataclass
class Advance:
    """An execution's new status, and the attempts that it wants run."""

    status: JobStatus
    due: list[Task] = field(default_factory=list)
    """The tasks that should have a runner. Start those that have none only once the status is stored."""
    active: dict[Attempt, Stop | None] = field(default_factory=dict)
    """Every attempt whose result is still awaited, and the stop to pass on to it."""
    wake_at: datetime | None = None
    awaits_list: bool = False
    """Whether a step lacks the list that it fans out over, and so needs the store."""
    held: set[Attempt] = field(default_factory=set)
    """The attempts that would be due if their items were known. Their pods and offers must stay."""


@dataclass(frozen=True)
class ExecutionOptions:
    """The settings that an execution takes from where it runs: a cluster, or `batchline run`."""

    part_bytes: int = PART_BYTES
    outage_seconds: int = OUTAGE_SECONDS
    default_mode: WorkDirMode = "Shared"
    reusable: Collection[str] = ()
    """The steps whose pods may be given other attempts afterwards."""
    admission_state: Callable[[Job, str], AdmissionState] | None = None
    """Asks the named queue whether it admits the job. None where there are no queues."""
    look_up_date: waits.DateLookup = waits.no_schedules
    source_files: Mapping[str, str] = field(default_factory=dict)
    """The files of `sourceFrom` in base64, for the runners of pools, which cannot mount them."""
    look_up_list: item_lists.ListLookup = item_lists.no_store


def advance(
    job: Job,
    spec: Spec[JobSpec],
    attempt_states: Mapping[Attempt, AttemptState],
    now: datetime,
    options: ExecutionOptions,
) -> Advance:
    """Take an execution as far as its attempts' states allow. The caller sets the conditions.

    `spec` is the spec that the execution began with, which `job.spec` may no longer be.
    """
    now, status = now.replace(microsecond=0), job.status
    if status.result:
        return Advance(status)
    parsed, status = spec.parsed, flow_status.with_spec(job, status, spec)
    if isinstance(parsed, InvalidError):
        return Advance(flow_status.failed_for_invalid_spec(status, parsed, now))
    if edited := given_work.why_changed(spec):
        return Advance(flow_status.failed_for_invalid_spec(status, edited, now))
    status, cause = approvals.under_spec(status, spec)
    if cause:
        return Advance(flow_status.failed_for_invalid_spec(status, cause, now))
    execution = _JobExecution(job, parsed, spec, status, attempt_states, now, options)
    if queued := execution.wait_in_queue():
        return queued
    execution.record_results()
    position = execution.route()
    if position.run_result:
        ended = with_stale_named(position.run_result, execution.status, parsed, position.judged)
        return Advance(flow_status.with_run_result(execution.status, ended, now, parsed.plan))
    advanced = execution.queue_again() or execution.plan_attempts(position)
    if advanced.status.reason in (Reason.WAITING, Reason.AWAITING) and _edit_needs_restart(spec, job.spec):
        note = " The spec has been edited, which takes a stop and a restart to apply."
        advanced.status = advanced.status.with_changes(message=advanced.status.message + note)
    return advanced


def _edit_needs_restart(running: Spec[JobSpec], edited: Spec[JobSpec]) -> bool:
    """Whether the specs differ in more than the fields for notices, which apply at once."""
    if running.hash == edited.hash:
        return False
    old, new = running.data, edited.data
    return any(old.get(key) != new.get(key) for key in (old.keys() | new.keys()) - NOTICE_FIELDS)


class _JobExecution:
    """The stages of `advance`. Each updates `status`."""

    def __init__(
        self,
        job: Job,
        spec: JobSpec,
        stored_spec: Spec[JobSpec],
        status: JobStatus,
        attempt_states: Mapping[Attempt, AttemptState],
        now: datetime,
        options: ExecutionOptions,
    ) -> None:
        self._options = options
        self._job, self._spec, self._attempt_states, self._now = job, spec, attempt_states, now
        self._parameters = spec.parameters | override_values(status)
        has_begun = status.start_time and not status.is_queued_to_begin
        self.status = status if has_begun else self._with_start(status)
        self._past_deadline = deadlines.exceeded(status.message if status.reason is Reason.QUEUED else "")
        assert self.status.start_time
        self._deadline = deadlines.job_deadline(spec, self.status.start_time)
        self._queueing = queueing.Queueing(job, spec, now, options.admission_state, self._is_past_deadline())
        self._contexts = ContextBuilder(
            spec,
            stored_spec,
            self._parameters,
            now,
            self._deadline,
            options.reusable,
            options.look_up_date,
            options.look_up_list,
        )

    def wait_in_queue(self) -> Advance | None:
        """Have an execution that has begun nothing wait for its place. Returns None unless it has to."""
        if self._queueing.needs_no_place_to_begin(self.status):
            return None
        self.status, cause = self._queueing.ask(self.status)
        if cause is None:
            return None
        return Advance(queueing.queued_to_begin(self.status, cause), wake_at=self._deadline)

    def record_results(self) -> None:
        """Put the attempts' states in the active steps' statuses. Retries, resumes and polls begin here."""
        self.status = self.status.with_reached(
            self._updated(step) if self._is_active(step) else step for step in self.status.steps
        )

    def route(self) -> FlowPosition:
        """Walk the flow from the results so far, and start each step that is due."""
        position = self._walk()
        while position.due:  # A step can end as it starts, such as one with no partitions.
            self._start_due_steps(position)
            position = self._walk()
        return position

    def queue_again(self) -> Advance | None:
        """Give up the job's place if it only waits, or ask for one. Returns None unless it has to wait."""
        active = list(filter(self._is_active, self.status.steps))
        awaiting = [step for step in active if step.reason is Reason.AWAITING]
        if len(awaiting) == len(active):
            self.status = queueing.given_up(self.status)
            return None
        self.status, cause = self._queueing.ask(self.status)
        if cause is None:
            self.status = queueing.no_longer_queued(self.status, self._now)
            return None
        names = {step.name for step in active} - {step.name for step in awaiting}
        wakes = [self._deadline, *map(self._end_of_pause, awaiting)]
        status = queueing.queued_again(self.status, self._spec.plan, names, cause)
        return Advance(status, wake_at=min(filter(None, wakes), default=None))

    def plan_attempts(self, position: FlowPosition) -> Advance:
        """List the active attempts, and build a task for each that needs a runner."""
        advanced, wakes = Advance(flow_status.with_active_phase(self.status, self._spec.plan)), []
        options = self._options
        builder = TaskBuilder(
            self._job,
            self._spec,
            self.status,
            self._parameters,
            options.part_bytes,
            options.outage_seconds,
            options.default_mode,
            options.source_files,
        )
        for step in filter(self._is_active, self.status.steps):
            if step.reason is Reason.AWAITING:
                wakes.append(self._end_of_pause(step))
                continue
            context = self._context(step)
            values = self._contexts.reference_values(self.status, step.name, position)
            earlier = value_sources.for_task(self.status, self._spec.plan, step.name, position.judged)
            lacks_list = not isinstance(context.item_list, ItemList | None)
            if lacks_list:
                advanced.awaits_list = True
                wakes.append(self._now + item_lists.ASK_AGAIN)
            for work in steps.active_work(step):
                attempt = attempt_of(step.name, work)
                wakes.append(wake_time(work, self._attempt_states.get(attempt), context))
                if not work.retry_time:
                    advanced.active[attempt] = context.stop
                if needs_runner(work, context) and lacks_list:
                    advanced.held.add(attempt)
                elif needs_runner(work, context):
                    advanced.due.append(builder.task(step, work, context, values, earlier))
        advanced.wake_at = min(filter(None, wakes), default=None)
        return advanced

    def _updated(self, step: StepStatus, position: FlowPosition | None = None) -> StepStatus:
        context = self._context(step, position)
        if context.step.wait and context.node.only_waits:
            return waits.updated(step, context.step.wait, self._contexts.for_wait(self.status, context))
        values = self._contexts.reference_values(self.status, step.name, None) if context.step.wait else {}
        return steps.record_step(step, self._attempt_states, context, values)

    def _end_of_pause(self, step: StepStatus) -> datetime | None:
        """When a step that is Awaiting next needs a pass, by the clock."""
        context, time = self._context(step), step.retry_time
        if context.step.wait and context.node.only_waits:
            time = waits.wake_time(step, context.step.wait, self._contexts.for_wait(self.status, context))
        return min(filter(None, [time, context.deadline]), default=None)

    def _with_start(self, status: JobStatus) -> JobStatus:
        """The status with what is fixed at the start. Repeated while the job is queued, as it takes edits."""
        job, from_chain, start = self._job, self._spec.chain, status.start_time or self._now
        application, day = self._spec.application or job.name, start.date().isoformat()
        return status.with_changes(
            start_time=start,
            joblog=layout.joblog_name(application, day, job.instance, status.execution or 1),
            work_dir=status.work_dir or job.instance,
            parameters_hash=digest(canonical(self._parameters)),
            **(
                {"chain_execution": from_chain.execution, "chain_since": from_chain.since}
                if from_chain
                else {}
            ),
        )

    def _is_past_deadline(self) -> bool:
        return self._deadline is not None and self._now >= self._deadline

    def _is_active(self, step: StepStatus) -> bool:
        node = self._spec.plan.nodes.get(step.name)
        return node is not None and not node.split and flow_status.is_underway(step)

    def _walk(self) -> FlowPosition:
        unroutable = [step.name for step in self.status.steps if self._is_unroutable(step)]
        overdue = self._past_deadline if self._is_past_deadline() else None
        self.status, position = flow_status.apply_routing(
            self.status, self._spec.plan, self._now, overdue, unroutable
        )
        return position

    def _is_unroutable(self, step: StepStatus) -> bool:
        """Whether a step's failure ends the job, whatever `when: FAILED` says.

        No transition may turn a limit into success, or act on a step that finished unrecorded, whose work
        may well have succeeded.
        """
        result, node = step.result, self._spec.plan.nodes.get(step.name)
        if not (result and node) or result.phase is not Phase.FAILED or step.handled:
            return False
        if step.unrecorded or result.reason is Reason.START_LIMIT:
            return True
        return flow_status.forbids_catching(step, node, self._deadline, self._now)

    def _start_due_steps(self, position: FlowPosition) -> None:
        reached = {step.name: step for step in self.status.steps}
        for name in position.due:
            context = self._contexts.for_step(self.status, name, None)
            values = self._contexts.reference_values(self.status, name, position)
            step = steps.start_step(reached.pop(name, None), self.status, context, values)
            goes_on = (context.node.only_waits or context.step.fans_out) and not step.result
            reached[name] = self._updated(step, position) if goes_on else step
        self.status = self.status.with_reached(reached.values())

    def _context(self, step: StepStatus, position: FlowPosition | None = None) -> StepContext:
        context = self._contexts.for_step(self.status, step.name, step)
        return self._contexts.with_list(context, self.status, step, position)
