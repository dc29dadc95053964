"""Which runs belong to a schedule, a queue or a pool, and which of them come first.

Each function is given the objects of one namespace.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

from batchline_operator.api.run_status import JobStatus
from batchline_operator.control.pool_overview import pools_named_by
from batchline_operator.control.queue.decide import waiting_in
from batchline_operator.control.resource import Job, Pool, Queue, Run


def jobs_among(runs: Sequence[Run]) -> list[Job]:
    return [cast(Job, run) for run in runs if isinstance(run.status, JobStatus)]


def runs_of_schedule(name: str, runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.schedule and run.schedule.name == name and not run.owner]


def jobs_of_queue(name: str, jobs: Sequence[Job]) -> list[Job]:
    """The jobs that have or had a place in the queue, and those with none that name it."""
    return [
        job
        for job in jobs
        if name == (job.status.queue.name if job.status.queue else job.spec.data.get("queue"))
    ]


def jobs_of_pool(name: str, jobs: Sequence[Job]) -> list[Job]:
    # The test of the text spares parsing most specs.
    return [job for job in jobs if f'"{name}"' in job.spec.text and name in pools_named_by(job.spec.parsed)]


def queue_waiters(queue: Queue, jobs: Sequence[Job]) -> list[Job]:
    return waiting_in(queue, jobs, queue.status.admitted)


def queue_order(queue: Queue, jobs: Sequence[Job]) -> list[Job]:
    """The jobs that hold a place, and then those that wait, in the order in which they will get one."""
    holders = {each.instance for each in queue.status.admitted}
    return [job for job in jobs if job.instance in holders] + queue_waiters(queue, jobs)


def pool_order(pool: Pool, jobs: Sequence[Job]) -> list[Job]:
    """The first jobs that wait for a runner, in the order in which they will get one."""
    by_name = {job.name: job for job in jobs}
    return [by_name[name] for name in pool.status.waiting_jobs if name in by_name]
