"""Finds the nodes that an approval guards: those that no route reaches without it.

Any result is taken as possible for the other nodes, so a node is named only if it is certainly guarded.
`finally` is never guarded.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from batchline.flow.plan import END, ONWARD, Node, Plan, Transition
from batchline.flow.results import WAIT_FAILURES, Phase


class _Ways(NamedTuple):
    """How the flow can leave a node."""

    targets: set[str]
    """Names, ONWARD and END."""
    can_fail: bool
    """Whether it can fail its list in a way that a split's `when: FAILED` would catch."""


def reached_only_through(plan: Plan, name: str, *, approved: bool) -> set[str]:
    """The nodes that can start only once the approval `name` has been given or, unless `approved`, ended."""
    approval = plan.nodes[name]
    first_by_pattern = {each.when: each for each in reversed(approval.transitions)}
    refusals = [first_by_pattern.get(when) for when in WAIT_FAILURES.values() if approved]
    # A `finish: Stopped` leads nowhere here, since a restart asks again.
    ways = _Ways({each.next or ONWARD for each in refusals if each and not each.finish}, can_fail=False)
    guarded = set[str]()
    for holder in plan.with_enclosing_splits(name):
        nodes = plan.flows[plan.enclosing[holder][1]] if holder in plan.enclosing else plan.main
        follow = _follow_list if nodes[0].after is None else _follow_graph
        reached, can_end, can_fail = follow(plan, nodes, holder, ways)
        unreached = {node.name for node in nodes} - reached
        guarded.update(each for outer in unreached for each in plan.with_nested_nodes(outer))
        if holder in plan.enclosing:
            ways = _ways_of_split(plan, plan.nodes[plan.enclosing[holder][0]], can_end, can_fail)
    return guarded


def _follow_list(plan: Plan, nodes: Sequence[Node], holder: str, held: _Ways) -> tuple[set[str], bool, bool]:
    """The nodes that are reached if `holder` has only the ways `held`; whether the list can end; or fail."""
    reached, can_fail = {nodes[0].name}, False
    for node in plan.in_route_order(nodes):
        if node.name in reached:
            ways = held if node.name == holder else _all_ways(plan, node)
            reached, can_fail = reached | ways.targets, can_fail or ways.can_fail
    return reached - {END}, END in reached, can_fail


def _follow_graph(plan: Plan, nodes: Sequence[Node], holder: str, held: _Ways) -> tuple[set[str], bool, bool]:
    """As `_follow_list`. A graph ends without `holder` if an earlier node passes it over or holds it up."""
    before = [_all_ways(plan, node) for node in nodes if holder in plan.nodes_after(node.name)]
    unreached = set() if ONWARD in held.targets else plan.nodes_after(holder)
    can_end = bool(held.targets) or any(END in ways.targets for ways in before)
    return {node.name for node in nodes} - unreached, can_end, any(w.can_fail for w in (held, *before))


def _ways_of_split(plan: Plan, split: Node, can_end: bool, can_fail: bool) -> _Ways:
    """The ways out of a split, one of whose flows can only end or fail as given."""
    if can_end:
        return _all_ways(plan, split)
    catcher = next((each for each in split.transitions if each.catches_failure), None)
    if can_fail and catcher and (catcher.restart_at or not catcher.finish):
        return _Ways(_targets(plan, split, catcher), can_fail=False)
    return _Ways(set(), can_fail and not catcher)


def _all_ways(plan: Plan, node: Node) -> _Ways:
    targets = {node.next or plan.following[node.name]} if node.next or not node.routes_by_result else set()
    targets.update(*(_targets(plan, node, each) for each in node.transitions))
    return _Ways(targets, not (node.is_approval or any(each.catches_failure for each in node.transitions)))


def _targets(plan: Plan, node: Node, transition: Transition) -> set[str]:
    """Where a transition leads, at once or after a restart."""
    following = plan.following[node.name]
    if transition.finish is Phase.STOPPED:
        return {transition.restart_at or node.next or following}
    return set() if transition.finish else {transition.next or following}
