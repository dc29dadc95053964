"""What a step has cost, as its status has it. The docstrings are the CRDs' descriptions."""

from __future__ import annotations

from batchline.flow.usage import Usage
from batchline_operator.api.status_model import StatusModel


class UsageStatus(StatusModel):
    """The cost of this execution's attempts that have ended, with their child processes."""

    peak_memory_bytes: int
    """The most memory that one attempt held at once."""
    memory_limit_bytes: int | None = None
    """The memory limit that applied to that attempt."""
    cpu_seconds: float = 0
    """The attempts' CPU time, added up."""
    seconds: float = 0
    """How long the attempts ran, added up."""
    items: int | None = None
    """How many items they got through, by batchline.process or job.progress."""

    @property
    def usage(self) -> Usage:
        return Usage(**dict(self))


def total_usage(*parts: UsageStatus | Usage | None) -> UsageStatus | None:
    """The highest peak, and the sums of the rest. None if nothing was measured."""
    total: Usage | None = None
    for part in filter(None, parts):
        usage = part if isinstance(part, Usage) else part.usage
        total = total.plus(usage) if total else usage
    return UsageStatus(**total.rounded()._asdict()) if total else None
