"""Finds a graph's critical path: the steps or entries that have decided how long an execution takes."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import NamedTuple

from batchline.flow.plan import Plan
from batchline.flow.results import Reason
from batchline_operator.api.run_status import RunStatus

NEVER, NOT_YET = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)


class _Way(NamedTuple):
    """A way through the graph to a node. Of two ways, the greater is the more critical."""

    end: datetime
    remaining: int
    """For a way that has not ended: the most nodes that follow it, one after another."""
    ready: datetime
    """When the node had nothing more to wait for."""
    length: int
    names: tuple[str, ...]


def critical_path(status: RunStatus, plan: Plan) -> list[str]:
    """The path, in order. It is empty unless the main list is a graph, and something in it has run.

    It leads to the node that ended last, and each node on it is the last that the next one waited for. While
    nodes are under way, it leads to the one that the longest line of others has yet to follow, and of
    several such to the one that was ready last.
    """
    if not plan.main or plan.main[0].after is None:
        return []
    ordered, reached = plan.in_route_order(plan.main), status.reached
    remaining: dict[str, int] = {}
    for node in reversed(ordered):
        remaining[node.name] = max((remaining[name] + 1 for name in plan.dependents[node.name]), default=0)
    ways: dict[str, _Way] = {}
    ran: list[_Way] = []
    for node in ordered:
        before = max((ways[name] for name in node.after or () if name in ways), default=None)
        names, own = (*(before.names if before else ()), node.name), reached.get(node.name)
        if own and own.phase and own.execution == status.execution and own.reason is not Reason.SKIPPED:
            end, left = (own.completion_time or NEVER, 0) if own.result else (NOT_YET, remaining[node.name])
            ways[node.name] = _Way(end, left, before.end if before else NEVER, len(names), names)
            ran.append(ways[node.name])
        elif before:  # A result that a restart kept or skipped takes no time, but is passed in its turn.
            ways[node.name] = before._replace(length=len(names), names=names)
    return list(max(ran).names) if ran else []
