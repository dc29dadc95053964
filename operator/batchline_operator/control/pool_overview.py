"""What users are shown of pools: which ones a spec names, and the state that one is in."""

from __future__ import annotations

from batchline_operator.api.chain import ChainTemplate
from batchline_operator.api.job import JobTemplate
from batchline_operator.api.schedule import ScheduleSpec
from batchline_operator.api.status import Condition
from batchline_operator.control.resource import Pool

READY, STARTING = "Ready", "Starting"


def pools_named_by(spec: object) -> list[str]:
    """The pools in which the steps of a job, chain or schedule run. Any other spec names none."""
    if isinstance(spec, ScheduleSpec):
        return pools_named_by(spec.job or spec.chain)
    if isinstance(spec, ChainTemplate):
        return sorted({name for job in spec.templates.values() for name in pools_named_by(job)})
    return sorted(set(spec.pools.values())) if isinstance(spec, JobTemplate) else []


def stall_of(pool: Pool) -> Condition | None:
    """The pool's condition Stalled, if it holds."""
    return _holding(pool, "Stalled")


def state_of(pool: Pool) -> str:
    """READY, STARTING, or the reason why the pool is stalled. An edit that is not yet seen is STARTING."""
    if pool.unreadable:
        return "Unreadable"
    if stall := stall_of(pool):
        return stall.reason
    return (
        READY if _holding(pool, "Ready") and pool.status.observed_generation == pool.generation else STARTING
    )


def trouble_of(pool: Pool) -> str:
    """What keeps the pool's runners from starting, if anything does."""
    stall = stall_of(pool)
    return pool.unreadable or pool.status.message or (stall.message if stall else "")


def limits_of(pool: Pool) -> str:
    """The fewest and most runners that the pool has, such as "1 to 8". Empty if its spec is invalid."""
    spec = pool.spec.parsed
    if isinstance(spec, Exception):
        return ""
    return " to ".join(map(str, sorted({spec.runners.min, spec.runners.limit})))


def _holding(pool: Pool, kind: str) -> Condition | None:
    return next((each for each in pool.status.conditions if (each.type, each.status) == (kind, "True")), None)
