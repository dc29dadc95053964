"""What a restart makes of a `finish: Stopped` that has fired."""

from __future__ import annotations

from batchline.flow.plan import Plan
from batchline.flow.routing import route
from batchline_operator.api.status import RunStatus


def passed_by_restart_at(last: RunStatus, plan: Plan) -> set[str]:
    """The nodes whose stop has a `restartAt`, and those within them. They do not run again unasked."""
    reached, passed = last.reached, set[str]()
    for name in last.fired_stops:
        if name in plan.nodes and name in reached and (result := reached[name].result):
            transition = route(plan.nodes[name], result, plan.following[name]).transition
            if transition and transition.restart_at:
                passed.update(plan.within(name))
    return passed


def still_fired(last: RunStatus, plan: Plan, running_again: set[str]) -> list[str]:
    """The stops that the next execution passes. A node that runs again is routed by its new result."""
    return [
        name
        for name in last.fired_stops
        if name in plan.nodes
        and not any(decides(last, plan, each, name) for each in running_again.intersection(plan.within(name)))
    ]


def decides(last: RunStatus, plan: Plan, name: str, outer: str) -> bool:
    """Whether a node bears on the result of `outer`, which is itself or a split around it.

    One that only prepares for others does not, so running it again cannot change what stopped the run.
    """
    node = last.reached.get(name)
    return plan.can_decide(name, outer) or bool(node and node.end_code)
