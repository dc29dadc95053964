"""Decides whether a run has ended for good, which for a chain's job also depends on the chain."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from batchline.flow.results import Reason
from batchline_operator.api.kinds import CHAIN
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.api.step_status import EntryStatus
from batchline_operator.control import finished_runs
from batchline_operator.control.owned_objects import Manifest
from batchline_operator.control.requests import has_pending_restart
from batchline_operator.control.resource import Run
from batchline_operator.remote.lookup import NotFoundError, refetch_manifest, run_of
from batchline_operator.remote.session import Session, collection_of
from batchline_operator.remote.watching import wait_until

UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:]+Z")


def what_it_waits_for(status: RunStatus) -> str:
    """The run's message, less a poll's next time, so that it can be shown once and not at each look."""
    return UTC_TIME.sub("", status.message) if status.reason is Reason.AWAITING else status.message


def may_run_again(job: Run, chain: Run) -> bool:
    """Whether a pending or running restart of the chain may still restart this job, which has ended."""
    assert job.owner
    assert isinstance(job.status, JobStatus)
    if has_pending_restart(chain, chain.status):
        return True
    if chain.status.result or job.status.chain_execution == chain.status.execution:
        return False
    entry = chain.status.reached.get(job.owner.entry)
    return isinstance(entry, EntryStatus) and (entry.again or not entry.result)


async def has_ended(session: Session, run: Run) -> bool:
    """Whether the run is over for good, with no restart pending for it or its chain. Does not wait."""
    if not finished_runs.has_ended(run, run.status):
        return False
    chain = await chain_of(session, run)
    return chain is None or (not may_run_again(run, chain) and await _is_unchanged(session, run))


async def wait_until_ended(session: Session, run: Run, on_change: Callable[[Run], None]) -> Manifest:
    """Wait until the run is over for good, and return its manifest. `on_change` gets each version seen."""

    def ended(now: Run) -> bool:
        on_change(now)
        return finished_runs.has_ended(now, now.status)

    while True:
        run = run_of(manifest := await wait_until(session, run, ended))
        chain = await chain_of(session, run)
        if chain and may_run_again(run, chain):
            session.notify(f"{run.name}: Waiting for the restart of its chain, {chain.name}.")
            await wait_until(session, chain, partial(_will_not_run_again, run))
        elif chain is None or await _is_unchanged(session, run):
            return manifest


async def chain_of(session: Session, run: Run) -> Run | None:
    """The chain that owns the job. None if there is no such chain, or it is being deleted."""
    if run.owner is None:
        return None
    get = partial(session.client.get, collection_of(CHAIN.name), run.namespace, run.owner.name)
    chain = run_of(manifest) if (manifest := await session.with_retries(get)) else None
    return chain if chain and chain.uid == run.owner.uid and not chain.deleting else None


def _will_not_run_again(job: Run, chain: Run) -> bool:
    return not may_run_again(job, chain)


async def _is_unchanged(session: Session, job: Run) -> bool:
    """Whether the job is still as it was read. Its chain was read later, and may have restarted it since."""
    with suppress(NotFoundError):  # The job was deleted with its chain, as by a TTL.
        return (
            run_of(await session.with_retries(partial(refetch_manifest, session, job))).version == job.version
        )
    return True
