"""Applies a job's requests, and the starts and restarts that its chain asks for."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from batchline.flow.results import Phase
from batchline.protocol.report import shorten
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus
from batchline_operator.control.requests import AppliedRequests, apply_requests
from batchline_operator.control.resource import Chain, Job, Spec
from batchline_operator.control.restart.next_execution import restarted_status, with_skipped
from batchline_operator.control.restart.refusals import RefusedError


def apply_job_requests(
    job: Job, spec: Spec[JobSpec], chain: Chain | None, now: datetime, *, has_policy: bool = False
) -> AppliedRequests[JobStatus] | None:
    """Apply what the job's chain and annotations ask. None if it is being deleted or awaits its chain."""
    if job.deleting or _awaits_its_chain(job, chain):
        return None
    if chain and job.status.phase is None:  # Its jobs share one work folder.
        job = replace(job, status=job.status.with_changes(work_dir=chain.instance))
    return apply_requests(
        replace(job, status=_restarted_or_refused(job, now)), spec, now, has_policy=has_policy, chain=chain
    )


def _awaits_its_chain(job: Job, chain: Chain | None) -> bool:
    """Whether a chain's new job must wait for the chain to record its UID.

    The chain can then be sure that a job whose UID it has not recorded has done nothing.
    """
    if job.owner is None or job.status.phase is not None:
        return False
    return chain is None or not any(entry.uid == job.uid for entry in chain.status.jobs)


def _restarted_or_refused(job: Job, now: datetime) -> JobStatus:
    """As `apply_chain_restart`, but a refusal is recorded in the status for the chain to read."""
    try:
        return apply_chain_restart(job, now)
    except RefusedError as error:
        if job.status.phase is None:  # It must not begin without the skips that were asked for.
            raise
        answered = job.status.with_changes(chain_execution=job.spec.data["chain"]["execution"])
        return answered.with_changes(chain_refusal=shorten(f"It cannot be restarted: {error}."))


def apply_chain_restart(job: Job, now: datetime) -> JobStatus:
    """Restart a finished job that its chain has reached again. Raises RefusedError."""
    status, now = job.status, now.replace(microsecond=0)
    if not job.owner or status.spec_hash == job.spec.hash or (status.phase and not status.result):
        return status
    spec = job.spec.parsed
    if not isinstance(spec, JobSpec) or spec.chain is None or spec.chain.execution <= status.chain_execution:
        return status
    from_chain = spec.chain
    if status.phase is None:  # A restart of the chain can skip steps of a job that has never run.
        return with_skipped(status.with_changes(execution=1), spec.plan, from_chain.skip, now)
    answered, afresh = (
        status.with_changes(chain_execution=from_chain.execution, chain_refusal=None),
        from_chain.since > status.chain_since,
    )
    if status.phase is Phase.COMPLETED and not (
        afresh or from_chain.from_ or from_chain.only or spec.is_gate
    ):
        # It has nothing to skip, but a misspelt name is refused.
        with_skipped(status, spec.plan, from_chain.skip, now)
        return answered
    options = RestartWith.model_validate(
        {"skip": from_chain.skip, "from": from_chain.from_, "only": from_chain.only}
    )
    return restarted_status(answered, job.spec, options, now, afresh=afresh)
