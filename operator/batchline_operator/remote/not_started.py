"""Says why each step or entry of a run has not started: what it waits for, or what keeps it from running."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from batchline.flow.engine import FlowPosition
from batchline.flow.plan import END, Plan
from batchline.flow.results import Phase
from batchline.flow.routing import route
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import RunStatus
from batchline_operator.control.flow_status import apply_routing

PASSED_OVER, HELD_UP = "Passed over", "Held up"
NAMES_SHOWN = 6


@dataclass(frozen=True)
class NotStarted:
    state: str
    """PASSED_OVER, HELD_UP, or empty if it may yet start."""
    cause: str
    """Such as "waits for claims" or "held up by rates"."""


def explain(status: RunStatus, spec: FlowSpec) -> dict[str, NotStarted]:
    """The nodes that `after` or a chain's `parallelism` keeps from starting, by name."""
    plan, limit = spec.plan, spec.parallelism if isinstance(spec, ChainSpec) else None
    if not (status.execution and (plan.has_graph or limit)):
        return {}
    _, position = apply_routing(status, plan, datetime.now(UTC))
    found: dict[str, NotStarted] = {}
    if not (status.result or status.stop):
        for node in plan.nodes.values():
            if pending := [name for name in node.after or () if name not in position.judged]:
                found[node.name] = NotStarted("", f"waits for {listed(pending)}")
        for name in position.due if limit else ():
            found[name] = NotStarted("", f"waits for room, since parallelism is {limit}")
    for state, names in ((HELD_UP, status.held_up), (PASSED_OVER, status.passed_over)):
        for name, causes in _causes(plan, position, names, state).items():
            found[name] = NotStarted(state, f"{state.lower()} by {listed(causes)}" if causes else "")
    return found


def listed(names: Sequence[str]) -> str:
    """The first few names, with a count of the rest."""
    more = len(names) - NAMES_SHOWN
    return ", ".join(names) if more < 2 else f"{', '.join(names[:NAMES_SHOWN])} and {more} more"


def _causes(plan: Plan, position: FlowPosition, names: Sequence[str], state: str) -> dict[str, list[str]]:
    """For each of the names, the nodes before it whose results have put it in this state."""
    causes: dict[str, list[str]] = {name: [] for name in names if name in plan.nodes}
    for source in position.judged:
        if plan.nodes[source].after is not None and _effect_of(plan, position, source) == state:
            for name in plan.nodes_after(source) & causes.keys():
                causes[name].append(source)
    return causes


def _effect_of(plan: Plan, position: FlowPosition, name: str) -> str | None:
    result = position.judged[name]
    way = route(plan.nodes[name], result, plan.following[name])
    if way.next not in (None, END):
        return None
    return PASSED_OVER if way.transition or result.phase is Phase.COMPLETED else HELD_UP
