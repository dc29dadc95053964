"""Shows which BatchSchedules a spec names that do not exist, long before a run comes to need them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeVar

from batchline_operator.api.base import Model
from batchline_operator.api.chain import ChainTemplate
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.status import NotifyingStatus
from batchline_operator.control.resource import Spec

N = TypeVar("N", bound=NotifyingStatus)

ScheduleExists = Callable[[str], bool]
"""Says whether the namespace has a BatchSchedule with this name."""


def with_missing_schedules(status: N, spec: Spec[Model], exists: ScheduleExists) -> N:
    """The status of a schedule or a run, with `missingSchedules` set. A run that has ended needs none."""
    has_ended = isinstance(status, RunStatus) and status.result
    missing = [] if has_ended else [name for name in _named_by(spec) if not exists(name)]
    return status if missing == status.missing_schedules else status.with_changes(missing_schedules=missing)


@lru_cache(maxsize=256)
def _named_by(spec: Spec[Model]) -> list[str]:
    parsed = spec.parsed
    return sorted(set(_names(parsed.job or parsed.chain if isinstance(parsed, ScheduleSpec) else parsed)))


def _names(flow: object) -> Iterator[str]:
    if isinstance(flow, JobTemplate):
        yield from (wait.schedule for wait in flow.waits.values() if wait.schedule)
    elif isinstance(flow, ChainTemplate):
        yield from flow.stored_jobs.values()
        yield from (wait.schedule for wait in flow.waits.values() if wait.schedule)
        yield from (name for job in flow.templates.values() for name in _names(job))
