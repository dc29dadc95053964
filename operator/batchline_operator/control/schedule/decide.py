"""The decision about a BatchSchedule.

A pass observes, records its runs' results, takes the times that are due, plans actions, and writes the
status. The rules are in skipped_times.py, one_run_per_time.py and history_limits.py.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from batchline.flow.results import Phase, Reason, failed
from batchline.protocol.report import shorten
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.schedule import MAX_PENDING, ActiveRun, LastRun, ScheduleSpec, ScheduleStatus
from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control import names, owned_objects
from batchline_operator.control.conditions import with_readiness
from batchline_operator.control.events import Event
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.pods.pending import SOURCE_ADDRESS, Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Run, Schedule
from batchline_operator.control.schedule import history_limits, skipped_times
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule

LOOK_AGAIN = timedelta(seconds=10)
CONFLICT = 409


@dataclass(frozen=True)
class Observation:
    """What a pass knows of a schedule."""

    schedule: Schedule
    runs: Sequence[Run] = ()
    """The runs with the schedule's label. A run that the status names and that is missing here must be known
    to be gone.
    """
    refusals: Mapping[str, Refusal] = field(default_factory=dict)
    """The API server's refusals to create a run, by run name."""
    pods: Sequence[Pod] = ()
    """The namespace's runner pods."""


@dataclass
class Decision:
    """The result of a pass, to be carried out in the order of its fields."""

    status: ScheduleStatus
    events: list[Event] = field(default_factory=list)
    create: list[owned_objects.Manifest] = field(default_factory=list)
    prune: list[Run] = field(default_factory=list)
    wake_at: datetime | None = None


def decide(seen: Observation, now: datetime) -> Decision:
    if seen.schedule.deleting:
        return Decision(seen.schedule.status)
    this_pass, spec = _SchedulePass(seen, now.replace(microsecond=0)), seen.schedule.spec.parsed
    this_pass.record_results()
    if isinstance(spec, InvalidError):
        this_pass.record_invalid_spec(spec)
    else:
        this_pass.take_due_times(spec)
        this_pass.plan_actions(spec)
    return this_pass.write_status()


class _SchedulePass:
    """One pass over a schedule. The public methods are its stages, in order."""

    def __init__(self, seen: Observation, now: datetime) -> None:
        self._seen, self._schedule, self._now = seen, seen.schedule, now
        self._status = seen.schedule.status.with_changes(reason=None, message="")
        self._own_runs = [run for run in seen.runs if run.schedule and run.schedule.uid == seen.schedule.uid]
        self._decision = Decision(self._status)
        self._live_pods = [pod for pod in seen.pods if pod.may_run_at(now)]

    def record_results(self) -> None:
        """Update `lastRun` and `lastSuccessTime`, and take the runs that have ended out of `active`."""
        for run in history_limits.ended_runs(self._seen.runs):
            facts = run.status.model_dump(include=set(PhaseStatus.model_fields))
            self._record_last_run(LastRun(**facts, name=run.name))
        still_active = list(filter(None, map(self._updated, self._status.active)))
        self._status = self._status.with_changes(active=still_active)

    def _record_last_run(self, run: LastRun) -> None:
        last, success, time = self._status.last_run, self._status.last_success_time, run.completion_time
        assert time
        if last is None or (time, run.name) >= (last.completion_time or time, last.name):
            self._status = self._status.with_changes(last_run=run)
        if run.phase is Phase.COMPLETED:
            self._status = self._status.with_changes(last_success_time=max(time, success or time))

    def _updated(self, active: ActiveRun) -> ActiveRun | None:
        """An item of `active`, updated from its run. None once the run has ended or is lost."""
        run = next((r for r in self._own_runs if (r.kind.name, r.name) == (active.kind, active.name)), None)
        if run and active.uid in (None, run.uid):
            if active.uid is None:
                self._add_event("Fired", f"Started {active.kind} {active.name}.", warning=False)
            return None if has_ended(run, run.status) else active.with_changes(uid=run.uid)
        if active.uid and any(pod.run == active.name for pod in self._live_pods):
            self._decision.wake_at = self._now + timedelta(seconds=1)
            return active
        if active.uid:
            lost = failed(Reason.LOST, f"{active.kind} {active.name} was deleted before it ended.")
            self._record_last_run(with_result(LastRun(name=active.name), lost, self._now))
            self._add_event(Reason.LOST.value, lost.message)
            return None
        refusal = self._seen.refusals.get(active.name)
        if refusal and refusal.code == CONFLICT:
            return active.with_changes(name=self._name_for(active.time, taken=True))
        return active

    def record_invalid_spec(self, error: InvalidError) -> None:
        """Show what is wrong. `timing` stays unless suspended, so `catchUp` applies once it is mended."""
        timing = None if self._schedule.spec.data.get("suspend") else self._status.timing
        self._status = self._status.with_changes(
            reason=Reason.INVALID_SPEC, message=shorten(str(error)), next_time=None, timing=timing
        )

    def take_due_times(self, spec: ScheduleSpec) -> None:
        """Add the times that have come to `pending`, or skip them."""
        # Only Skip needs the answer, and asking may plan another pass.
        is_run_active = spec.overlap == "Skip" and self._has_active_run()
        self._status, events = skipped_times.take_due_times(
            self._schedule, spec, self._status, self._now, is_run_active=is_run_active
        )
        self._decision.events += events

    def plan_actions(self, spec: ScheduleSpec) -> None:
        """List the runs to create and to prune."""
        self._activate_pending(spec)
        self._plan_creations(spec)
        self._decision.prune = history_limits.runs_to_prune(self._own_runs, spec.history_limits)

    def _activate_pending(self, spec: ScheduleSpec) -> None:
        """Move times from `pending` to `active`, as far as `overlap` allows."""
        kind = JOB if spec.job else CHAIN
        while self._status.pending and (spec.overlap == "Allow" or not self._has_active_run()):
            if len(self._status.active) >= MAX_PENDING:
                return
            time, *rest = self._status.pending
            active = ActiveRun(time=time, kind=kind.name, name=self._name_for(time, taken=False))
            self._status = self._status.with_changes(
                pending=rest, active=[*self._status.active, active], last_time=time
            )

    def _plan_creations(self, spec: ScheduleSpec) -> None:
        """Create the active runs that do not exist yet, and show a refusal to create one."""
        kind, updated = JOB if spec.job else CHAIN, []
        for active in self._status.active:
            updated.append(active if active.uid else active.with_changes(kind=kind.name))
            if refusal := self._seen.refusals.get(active.name):
                message = shorten(
                    f"{active.name} cannot be created: {SOURCE_ADDRESS.sub('', refusal.message)}"
                )
                self._status = self._status.with_changes(reason=Reason.WAITING, message=message)
                self._decision.wake_at = self._now + LOOK_AGAIN
            elif not (active.uid or spec.suspend):
                # The refusal stays in the status until the run exists. Clearing it would loop.
                if (before := self._schedule.status).reason is Reason.WAITING:
                    self._status = self._status.with_changes(reason=before.reason, message=before.message)
                run = owned_objects.scheduled_run(self._schedule, spec, active.name, active.time, fired=True)
                self._decision.create.append(run)
        self._status = self._status.with_changes(active=updated)

    def write_status(self) -> Decision:
        """Complete the decision with the status, its conditions, and a Warning for a new problem."""
        decision, status, before = self._decision, self._status, self._schedule.status
        if status.reason and (status.reason, status.message) != (before.reason, before.message):
            decision.events.append(Event(status.reason.value, status.message, warning=True))
        decision.status = with_readiness(self._schedule, status, self._now)
        decision.wake_at = min(filter(None, [decision.wake_at, status.next_time]), default=None)
        return decision

    def _has_active_run(self) -> bool:
        """Whether a run is active, including one that was restarted, submitted, or deleted with live pods."""
        present = {run.name for run in self._seen.runs}
        if any(pod.schedule == self._schedule.name and pod.run not in present for pod in self._live_pods):
            self._decision.wake_at = self._now + timedelta(seconds=1)
            return True
        others = (run for run in self._seen.runs if not awaits_its_schedule(run, self._schedule))
        return bool(self._status.active) or not all(has_ended(run, run.status) for run in others)

    def _name_for(self, time: datetime, *, taken: bool) -> str:
        return names.scheduled_run(self._schedule.name, self._schedule.uid, time, taken=taken)

    def _add_event(self, reason: str, message: str, *, warning: bool = True) -> None:
        self._decision.events.append(Event(reason, shorten(message), warning))
