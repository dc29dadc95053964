"""What a job that belongs to a chain takes from it."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from batchline.flow.results import Phase
from batchline.protocol.report import shorten
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import JobStatus
from batchline_operator.control.requests import AppliedRequests, apply_requests
from batchline_operator.control.resource import Chain, Job, Spec
from batchline_operator.control.restart.next_execution import restarted_status, with_skipped
from batchline_operator.control.restart.refusals import RefusedError


def apply_job_requests(
    job: Job, spec: Spec[JobSpec], chain: Chain | None, now: datetime
) -> AppliedRequests[JobStatus] | None:
    """Act on what the job's chain and annotations ask. None if the job is to be left alone."""
    if job.deleting or _awaits_its_chain(job, chain):
        return None
    if chain and job.status.phase is None:  # Its jobs share one work folder.
        job = replace(job, status=job.status.with_changes(work_dir=chain.instance))
    return apply_requests(replace(job, status=_followed_or_refused(job, now)), spec, now)


def _awaits_its_chain(job: Job, chain: Chain | None) -> bool:
    """A job starts only once its chain has its UID on record, so one that is not has done nothing."""
    if job.owner is None or job.status.phase is not None:
        return False
    return chain is None or not any(entry.uid == job.uid for entry in chain.status.jobs)


def _followed_or_refused(job: Job, now: datetime) -> JobStatus:
    """As `apply_chain_restart`, with a refusal recorded in the status for the chain to read."""
    try:
        return apply_chain_restart(job, now)
    except RefusedError as error:
        if job.status.phase is None:  # It must not begin without the skips that were asked for.
            raise
        answered = job.status.with_changes(chain_execution=job.spec.data["chain"]["execution"])
        return answered.with_changes(chain_refusal=shorten(f"It cannot be restarted: {error}."))


def apply_chain_restart(job: Job, now: datetime) -> JobStatus:
    """Restart a finished job whose chain has come to it again. Raises RefusedError."""
    status, now = job.status, now.replace(microsecond=0)
    if not job.owner or status.spec_hash == job.spec.hash or (status.phase and not status.result):
        return status
    spec = job.spec.parsed
    if not isinstance(spec, JobSpec) or spec.chain is None or spec.chain.execution <= status.chain_execution:
        return status
    link = spec.chain
    if status.phase is None:  # A restart of the chain can skip steps of a job that has never run.
        return with_skipped(status.with_changes(execution=1), spec.plan, link.skip, now)
    answered, afresh = (
        status.with_changes(chain_execution=link.execution, chain_refusal=None),
        link.since > status.chain_since,
    )
    if status.phase is Phase.COMPLETED and not (afresh or link.from_ or spec.is_gate):
        with_skipped(
            status, spec.plan, link.skip, now
        )  # It has nothing to skip, but a misspelt name is refused.
        return answered
    options = RestartWith.model_validate({"skip": link.skip, "from": link.from_})
    return restarted_status(answered, job.spec, options, now, afresh=afresh)
