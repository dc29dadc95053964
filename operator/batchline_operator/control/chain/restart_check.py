"""Refuses a chain's restart that one of its jobs could not follow."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from batchline.flow.expansion import JOB_FACTS
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import ChainStatus, EntryStatus, JobStatus
from batchline_operator.control.chain import entries
from batchline_operator.control.job.in_chain import apply_chain_restart
from batchline_operator.control.resource import Chain, Job, Spec, canonical
from batchline_operator.control.restart.next_execution import check_first_run
from batchline_operator.control.restart.refusals import RefusedError


def check_restart(
    chain: Chain, jobs: Sequence[Job], now: datetime, following: ChainStatus, options: RestartWith
) -> None:
    """Raises RefusedError. A `finally` job starts afresh, so it cannot itself refuse to repeat a step."""
    spec = chain.spec.parsed
    assert isinstance(spec, ChainSpec)
    for entry in chain.status.jobs:
        is_asked = options.from_ or entry.name in options.skip
        if entry.unrecorded and entry.name in spec.plan.final and not is_asked:
            raise RefusedError(
                f"a step of its job {entry.name} had finished when its pod was lost, so running it would "
                f"repeat its work. Check that work. Then name {entry.name} in `skip` or in `from`"
            )
    check_jobs(chain, jobs, now, following)


def check_jobs(chain: Chain, jobs: Sequence[Job], now: datetime, following: ChainStatus) -> None:
    """Raises RefusedError. `following` is the status that the restart would give the chain."""
    spec, by_uid = chain.spec.parsed, {job.uid: job for job in jobs if not job.deleting}
    assert isinstance(spec, ChainSpec)
    for entry in following.jobs:
        if entry.name in spec.templates and (entry.again or not entry.result):
            try:
                _check_job(replace(chain, status=following), spec, entry, by_uid.get(entry.uid or ""), now)
            except RefusedError as error:
                raise RefusedError(
                    f"its job {entry.name} cannot be restarted: {error}. "
                    f"To go on without that job, name {entry.name} in `skip`"
                ) from None


def _check_job(chain: Chain, spec: ChainSpec, entry: EntryStatus, job: Job | None, now: datetime) -> None:
    if job is None and entry.has_progress:
        raise RefusedError(
            "its BatchJob was deleted, with the record of what it had done. "
            f"To run all of it again, name {entry.name} in `from`"
        )
    if entry.restart and (job is None or not job.status.result):
        plan = spec.templates[entry.name].plan
        check_first_run(JobStatus(execution=1), plan, entry.restart, now)
    elif job:
        # Outputs that are yet to be made do not bear on whether the job can restart.
        values = dict.fromkeys([*spec.output_references[entry.name], *JOB_FACTS], "")
        opened = entries.new_entry(entry, entry.name, chain.status.execution or 1)
        given = Spec(JobSpec, canonical(entries.job_spec(chain, spec, opened, values)))
        apply_chain_restart(replace(job, spec=given), now)
