"""Moves a job's execution on, given what its runners have done. Cluster and local runs share this."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from batchline.flow.attempts import Attempt
from batchline.flow.engine import Position
from batchline.flow.matching import matching_transition
from batchline.flow.results import PAST_DEADLINE, Phase, Reason
from batchline.flow.routing import as_returned
from batchline.protocol.runner_paths import Stop
from batchline.protocol.task import Task, WorkDirMode
from batchline.volume import layout
from batchline_operator.api.job import JobSpec
from batchline_operator.api.references import used_by
from batchline_operator.api.status import JobStatus, QueuePlace, StepStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import flow_status
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.job import steps
from batchline_operator.control.job.attempt_lifecycle import StepContext, attempt_of, wake_time, wants_runner
from batchline_operator.control.job.attempt_states import AttemptState
from batchline_operator.control.job.tasks import TaskBuilder
from batchline_operator.control.queue.decide import AdmissionState
from batchline_operator.control.resource import Job, Spec, canonical, digest
from batchline_operator.control.restart.options import override_values
from batchline_operator.control.settings import OUTAGE_SECONDS, PART_BYTES


@dataclass
class Advance:
    status: JobStatus
    due: list[Task] = field(default_factory=list)
    """What should have a runner. Start those that have none, but only once the status is stored."""
    active: dict[Attempt, Stop | None] = field(default_factory=dict)
    """Every attempt whose result is still awaited, and the stop to pass on to it."""
    wake_at: datetime | None = None


@dataclass(frozen=True)
class ExecutionOptions:
    """What an execution takes from the place where it runs."""

    part_bytes: int = PART_BYTES
    outage_seconds: int = OUTAGE_SECONDS
    default_mode: WorkDirMode = "Shared"
    reusable: Collection[str] = ()
    """The steps whose pods may be given other attempts afterwards."""
    admission_state: Callable[[Job, str], AdmissionState] | None = None
    """Gets the job and its queue's name. None where there are no queues."""


def advance(
    job: Job,
    spec: Spec[JobSpec],
    attempt_states: Mapping[Attempt, AttemptState],
    now: datetime,
    setting: ExecutionOptions,
) -> Advance:
    """`spec` is the one that the execution began with, which `job.spec` may no longer be."""
    now, status = now.replace(microsecond=0), job.status
    if status.result:
        return Advance(with_conditions(job, status, now))
    parsed, status = spec.parsed, flow_status.with_spec(job, status, spec)
    if isinstance(parsed, InvalidError):
        moved = Advance(flow_status.failed_for_invalid_spec(status, parsed, now))
    else:
        moved = _JobExecution(job, parsed, status, attempt_states, now, setting).advance()
    if moved.status.reason is Reason.WAITING and spec.hash != job.spec.hash:
        note = " The spec has been edited, which takes a stop and a restart to apply."
        moved.status = moved.status.with_changes(message=moved.status.message + note)
    moved.status = with_conditions(job, moved.status, now)
    return moved


class _JobExecution:
    def __init__(
        self,
        job: Job,
        spec: JobSpec,
        status: JobStatus,
        attempt_states: Mapping[Attempt, AttemptState],
        now: datetime,
        setting: ExecutionOptions,
    ) -> None:
        self._setting = setting
        self._job, self._spec, self._attempt_states, self._now = job, spec, attempt_states, now
        self._parameters = spec.parameters | override_values(status)
        self._status = (
            status if status.start_time and status.reason is not Reason.QUEUED else self._begun(status)
        )
        self._overdue = PAST_DEADLINE.noting(status.message if status.reason is Reason.QUEUED else "")
        assert self._status.start_time
        seconds = spec.deadline_seconds
        self._deadline = self._status.start_time + timedelta(seconds=seconds) if seconds else None

    def advance(self) -> Advance:
        plan = self._spec.plan
        if self._waits_in_queue():
            # Without its spec, so that until it is let in, it takes any edit.
            return Advance(self._status.with_changes(spec=None), wake_at=self._deadline)
        self._status = self._status.with_reached(
            steps.followed(step, self._attempt_states, self._terms(step.name, step))
            if self._is_active(step)
            else step
            for step in self._status.steps
        )
        position = self._walk()
        while position.due:  # A step can end as it opens, such as one with no partitions.
            self._open(position)
            position = self._walk()
        if position.verdict:
            return Advance(flow_status.with_verdict(self._status, position.verdict, self._now, plan))
        moved, wakes = Advance(flow_status.with_active_phase(self._status, plan)), []
        setting = self._setting
        briefing = TaskBuilder(
            self._job,
            self._spec,
            self._status,
            self._parameters,
            setting.part_bytes,
            setting.outage_seconds,
            setting.default_mode,
        )
        for step in filter(self._is_active, self._status.steps):
            context, values = self._terms(step.name, step), self._values(step.name, position)
            for work in steps.active_work(step):
                attempt = attempt_of(step.name, work)
                wakes.append(wake_time(work, self._attempt_states.get(attempt), context))
                if not work.retry_time:
                    moved.active[attempt] = context.stop
                if wants_runner(work, context):
                    moved.due.append(briefing.task(step, work, context, values))
        moved.wake_at = min(filter(None, wakes), default=None)
        return moved

    def _begun(self, status: JobStatus) -> JobStatus:
        """A job that waits in a queue takes edits, so it comes here again."""
        job, link, start = self._job, self._spec.chain, status.start_time or self._now
        application, day = self._spec.application or job.name, start.date().isoformat()
        return status.with_changes(
            start_time=start,
            joblog=layout.joblog_name(application, day, job.instance, status.execution or 1),
            work_dir=status.work_dir or job.instance,
            parameters_hash=digest(canonical(self._parameters)),
            **({"chain_execution": link.execution, "chain_since": link.since} if link else {}),
        )

    def _waits_in_queue(self) -> bool:
        status, name, admission_state = self._status, self._spec.queue, self._setting.admission_state
        if status.queue and status.queue.admission_time:
            return False
        if not (name and admission_state) or status.stop or (self._deadline and self._now >= self._deadline):
            self._status = status.with_changes(queue=None)
            return False
        ticket = admission_state(replace(self._job, status=status), name)
        place = QueuePlace(name=name, priority=self._spec.priority, position=ticket.position)
        if ticket.admitted:
            self._status = status.with_changes(queue=place.with_changes(admission_time=self._now))
            return False
        self._status = status.with_changes(
            queue=place, phase=Phase.PENDING, reason=Reason.QUEUED, message=ticket.message
        )
        return True

    def _is_active(self, step: StepStatus) -> bool:
        node = self._spec.plan.nodes.get(step.name)
        return node is not None and not node.split and flow_status.is_underway(step)

    def _walk(self) -> Position:
        deadline = self._deadline
        unroutable = [step.name for step in self._status.steps if self._is_cut_off(step)]
        overdue = self._overdue if deadline and self._now >= deadline else None
        self._status, position = flow_status.apply_routing(
            self._status, self._spec.plan, self._now, overdue, unroutable
        )
        return position

    def _is_cut_off(self, step: StepStatus) -> bool:
        """A limit ends the job, and no `when: FAILED` may turn that into success.

        Nor may one act on a step that finished unrecorded, whose work may well have succeeded.
        """
        result, node = step.result, self._spec.plan.nodes.get(step.name)
        if not (result and node) or result.phase is not Phase.FAILED or step.handled:
            return False
        late = self._deadline is not None and (step.completion_time or self._now) >= self._deadline
        if step.unrecorded or result.reason is Reason.START_LIMIT:
            return True
        return late and not matching_transition(node, as_returned(result))

    def _open(self, position: Position) -> None:
        reached = {step.name: step for step in self._status.steps}
        for name in position.due:
            context, values = self._terms(name, None), self._values(name, position)
            reached[name] = steps.opened(reached.pop(name, None), self._status, context, values)
        self._status = self._status.with_reached(reached.values())

    def _terms(self, name: str, status: StepStatus | None) -> StepContext:
        step, stop, deadline = self._spec.step(name), self._status.stop, self._deadline
        final = name in self._spec.plan.final
        if final and deadline:  # A notice of the missed deadline must have its chance.
            grace = timedelta(seconds=step.wind_down_seconds)
            deadline = max(deadline, (status and status.due_time) or self._now) + grace
        order = flow_status.stop_for(self._status, self._spec.plan, name)
        reusing = name in self._setting.reusable
        return StepContext(
            step, self._spec.plan.nodes[name], self._now, order, deadline, final and bool(stop), reusing
        )

    def _values(self, name: str, position: Position) -> dict[str, str]:
        values = dict(self._spec.chain.values) if self._spec.chain else {}
        values |= {f"params.{key}": value for key, value in self._parameters.items()}
        if not any(used_by(self._spec.own_steps[name])):  # Most use none, and a job can have many steps.
            return values
        for step in self._status.steps:
            if step.name in position.judged:  # Not one that only an earlier execution's route passed.
                values |= {f"steps.{step.name}.{key}": value for key, value in step.outputs.items()}
        if name in self._spec.plan.final and position.flow_verdict:
            used = (reference for _, reference in used_by(self._spec.own_steps[name]))
            values = flow_status.values_for_finally(position.flow_verdict, values, used)
        return values
