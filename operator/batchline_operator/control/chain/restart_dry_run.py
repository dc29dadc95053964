"""Tries a chain's restart on its jobs without storing anything. restart/refusals.py has the rules."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from batchline.flow.expansion import JOB_FACTS
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import ChainStatus, JobStatus
from batchline_operator.api.step_status import EntryStatus, FlowNodeStatus
from batchline_operator.control.chain import entries
from batchline_operator.control.job.in_chain import apply_chain_restart
from batchline_operator.control.resource import Chain, Job, Spec, canonical
from batchline_operator.control.restart import refusals
from batchline_operator.control.restart.next_execution import with_skipped

TriedJobs = dict[str, tuple[JobStatus, Job]]
"""For each entry whose job would restart: that job's status now, and the job as it would then be."""


def check_restart(
    chain: Chain, jobs: Sequence[Job], now: datetime, following: ChainStatus, options: RestartWith
) -> TriedJobs:
    """Raise RefusedError if the chain's jobs rule out a restart that would give it the status `following`."""
    spec = chain.spec.parsed
    assert isinstance(spec, ChainSpec)
    refusals.check_finally_jobs(chain.status, spec, options)
    return check_jobs(chain, jobs, now, following)


def check_jobs(chain: Chain, jobs: Sequence[Job], now: datetime, following: ChainStatus) -> TriedJobs:
    """Raise RefusedError if a job that has to run under the status `following` could not restart."""
    spec, by_uid, tried = chain.spec.parsed, {job.uid: job for job in jobs if not job.deleting}, TriedJobs()
    assert isinstance(spec, ChainSpec)
    for entry in following.jobs:
        if entry.name in spec.templates and (entry.again or not entry.result):
            job = by_uid.get(entry.uid or "")
            with refusals.as_refusal_of_chain(entry, suggests_skip=not following.only):
                refusals.check_deleted_job(entry, job)
                _check_named_steps(spec, entry, chain.status.reached.get(entry.name), job, now)
                if job and (job.status.result or not entry.restart):
                    restarted = _restarted(replace(chain, status=following), spec, entry, job, now)
                    tried[entry.name] = job.status, restarted
    return tried


def _check_named_steps(
    spec: ChainSpec, entry: EntryStatus, last: FlowNodeStatus | None, job: Job | None, now: datetime
) -> None:
    """Check what ENTRY.STEP asks of a job. One that runs from its start has no results to keep."""
    from_its_start = job is None or not job.status.result or entry.since > job.status.chain_since
    refusals.check_only_in_job(
        entry, job, from_its_start=from_its_start, is_handled=bool(last and last.handled)
    )
    if entry.restart and from_its_start and (entry.restart.from_ or not (job and job.status.result)):
        plan, first = spec.templates[entry.name].plan, JobStatus(execution=1)
        skipped = with_skipped(first, plan, entry.restart.skip, now)
        refusals.check_from(first, skipped, plan, entry.restart.from_)


def _restarted(chain: Chain, spec: ChainSpec, entry: EntryStatus, job: Job, now: datetime) -> Job:
    # Outputs that are yet to be made do not bear on whether the job can restart.
    values = dict.fromkeys([*spec.output_references[entry.name], *JOB_FACTS], "")
    next_entry = entries.new_entry(entry, entry.name, chain.status.execution or 1)
    job = replace(job, spec=Spec(JobSpec, canonical(entries.job_spec(chain, spec, next_entry, values))))
    return replace(job, status=apply_chain_restart(job, now))
