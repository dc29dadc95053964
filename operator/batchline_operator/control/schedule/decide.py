"""The decision about a BatchSchedule.

A time is recorded, then its run is created, and then the run's UID is recorded. The run starts only after
that. So one that is missing and not on record has done nothing, and one that is on record never comes again.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from batchline.flow.results import Phase, Reason, failed
from batchline.protocol.report import shorten
from batchline_operator.api.cron import Cron
from batchline_operator.api.kinds import CHAIN, JOB
from batchline_operator.api.schedule import MAX_PENDING, ActiveRun, LastRun, ScheduleSpec, ScheduleStatus
from batchline_operator.api.status import PhaseStatus
from batchline_operator.control import names, owned_objects
from batchline_operator.control.conditions import with_readiness
from batchline_operator.control.events import Event
from batchline_operator.control.finished_runs import has_ended
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.pods.pending import SOURCE_ADDRESS, Refusal
from batchline_operator.control.pods.pod import Pod
from batchline_operator.control.resource import Run, Schedule, digest
from batchline_operator.control.schedule.one_run_per_time import awaits_its_schedule

ON_TIME = timedelta(seconds=60)
LOOK_AGAIN = timedelta(seconds=10)
CONFLICT = 409


@dataclass(frozen=True)
class Observation:
    schedule: Schedule
    runs: Sequence[Run] = ()
    """Those with its label. One that the status names and that is missing here must be known to be gone."""
    refusals: Mapping[str, Refusal] = field(default_factory=dict)
    """By run name."""
    pods: Sequence[Pod] = ()
    """The namespace's runners."""


@dataclass
class Decision:
    """To be carried out in this order."""

    status: ScheduleStatus
    events: list[Event] = field(default_factory=list)
    create: list[owned_objects.Manifest] = field(default_factory=list)
    prune: list[Run] = field(default_factory=list)
    wake_at: datetime | None = None


def decide(seen: Observation, now: datetime) -> Decision:
    if seen.schedule.deleting:
        return Decision(seen.schedule.status)
    return _Pass(seen, now.replace(microsecond=0)).decide()


class _Pass:
    def __init__(self, seen: Observation, now: datetime) -> None:
        self._seen, self._schedule, self._now = seen, seen.schedule, now
        self._status = seen.schedule.status.with_changes(reason=None, message="")
        self._own = [run for run in seen.runs if run.schedule and run.schedule.uid == seen.schedule.uid]
        self._decision = Decision(self._status)
        self._running = [pod for pod in seen.pods if pod.may_run_at(now)]

    def decide(self) -> Decision:
        spec, decision = self._schedule.spec.parsed, self._decision
        self._note_results()
        followed = list(filter(None, map(self._followed, self._status.active)))
        self._status = self._status.with_changes(active=followed)
        if isinstance(spec, ScheduleSpec):
            self._take_times(spec)
            self._start_pending(spec)
            self._create(spec)
            self._prune(spec)
        else:
            timing = None if self._schedule.spec.data.get("suspend") else self._status.timing
            self._status = self._status.with_changes(
                reason=Reason.INVALID_SPEC, message=shorten(str(spec)), next_time=None, timing=timing
            )
        status, before = self._status, self._schedule.status
        if status.reason and (status.reason, status.message) != (before.reason, before.message):
            decision.events.append(Event(status.reason.value, status.message, warning=True))
        decision.status = with_readiness(self._schedule, status, self._now)
        decision.wake_at = min(filter(None, [decision.wake_at, status.next_time]), default=None)
        return decision

    def _note_results(self) -> None:
        finished = [run for run in self._seen.runs if has_ended(run, run.status)]
        for run in sorted(finished, key=_age):
            facts = run.status.model_dump(include=set(PhaseStatus.model_fields))
            self._note(LastRun(**facts, name=run.name))

    def _note(self, run: LastRun) -> None:
        last, success, time = self._status.last_run, self._status.last_success_time, run.completion_time
        assert time
        if last is None or (time, run.name) >= (last.completion_time or time, last.name):
            self._status = self._status.with_changes(last_run=run)
        if run.phase is Phase.COMPLETED:
            self._status = self._status.with_changes(last_success_time=max(time, success or time))

    def _followed(self, firing: ActiveRun) -> ActiveRun | None:
        """None once its run has ended."""
        run = next((r for r in self._own if (r.kind.name, r.name) == (firing.kind, firing.name)), None)
        if run and firing.uid in (None, run.uid):
            if firing.uid is None:
                self._tell("Fired", f"Started {firing.kind} {firing.name}.", warning=False)
            return None if has_ended(run, run.status) else firing.with_changes(uid=run.uid)
        if firing.uid and any(pod.run == firing.name for pod in self._running):
            self._decision.wake_at = self._now + timedelta(seconds=1)
            return firing
        if firing.uid:
            lost = failed(Reason.LOST, f"{firing.kind} {firing.name} was deleted before it ended.")
            self._note(with_result(LastRun(name=firing.name), lost, self._now))
            self._tell(Reason.LOST.value, lost.message)
            return None
        refusal = self._seen.refusals.get(firing.name)
        if refusal and refusal.code == CONFLICT:
            return firing.with_changes(name=self._name_for(firing.time, taken=True))
        return firing

    def _take_times(self, spec: ScheduleSpec) -> None:
        now, cron, since = self._now, None if spec.suspend else spec.cron, self._status.considered_until
        timing, pending = cron and digest(f"{cron.expression}/{cron.zone}"), self._status.pending
        if timing != self._status.timing or since is None:
            unedited = since is None and self._schedule.generation == 1
            since = (self._schedule.created or now) if unedited else max(now, since or now)
            pending = self._without(pending, pending, "the schedule has been suspended or changed")
        due = self._due(cron, spec.catch_up, since) if cron else []
        since = max(since, now) if cron and next(cron.after(since), now) <= now else since
        if spec.overlap == "Skip" and (self._is_busy() or pending):
            # After an outage, a run that looks active may have ended long before a late time came.
            due = self._without(due, [t for t in due if now - t <= ON_TIME], "an earlier one is still active")
        pending = self._without(
            [*pending, *due], [*pending, *due][:-MAX_PENDING], f"{MAX_PENDING} later times wait"
        )
        next_time = next(cron.after(since), None) if cron else None
        self._status = self._status.with_changes(
            timing=timing, considered_until=since, next_time=next_time, pending=pending
        )

    def _without(self, times: list[datetime], skipped: list[datetime], cause: str) -> list[datetime]:
        if skipped:
            self._status = self._status.with_changes(skipped=self._status.skipped + len(skipped))
            self._tell("Skipped", f"No run was started for {_listed(skipped)}: {cause}.")
        return [time for time in times if time not in skipped]

    def _due(self, cron: Cron, catch_up: int, since: datetime) -> list[datetime]:
        times = cron.latest(max(catch_up, 1) + 1, since, self._now)
        count = max(catch_up, bool(times) and self._now - times[-1] <= ON_TIME)
        if missed := times[: max(0, len(times) - count)]:
            first = next(cron.after(since))
            span = _listed([first]) + (f" to {_listed(missed[-1:])}" if first != missed[-1] else "")
            self._tell("Missed", f"No run was started for {span}: it is too late, and catchUp is {catch_up}.")
        return times[len(missed) :]

    def _start_pending(self, spec: ScheduleSpec) -> None:
        kind = JOB if spec.job else CHAIN
        while self._status.pending and (spec.overlap == "Allow" or not self._is_busy()):
            if len(self._status.active) >= MAX_PENDING:
                return
            time, *rest = self._status.pending
            firing = ActiveRun(time=time, kind=kind.name, name=self._name_for(time, taken=False))
            self._status = self._status.with_changes(
                pending=rest, active=[*self._status.active, firing], last_time=time
            )

    def _create(self, spec: ScheduleSpec) -> None:
        kind, active = JOB if spec.job else CHAIN, []
        for firing in self._status.active:
            active.append(firing if firing.uid else firing.with_changes(kind=kind.name))
            if refusal := self._seen.refusals.get(firing.name):
                message = shorten(
                    f"{firing.name} cannot be created: {SOURCE_ADDRESS.sub('', refusal.message)}"
                )
                self._status = self._status.with_changes(reason=Reason.WAITING, message=message)
                self._decision.wake_at = self._now + LOOK_AGAIN
            elif not (firing.uid or spec.suspend):
                # A refusal stands until the run is there. Clearing it for each try would loop.
                if (before := self._schedule.status).reason is Reason.WAITING:
                    self._status = self._status.with_changes(reason=before.reason, message=before.message)
                run = owned_objects.scheduled_run(self._schedule, spec, firing.name, firing.time, fired=True)
                self._decision.create.append(run)
        self._status = self._status.with_changes(active=active)

    def _prune(self, spec: ScheduleSpec) -> None:
        finished = [run for run in self._own if has_ended(run, run.status) and not run.deleting]
        finished.sort(key=_age)
        restartable = [run for run in finished if run.status.phase in (Phase.FAILED, Phase.STOPPED)]
        over = [run for run in finished if run.status.phase in (Phase.COMPLETED, Phase.ABANDONED)]
        for runs, limit in (
            (over, spec.history_limits.completed),
            (restartable, spec.history_limits.restartable),
        ):
            self._decision.prune += runs[: max(0, len(runs) - limit)]

    def _is_busy(self) -> bool:
        """Whether a run is active: also one that was restarted or submitted, or is ending after a delete."""
        present = {run.name for run in self._seen.runs}
        if any(pod.schedule == self._schedule.name and pod.run not in present for pod in self._running):
            self._decision.wake_at = self._now + timedelta(seconds=1)
            return True
        others = (run for run in self._seen.runs if not awaits_its_schedule(run, self._schedule))
        return bool(self._status.active) or not all(has_ended(run, run.status) for run in others)

    def _name_for(self, time: datetime, *, taken: bool) -> str:
        return names.scheduled_run(self._schedule.name, self._schedule.uid, time, taken=taken)

    def _tell(self, reason: str, message: str, *, warning: bool = True) -> None:
        self._decision.events.append(Event(reason, shorten(message), warning))


def _age(run: Run) -> tuple[datetime | None, str]:
    return run.status.completion_time, run.name


def _listed(times: Sequence[datetime]) -> str:
    return ", ".join(f"{time:%Y-%m-%dT%H:%MZ}" for time in times)
