"""Restored copies: jobs and chains that were created with their original's instance annotation.

A copy starts nothing unasked. It takes over what the claim has of its original, or says that there is
nothing.
"""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from batchline.flow.engine import RunResult
from batchline.flow.results import Phase, Reason, failed, stopped
from batchline.protocol.report import shorten
from batchline_operator.api.annotation_keys import INSTANCE, noted_instance
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import ChainStatus, JobStatus, RestoredFrom, RunStatus
from batchline_operator.api.saved_runs import FoundRun, SavedRun, StepRecords
from batchline_operator.api.step_status import EntryStatus, StepStatus
from batchline_operator.api.validation import InvalidError, parse
from batchline_operator.control import flow_status, names
from batchline_operator.control.audit.entries import Origins, with_audit
from batchline_operator.control.conditions import with_conditions
from batchline_operator.control.requests import apply_requests, has_pending_restart, with_restart_ignored
from batchline_operator.control.rerun_on_change import will_rerun
from batchline_operator.control.resource import Chain, Job, Run

UNFINISHED = failed(
    Reason.LOST,
    "It is a restored copy, and the claim has no result of its original, which was still active. "
    "Nothing was started. A restart goes on from the results and checkpoints on the claim.",
)
OUTDATED = failed(
    Reason.LOST,
    "It is a restored copy, and the claim has no status of its original's last restart, so that restart's "
    "parameters, `skip` and `from` are unknown. Nothing was started. Check its joblogs, and restart it.",
)
CUT_OFF = stopped(Reason.KILLED, "It had begun, and the status on the claim does not say how it ended.")


def original_to_find(run: Run) -> str | None:
    """The original's instance, if the run is a copy that has neither found it nor been restarted."""
    status = run.status
    if run.deleting:
        return None
    if status.restored:
        return None if status.restored.found or (status.execution or 1) > 1 else status.restored.instance
    # A saved manifest that has been given another name is a new run.
    return noted_instance(run.name, run.annotations) if status.phase is None else None


def instance_to_annotate(run: Run) -> str | None:
    """The value to give the run's instance annotation, or None to leave that as it is."""
    instance = run.status.instance
    is_settled = run.deleting or original_to_find(run) or run.annotations.get(INSTANCE) == instance
    return None if is_settled else instance


def is_to_be_saved(run: Run) -> bool:
    return bool(run.status.instance) and not (run.deleting or original_to_find(run))


def run_to_save(run: Run) -> SavedRun | None:
    """The copy of the run's status to save on the claim, or None if there is none to save."""
    status = run.status
    if not (status.instance and is_to_be_saved(run)):
        return None
    return SavedRun(
        kind=run.kind.name,
        name=run.name,
        instance=status.instance,
        work=(isinstance(status, JobStatus) and status.work_dir) or status.instance,
        entry=run.entry,
        status=status.with_changes(spec=None, conditions=[], notices=[], notice_trouble="").to_json(),
    )


def save_fingerprint(run: Run) -> int:
    """A value that changes when the status is worth saving again.

    Within a step, the attempts' records are enough.
    """
    status = run.status
    nodes = ((node.name, node.result is None, getattr(node, "uid", None)) for node in status.reached.values())
    requests = (status.stop, *status.requests.refused)
    ending = status.phase if status.result else None
    return hash((run.uid, status.instance, status.execution, ending, *requests, *nodes))


def waiting_status(run: Run, cause: str, now: datetime) -> RunStatus:
    """The status of a copy while the claim cannot be read. A copy that has a result keeps it."""
    if run.status.result:
        return _with_requests_applied(run, run.status, now) if not is_asked_to_run(run, now) else run.status
    message = f"It is a restored copy, and waits to read its original's result from the claim. {cause}"
    status = run.status.with_changes(
        phase=Phase.PENDING, reason=Reason.WAITING, message=shorten(message.strip())
    )
    return with_conditions(run, status.with_changes(restored=_restored_from(run, found=False)), now)


def not_found_status(run: Run, now: datetime) -> RunStatus:
    """The status of a copy whose original is not on the claim. The copy gets an instance of its own."""
    if run.status.result:
        return waiting_status(run, "", now)
    origin = _restored_from(run, found=False)
    message = (
        f"It is a restored copy of {origin.instance}, and has not taken up a result or checkpoints, since "
        f"the claim {names.CLAIM} has none. Nothing was started. Restore the claim, and it takes them up. "
        "A restart before that runs it from its start."
    )
    status = flow_status.with_spec(run, run.status.with_changes(restored=origin), run.spec)
    status = flow_status.with_run_result(status, RunResult(failed(Reason.LOST, message)), now)
    return _with_requests_applied(run, with_restart_ignored(run, status), now)


def is_asked_to_run(run: Run, now: datetime) -> bool:
    """Whether a copy that has found nothing has a request or an edit for an ordinary pass to act on.

    Until then it gets no such pass, so no TTL deletes it.
    """
    applied, is_rewritten = apply_requests(run, run.spec, now), run.status.spec_hash != run.spec.hash
    by_annotation = applied.remove or applied.pass_up or not applied.status.result
    parsed = run.spec.parsed  # Only an ordinary pass has the stored jobs to check a restart against.
    if isinstance(parsed, ChainSpec) and parsed.stored_jobs and has_pending_restart(run, run.status):
        return True
    return bool(by_annotation or will_rerun(run, run.status) or (run.owner and is_rewritten))


def restored_status(run: Run, found: FoundRun, now: datetime) -> RunStatus:
    """The status of a copy whose original is on the claim. That status always has a result."""
    status = _parsed(found.saved, run.kind.status)
    if status is None:
        status = flow_status.with_spec(run, run.kind.status(), run.spec)
    status = status.with_changes(instance=found.saved.instance, restored=_restored_from(run, found=True))
    if isinstance(status, JobStatus):
        status = _with_records(run, status.with_changes(work_dir=found.saved.work), found.steps, now)
    else:
        assert isinstance(status, ChainStatus)
        status = _with_jobs(run, status, found.jobs, now)
    return _with_requests_applied(run, with_restart_ignored(run, status), now)


def chain_instance(job: Job) -> str | None:
    """The instance of the chain that a restored job's original belonged to."""
    is_found = job.status.restored and job.status.restored.found
    return job.status.work_dir if is_found and job.entry and not job.deleting else None


def chain_status_with_job(chain: Chain, job: Job, now: datetime) -> ChainStatus | None:
    """The chain's status with a restored job in its original's place.

    None unless the chain is to own the job.
    """
    status = chain.status
    if chain.deleting or not status.result or chain.instance != chain_instance(job):
        return None
    if not any((entry.name, entry.job) == (job.entry, job.name) for entry in status.jobs):
        return None
    status = status.with_reached(
        e.with_changes(uid=job.uid) if e.name == job.entry else e for e in status.jobs
    )
    return with_conditions(chain, _with_final_result(status, job.status.chain_execution, now), now)


def _restored_from(run: Run, *, found: bool) -> RestoredFrom:
    instance = original_to_find(run)
    assert instance
    return RestoredFrom(instance=instance, generation=run.generation, found=found)


def _with_requests_applied(run: Run, status: RunStatus, now: datetime) -> RunStatus:
    before = replace(run, status=status)
    after = with_audit(before, run.spec, apply_requests(before, run.spec, now).status, Origins(), now)
    return with_conditions(run, after, now)


def _parsed(saved: SavedRun, model: type[flow_status.S]) -> flow_status.S | None:
    try:
        return parse(model, saved.status, "status") if saved.status else None
    except InvalidError:  # As for a damaged status, the attempts' records stand in for it.
        return None


def _with_final_result(status: flow_status.S, execution: int, now: datetime) -> flow_status.S:
    """The status with a result: Failed, Lost, unless it has one for the latest execution.

    `execution` is the last that the claim has a trace of, and the next must have a number of its own.
    """
    if execution > (status.execution or 1):
        return flow_status.with_run_result(status.with_changes(execution=execution), RunResult(OUTDATED), now)
    return status if status.result else flow_status.with_run_result(status, RunResult(UNFINISHED), now)


def _with_records(job: Run, status: JobStatus, steps: dict[str, StepRecords], now: datetime) -> JobStatus:
    """A job's status with what the records show was done after it was saved, so that a restart repeats none
    of that.
    """
    saved_in, reached = status.execution or 1, status.reached
    unseen = {
        name: records.since or status.possibly_begun.get(name, saved_in)
        for name, records in steps.items()
        if name not in reached
    }
    status = status.with_changes(possibly_begun=status.possibly_begun | unseen).with_reached(
        _step_with_records(step, steps.get(step.name), saved_in, now) for step in status.steps
    )
    spec, latest = job.spec.parsed, max((records.execution for records in steps.values()), default=1)
    if isinstance(spec, JobSpec) and spec.chain and spec.chain.execution > status.chain_execution:
        # The copy's spec is later than the status, and must not pass for a new restart of the chain.
        has_acted = latest > saved_in or not status.chain_execution
        status = status.with_changes(
            chain_execution=spec.chain.execution,
            chain_since=spec.chain.since if has_acted else status.chain_since,
        )
    return _with_final_result(status, latest, now)


def _step_with_records(
    step: StepStatus, records: StepRecords | None, saved_in: int, now: datetime
) -> StepStatus:
    if records is None:
        return step
    if records.execution > saved_in:
        # A completed step began again, so a `from` may have cleared those after it too. Only a person knows.
        is_unclear = step.phase is Phase.COMPLETED and not step.again
        step = flow_status.with_result(step, CUT_OFF, now).with_changes(
            since=max(step.since, records.since or 1), handled=False, unrecorded=step.unrecorded or is_unclear
        )
    elif not flow_status.is_underway(step):
        return step
    return step.with_changes(
        start_time=step.start_time or now,
        checkpointed=step.checkpointed or records.since == step.since,
        partitions=step.partitions and step.partitions.with_changes(active=[]),
    )


def _with_jobs(chain: Run, status: ChainStatus, jobs: list[SavedRun], now: datetime) -> ChainStatus:
    """A chain's status with what its jobs did after it was saved."""
    # A job that was active may have done work that the chain never heard of.
    entries = {
        entry.name: entry.with_changes(has_progress=True)
        if entry.uid and flow_status.is_underway(entry)
        else entry
        for entry in status.jobs
    }
    by_job, saved_in = {entry.job: entry.name for entry in status.jobs}, status.execution or 1
    latest, first_unsaved = saved_in, saved_in + bool(status.result)
    known = [(job, _parsed(job, JobStatus) or JobStatus(chain_execution=saved_in)) for job in jobs]
    for job, seen in sorted(known, key=lambda each: each[1].chain_execution):
        if seen.chain_execution >= first_unsaved:
            name = job.entry or by_job.get(job.name) or job.name.removeprefix(f"{chain.name}-")
            entries[name] = _entry_with_job(entries.get(name) or EntryStatus(name=name), job.name, seen, now)
            latest = seen.chain_execution
    return _with_final_result(status.with_reached(entries.values()), latest, now)


def _entry_with_job(entry: EntryStatus, job: str, seen: JobStatus, now: datetime) -> EntryStatus:
    if seen.chain_execution <= (entry.execution or 0):
        return entry.with_changes(has_progress=True) if flow_status.is_underway(entry) else entry
    return flow_status.with_result(entry, CUT_OFF, now).with_changes(
        job=job,
        execution=seen.chain_execution,
        since=max(entry.since, seen.chain_since),
        has_progress=True,
        handled=False,
    )
