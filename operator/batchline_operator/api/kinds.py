"""The kinds of resource."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import ChainStatus, JobStatus, RunStatus

SpecT = TypeVar("SpecT", bound=FlowSpec, covariant=True)
StatusT = TypeVar("StatusT", bound=RunStatus, covariant=True)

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
KINDS: dict[str, Kind[FlowSpec, RunStatus]] = {JOB.name: JOB, CHAIN.name: CHAIN}
