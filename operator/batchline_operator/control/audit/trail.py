"""What the claim is to have of a run's or schedule's audit trail: its records, and its joblogs' messages.

1. Each entry in the status is a record. So is the result of an execution that has no End entry, since it is
   from a release with no audit trail, or was restored.
2. A run that is deleted before it ends gets the result Failed, Lost.
3. A request is a message in its execution's joblogs. A restart is one in those of the execution before too,
   since its own may run no step. A chain's requests go to its jobs' joblogs.
4. An End has what ran and what was skipped, which the status has only until the next execution.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import cast

from batchline.flow.results import Phase, Reason
from batchline_operator.api import audit
from batchline_operator.api.audit import AuditEntry
from batchline_operator.api.run_status import ChainStatus, JobStatus, PastExecution, RunStatus
from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.api.trail import TrailBatch, TrailRecord, number_of
from batchline_operator.control.audit import wording
from batchline_operator.control.audit.entries import last_parameters, result_of
from batchline_operator.control.audit.step_records import skipped_names, step_records
from batchline_operator.control.audit.values import parameters_of, to_show
from batchline_operator.control.resource import Run, Schedule, digest
from batchline_operator.control.restored_copies import original_to_find

Audited = Run | Schedule


def batch_of(resources: Iterable[Audited]) -> TrailBatch:
    records, lines = list[TrailRecord](), defaultdict[str, list[str]](list)
    for resource in resources:
        records += records_of(resource)
        for joblog, own in lines_by_joblog(resource).items():
            lines[joblog] += own
    return TrailBatch(records=records, lines=lines)


def records_of(resource: Audited) -> list[TrailRecord]:
    run = resource.as_run
    entries = [*(_unrecorded_ends(run) if run else ()), *resource.status.audit]
    return [record_of(resource, each) for each in entries]


def batch_of_deleted(resource: Audited, now: datetime) -> TrailBatch:
    """The trail of a deleted run or schedule, with a result for an execution that had none."""
    batch, run = batch_of([resource]), resource.as_run
    if run is None or not is_unfinished(run):
        return batch
    lost = run.status.with_changes(
        phase=Phase.FAILED,
        reason=Reason.LOST,
        message="It was deleted before it ended.",
        completion_time=now.replace(microsecond=0),
    )
    end = _end(run, lost, last_parameters(run.status)).with_changes(id=digest(f"{run.uid}/deleted"))
    return batch.with_changes(records=[*batch.records, record_of(run, end)])


def is_unfinished(resource: Audited) -> bool:
    """Whether it is a run whose execution has been taken up, and has no result."""
    run = resource.as_run
    return bool(run and run.status.phase and not (run.status.result or original_to_find(run)))


def fingerprint(resource: Audited) -> int | None:
    """A value that changes when there may be more to store. None if there is nothing at all.

    A joblog is made when its first step begins, so a run with messages is sent again as its steps go on.
    """
    run, entries = resource.as_run, resource.status.audit
    ends = [each.id for each in _unrecorded_ends(run)] if run else []
    if not (entries or ends):
        return None
    is_awaited = run and not run.status.result and lines_of(run, run.status.execution or 1)
    phases = [node.phase for node in run.status.reached.values()] if run and is_awaited else []
    return hash((resource.uid, *ends, *(each.id for each in entries[-1:]), *phases))


def lines_of(run: Run, execution: int) -> list[str]:
    """The messages for the joblogs of one of the run's executions, as far as its status has the entries."""
    wanted = (
        each
        for each in run.status.audit
        if each.instance == run.instance
        and (each.execution == execution or (each.action, each.execution) == (audit.RESTART, execution + 1))
        # The chain's own entry tells of that.
        and not (run.owner and each.by and each.by.through)
    )
    return list(filter(None, (wording.joblog_line(each, run.kind.name) for each in wanted)))


def lines_by_joblog(resource: Audited) -> dict[str, list[str]]:
    if (run := resource.as_run) is None:
        return {}
    status = run.status
    holders: Sequence[EntryStatus | PastExecution | JobStatus] = (
        status.jobs if isinstance(status, ChainStatus) else [*status.history, cast(JobStatus, status)]
    )
    executions = {each.joblog: each.execution for each in holders if each.joblog and each.execution}
    lines = {execution: lines_of(run, execution) for execution in set(executions.values())}
    return {joblog: lines[execution] for joblog, execution in executions.items() if lines[execution]}


def drops_anything(before: Audited, after: Audited) -> bool:
    """Whether a new status lacks something for the claim: an entry, or an ended execution's steps."""
    if before.uid != after.uid:
        return False
    old, new, remaining = before.status, after.status, {each.id for each in after.status.audit}
    if any(each.id not in remaining for each in old.audit):
        return True
    if not (isinstance(old, RunStatus) and isinstance(new, RunStatus) and old.result):
        return False
    return (old.instance, old.execution) != (new.instance, new.execution)


def record_of(resource: Audited, entry: AuditEntry, *, with_steps: bool = False) -> TrailRecord:
    """The entry with its run's names. An End always has the steps, if the status still does."""
    job = resource.status if isinstance(resource.status, JobStatus) else None
    run = resource.as_run
    is_current = run and (entry.instance, entry.execution) == (run.instance, run.status.execution)
    detailed = run.status if run and is_current and (with_steps or entry.action == audit.END) else None
    return TrailRecord(
        **dict(entry),
        kind=resource.kind.name,
        name=resource.name,
        schedule=resource.schedule.name if resource.schedule else None,
        chain=resource.owner.name if resource.owner else None,
        submitted_as=resource.submitted_as,
        entry=resource.owner.entry if resource.owner else None,
        chain_instance=job.work_dir if job and resource.owner else None,
        steps=step_records(detailed) if detailed else [],
        skipped=skipped_names(detailed) if detailed else None,
    )


def _unrecorded_ends(run: Run) -> Iterator[AuditEntry]:
    status = run.status
    if original_to_find(run):
        return
    # Unless the status has the trail from its start, an earlier execution's End may just have been dropped.
    is_whole = not status.audit or number_of(status.audit[-1]) == len(status.audit)
    ended = {(each.instance, each.execution) for each in status.audit if each.action == audit.END}
    for each in [*(status.history if is_whole else ()), status]:
        if each.result and each.completion_time and (run.instance, each.execution or 1) not in ended:
            is_known = each is status and status.work_hash == run.spec.work_hash
            yield _end(run, each, to_show(parameters_of(run.spec.parsed, status)) if is_known else {})


def _end(run: Run, ending: PhaseStatus, parameters: dict[str, str]) -> AuditEntry:
    assert ending.completion_time
    return AuditEntry(
        id=digest(f"{run.instance}/{ending.execution or 1}/end"),
        time=ending.completion_time,
        action=audit.END,
        instance=run.instance,
        execution=ending.execution or 1,
        scheduled_date=run.scheduled_date,
        joblog=getattr(ending, "joblog", None),
        parameters=parameters,
        result=result_of(ending),
    )
