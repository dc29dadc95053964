"""Gates: what a restart does where a transition ended the last execution.

A `finish: Stopped` that has fired is passed from then on, unless the step or job that decided it runs again.
In that case the new result is routed, so a gate stops each execution until its result changes.
"""

from __future__ import annotations

from batchline.flow.plan import Plan, Transition
from batchline.flow.results import Phase, Reason
from batchline.flow.routing import route
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.step_status import FlowNodeStatus


def passed_by_restart_at(last: RunStatus, plan: Plan) -> set[str]:
    """The nodes whose fired stop has a `restartAt`, and those within them. They run again only if asked."""
    reached, passed = last.reached, set[str]()
    for name in last.fired_stops:
        if name in plan.nodes and name in reached:
            transition = _transition_taken(reached[name], plan)
            if transition and transition.restart_at:
                passed.update(plan.with_nested_nodes(name))
    return passed


def still_fired(last: RunStatus, plan: Plan, running_again: set[str]) -> list[str]:
    """The fired stops that the next execution passes. A node that runs again is routed by its new result."""
    return [
        name
        for name in last.fired_stops
        if name in plan.nodes
        and not any(
            _decides(last, plan, each, name)
            for each in running_again.intersection(plan.with_nested_nodes(name))
        )
    ]


def is_rechecked(node: FlowNodeStatus, spec: FlowSpec, last: RunStatus) -> bool:
    """Whether a chain's job runs again because it is a gate, and its result stopped or failed the chain.

    That includes a stop that has not fired, since another branch's failure or stop came before it.
    """
    if not isinstance(spec, ChainSpec) or node.reason is Reason.SKIPPED:
        return False
    plan, reached = spec.plan, last.reached
    ended_on_it = any(
        _decides(last, plan, node.name, name)
        for name in plan.with_enclosing_splits(node.name)
        if name in last.fired_stops or (name in reached and _ends_the_run(reached[name], plan))
    )
    return ended_on_it and node.name in spec.templates and spec.templates[node.name].is_gate


def is_failed_by_transition(node: FlowNodeStatus) -> bool:
    return node.phase is Phase.FAILED and node.reason is Reason.TRANSITION


def _ends_the_run(node: FlowNodeStatus, plan: Plan) -> bool:
    """Whether a transition has failed the node, or asks for a stop on its result."""
    if is_failed_by_transition(node):
        return True
    taken = _transition_taken(node, plan)
    return node.phase is Phase.COMPLETED and taken is not None and taken.finish is Phase.STOPPED


def _transition_taken(node: FlowNodeStatus, plan: Plan) -> Transition | None:
    result = node.result
    return route(plan.nodes[node.name], result, plan.following[node.name]).transition if result else None


def _decides(last: RunStatus, plan: Plan, name: str, outer: str) -> bool:
    """Whether a node bears on the result of `outer`, which is the node itself or a split around it.

    A node that only prepares for others does not, so running it again cannot change what stopped the run.
    """
    node = last.reached.get(name)
    return plan.can_affect_exit_status(name, outer) or bool(node and node.end_code)
