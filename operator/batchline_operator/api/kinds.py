"""The custom resource kinds, each with its names and models."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

from batchline_operator.api.base import Model
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.pool import PoolSpec, PoolStatus
from batchline_operator.api.queue import QueueSpec, QueueStatus
from batchline_operator.api.run_status import ChainStatus, JobStatus, RunStatus
from batchline_operator.api.schedule import ScheduleSpec, ScheduleStatus
from batchline_operator.api.status import ResourceStatus

SpecT = TypeVar("SpecT", bound=Model, covariant=True)
StatusT = TypeVar("StatusT", bound=ResourceStatus, covariant=True)

NAME_LENGTH = 63  # The name is a label on what it owns.


@dataclass(frozen=True)
class Kind(Generic[SpecT, StatusT]):
    name: str
    plural: str
    short_name: str
    description: str
    spec: type[SpecT]
    status: type[StatusT]


JOB = Kind(
    "BatchJob",
    "batchjobs",
    "bj",
    "A batch application's steps, with an end code and a joblog.",
    JobSpec,
    JobStatus,
)
CHAIN = Kind(
    "BatchChain", "batchchains", "bc", "Jobs that run in order, or by their results.", ChainSpec, ChainStatus
)
SCHEDULE = Kind(
    "BatchSchedule",
    "batchschedules",
    "bs",
    "A stored job or chain, which starts on time or on demand.",
    ScheduleSpec,
    ScheduleStatus,
)
QUEUE = Kind(
    "BatchQueue", "batchqueues", "bq", "A limit on how many jobs run at once.", QueueSpec, QueueStatus
)
POOL = Kind(
    "BatchPool", "batchpools", "bp", "Runners that are up and waiting for jobs.", PoolSpec, PoolStatus
)

RUN_KINDS: dict[str, Kind[FlowSpec, RunStatus]] = {JOB.name: JOB, CHAIN.name: CHAIN}
KINDS: dict[str, Kind[Model, ResourceStatus]] = {
    **RUN_KINDS,
    SCHEDULE.name: SCHEDULE,
    QUEUE.name: QUEUE,
    POOL.name: POOL,
}
