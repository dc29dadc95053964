"""Adds entries to the audit trail in a status, which the operator then copies to the claim.

Each is recorded in the write that has its effect, by comparing the new status with the stored one. So a
request that was refused leaves none, and one that acted cannot be missed.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from batchline.flow.results import Phase
from batchline.protocol.report import shorten
from batchline_operator.api import annotation_keys as keys
from batchline_operator.api import audit
from batchline_operator.api.audit import AuditEntry, Changes, ExecutionResult, Requester
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.api.status import NotifyingStatus, PhaseStatus
from batchline_operator.api.trail import number_of
from batchline_operator.control.audit import attribution
from batchline_operator.control.audit.values import parameters_of, to_show
from batchline_operator.control.resource import SPEC_FIELD, Job, Run, Schedule, Spec, digest
from batchline_operator.control.restart.refusals import parse_options

N = TypeVar("N", bound=NotifyingStatus)
S = TypeVar("S", bound=RunStatus)

MAX_IN_STATUS = 30
BYTES_IN_STATUS = 100_000
OWN_MANAGER = "batchline"
MESSAGE_BYTES = 200


@dataclass(frozen=True)
class Origins:
    """What a pass knows of where a run's requests come from."""

    has_policy: bool = False
    """Whether the admission policy is known to be in force."""
    schedule: Schedule | None = None
    chain: Run | None = None
    jobs: Sequence[Job] = ()
    """A chain's jobs."""


def with_audit(run: Run, spec: Spec[FlowSpec], status: S, origins: Origins, now: datetime) -> S:
    """The run's new status with the entries for what has changed. `spec` is what its execution runs."""
    if status.phase is None:
        return status
    new = list(_Comparison(run, spec, status, origins, now.replace(microsecond=0)).entries())
    if not new and status.audit == run.status.audit:
        return status
    starts = (each.by for each in new if each.by and each.action in (audit.SUBMIT, audit.RESTART))
    submitters = {*run.status.submitters, *filter(None, (by.user or by.claimed_user for by in starts))}
    return with_entries(run.status, status, new).with_changes(submitters=sorted(submitters))


def with_entries(stored: NotifyingStatus, status: N, new: Iterable[AuditEntry]) -> N:
    """`status` with the stored entries and the new ones, each of which gets its ID here."""
    entries = list(stored.audit)
    for each in new:
        previous, number = (entries[-1].id, number_of(entries[-1])) if entries else ("", 0)
        entries.append(each.with_changes(id=f"{number + 1}-{digest(f'{previous}/{each.model_dump_json()}')}"))
    return status.with_changes(audit=_within_limits(entries, len(entries) - len(stored.audit)))


def _within_limits(entries: list[AuditEntry], new: int) -> list[AuditEntry]:
    """The entries without the oldest, if they are too many or too large.

    The `new` last ones stay, and so do the last start and End, from which later entries are made.
    """
    starts = [each.id for each in entries if each.action in (audit.SUBMIT, audit.RESTART)]
    needed = {*starts[-1:], *[each.id for each in entries if each.action == audit.END][-1:]}
    sizes = {each.id: len(each.model_dump_json().encode()) for each in entries}
    for each in entries[: len(entries) - new]:
        if each.id not in needed and (len(sizes) > MAX_IN_STATUS or sum(sizes.values()) > BYTES_IN_STATUS):
            del sizes[each.id]
    return [each for each in entries if each.id in sizes]


def with_schedule_entry(
    schedule: Schedule, status: N, action: str, by: Requester, dates: str, now: datetime
) -> N:
    """A schedule's status with an entry for a backfill or an abandon of these dates."""
    changes = Changes(dates=dates)
    entry = AuditEntry(id="", time=now, action=action, instance=schedule.instance, by=by, changes=changes)
    return with_entries(status, status, [entry])


def depends_on_policy(stored: NotifyingStatus, status: NotifyingStatus) -> bool:
    """Whether a status that was decided without the admission policy would differ with it."""
    if any(each.by and each.by.claimed_user for each in status.audit if each not in stored.audit):
        return True
    if not (isinstance(stored, RunStatus) and isinstance(status, RunStatus)):
        return False
    refused = (each for each in status.requests.refused if each not in stored.requests.refused)
    return any(each.annotation == keys.ANSWER for each in refused)


def result_of(ending: PhaseStatus) -> ExecutionResult:
    assert ending.phase
    return ExecutionResult(
        phase=ending.phase,
        reason=ending.reason,
        end_code=ending.end_code,
        exit_status=ending.exit_status,
        message=shorten(ending.message, MESSAGE_BYTES),
        start_time=ending.start_time,
    )


def last_parameters(status: RunStatus) -> dict[str, str]:
    with_parameters = (
        each for each in reversed(status.audit) if each.action in (audit.SUBMIT, audit.RESTART, audit.END)
    )
    return next((each.parameters for each in with_parameters), {})


@dataclass(frozen=True)
class _Comparison:
    run: Run
    """The run, with its stored status."""
    spec: Spec[FlowSpec]
    status: RunStatus
    origins: Origins
    now: datetime

    def entries(self) -> Iterator[AuditEntry]:
        old, new = self.run.status, self.status
        is_new = old.phase is None or old.instance not in (None, new.instance)
        is_restart = not is_new and (new.execution or 1) > (old.execution or 1)
        if is_new or is_restart:
            yield self._submit() if is_new else self._restart()
        if new.stop and (new.stop != old.stop or is_new or is_restart):
            yield self.entry(audit.STOP, by=self._stopper(), changes=Changes(force=new.stop.force))
        yield from self._answers()
        if new.result and (is_new or is_restart or not old.result):
            yield self.entry(audit.END, result=result_of(new), parameters=self._parameters())
        if new.phase is Phase.ABANDONED and old.phase is not Phase.ABANDONED:
            yield self.entry(audit.ABANDON, by=self._requester(keys.ABANDON))

    def entry(self, action: str, **fields: Any) -> AuditEntry:
        status = self.status
        return AuditEntry(
            id="",
            time=self.now,
            action=action,
            instance=status.instance or self.run.instance,
            execution=status.execution or 1,
            scheduled_date=self.run.with_status(status).scheduled_date,
            joblog=status.joblog if isinstance(status, JobStatus) else None,
            **fields,
        )

    def _submit(self) -> AuditEntry:
        run, origins, parameters = self.run, self.origins, self._parameters()
        if run.status.phase is not None:  # rerunOnChange has made a new instance.
            by = Requester(manager=run.managers.get(SPEC_FIELD))
            changes = Changes(spec=True, parameters=self._changed(parameters))
            return self.entry(audit.SUBMIT, by=by, changes=changes, parameters=parameters)
        by = self._through_chain(audit.SUBMIT, audit.RESTART) or attribution.of_submit(
            run, origins.schedule, has_policy=origins.has_policy
        )
        return self.entry(audit.SUBMIT, by=by, changes=self._asked_by_chain(), parameters=parameters)

    def _restart(self) -> AuditEntry:
        run, parameters = self.run, self._parameters()
        if by := self._through_chain(audit.RESTART):
            changes = self._asked_by_chain()
        else:
            by, options = self._requester(keys.RESTART), parse_options(run.annotations.get(keys.RESTART_WITH))
            if self.status.spec_hash:
                is_edited = self.status.spec_hash != run.status.spec_hash
            else:  # The execution has yet to take its spec, as while a stored job is missing.
                is_edited = run.spec.work_hash != run.status.work_hash
            changes = Changes(skip=options.skip, from_=options.from_, only=options.only, spec=is_edited)
        changes = changes.with_changes(parameters=self._changed(parameters))
        return self.entry(audit.RESTART, by=by, changes=changes, parameters=parameters)

    def _answers(self) -> Iterator[AuditEntry]:
        if self.status.requests.answered == self.run.status.requests.answered:
            return
        before = self.run.status.reached
        for name, node in self.status.reached.items():
            asked, approval = before[name].approval if name in before else None, node.approval
            if approval and approval.by and asked and not asked.by:
                action = audit.APPROVE if approval.approved else audit.REJECT
                yield self.entry(action, by=approval.by, step=name, digest=approval.digest)

    def _stopper(self) -> Requester:
        """Who asked for the stop: of this run, of its chain, or of one of its jobs."""
        run, chain = self.run, self.origins.chain
        if keys.STOP not in run.annotations:
            stops = [
                (each.time, each.by.with_changes(through=f"job/{job.name}"))
                for job in self.origins.jobs
                for each in job.status.audit
                if each.action == audit.STOP and each.by and not each.by.through
                if (each.execution, job.status.chain_execution)
                == (job.status.execution, self.status.execution)
            ]
            return min(stops, key=lambda each: each[0])[1] if stops else Requester(through="one of its jobs")
        by = self._requester(keys.STOP)
        if not run.owner or by.user or by.claimed_user or by.manager not in (None, OWN_MANAGER):
            return by
        asked, passed = chain and chain.status.stop, self.status.stop
        if asked and passed and (asked.force or not passed.force):
            return self._through_chain(audit.STOP) or by
        return Requester(through=f"chain/{run.owner.name}")  # As at its deadline.

    def _requester(self, key: str) -> Requester:
        return attribution.of_request(self.run, key, has_policy=self.origins.has_policy)

    def _through_chain(self, *actions: str) -> Requester | None:
        """Who last asked the job's chain for one of these actions. None for a run that no chain owns."""
        if self.run.owner is None:
            return None
        trail = self.origins.chain.status.audit if self.origins.chain else []
        by = next((each.by for each in reversed(trail) if each.action in actions), None) or Requester()
        return by.with_changes(through=f"chain/{self.run.owner.name}")

    def _asked_by_chain(self) -> Changes:
        asked: Mapping[str, Any] = (self.run.spec.data.get("chain") or {}) if self.run.owner else {}
        return Changes(skip=asked.get("skip", []), from_=asked.get("from"), only=asked.get("only", []))

    def _parameters(self) -> dict[str, str]:
        spec = self.spec if self.spec.hash == self.status.spec_hash else self.run.spec
        return to_show(parameters_of(spec.parsed, self.status))

    def _changed(self, parameters: Mapping[str, str]) -> dict[str, str]:
        if not self.run.status.audit:  # Its last execution ended in a release with no audit trail.
            return to_show({each.name: each.value for each in self.status.overrides})
        before = last_parameters(self.run.status)
        return {name: value for name, value in parameters.items() if before.get(name) != value}
