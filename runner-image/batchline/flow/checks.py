"""Validates a plan: finds duplicate names, unknown targets, cycles and nodes that can never run."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from graphlib import CycleError

from batchline.flow.plan import END, Node, Plan

Place = tuple[str | int, ...]
"""The path to a field in the spec, as keys and list indexes."""

SPLIT_DEPTH = 20


@dataclass(frozen=True)
class Problem:
    message: str
    place: Place


def suggestion(word: str, known: Collection[str]) -> str:
    """A "; did you mean ...?" to append to a message, or "" if no known name is close to the word."""
    by_lower_case = {name.lower(): name for name in known}
    close = get_close_matches(word.lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[close[0]]}?" if close else ""


def node_lists_with_places(plan: Plan) -> list[tuple[Place, Sequence[Node]]]:
    """The main list, each flow's list and `finally`, each with its place in the spec."""
    key = f"{plan.noun}s"
    flows = [(("flows", index, key), nodes) for index, nodes in enumerate(plan.flows.values())]
    return [((key,), plan.main), *flows, (("finally",), plan.finally_)]


def first_problem(plan: Plan) -> Problem | None:
    # Each check relies on those before it.
    checks = (
        _duplicate_names,
        _split_problems,
        _misused_targets,
        _unknown_targets,
        _cycles,
        _unreachable_nodes,
    )
    return next((problem for check in checks for problem in check(plan)), None)


def _nodes_with_places(plan: Plan) -> Iterator[tuple[Place, Node, Sequence[Node]]]:
    return (
        ((*place, index), node, nodes)
        for place, nodes in node_lists_with_places(plan)
        for index, node in enumerate(nodes)
    )


def _duplicate_names(plan: Plan) -> Iterator[Problem]:
    seen = set()
    for place, node, _ in _nodes_with_places(plan):
        if node.name in seen:
            yield Problem(f"the name {node.name} is used twice", (*place, "name"))
        seen.add(node.name)


def _split_problems(plan: Plan) -> Iterator[Problem]:
    used = set()
    for place, node, _ in _nodes_with_places(plan):
        for index, flow in enumerate(node.split):
            if flow not in plan.flows:
                yield Problem(
                    f"there is no flow {flow}{suggestion(flow, plan.flows)}", (*place, "split", index)
                )
            if flow in used:
                yield Problem(
                    f"flow {flow} is in a split already, and would run twice", (*place, "split", index)
                )
            used.add(flow)
    reached, level = set(), list(plan.main)
    for _depth in range(SPLIT_DEPTH):
        flows = [flow for node in level for flow in node.split]
        reached.update(flows)
        level = [node for flow in flows for node in plan.flows[flow]]
    for index, flow in enumerate(plan.flows):
        if flow not in reached:
            deep = any(flow in node.split for node in level)
            cause = f"splits nest deeper than {SPLIT_DEPTH}" if deep else "no split that can run names it"
            yield Problem(f"flow {flow} is never reached: {cause}", ("flows", index))


def _misused_targets(plan: Plan) -> Iterator[Problem]:
    """A graph's only target is `end`, and elsewhere a transition must have a target."""
    only_end = "in a list that uses `after`, the only target is `next: end`; use `after` for the order"
    for place, node, _ in _nodes_with_places(plan):
        if node.after is not None and node.next not in (None, END):
            yield Problem(only_end, (*place, "next"))
        for index, each in enumerate(node.transitions):
            if node.after is None and not (each.next or each.finish):
                message = "set exactly one of next and finish; only a list that uses `after` can do without"
                yield Problem(message, (*place, "transitions", index))
            if node.after is not None and (each.restart_at or each.next not in (None, END)):
                yield Problem(only_end, (*place, "transitions", index, "next" if each.next else "restartAt"))


def _unknown_targets(plan: Plan) -> Iterator[Problem]:
    for place, node, nodes in _nodes_with_places(plan):
        names = dict.fromkeys(each.name for each in nodes)
        targets: list[tuple[str | None, Place]] = [(node.next, ("next",))]
        for index, transition in enumerate(node.transitions):
            targets.append((transition.next, ("transitions", index, "next")))
            targets.append((transition.restart_at, ("transitions", index, "restartAt")))
        targets += [(name, ("after", index)) for index, name in enumerate(node.after or ())]
        for target, field in targets:
            if target is None or (target == END and field[0] != "after") or target in names:
                continue
            if target in plan.nodes:
                rule = "comes only after those in" if field[0] == "after" else "routes within"
                yield Problem(f"{target} is in another list; a {plan.noun} {rule} its own", place + field)
            known = names.keys() - {node.name} if field[0] == "after" else [*names, END]
            yield Problem(f"there is no {plan.noun} {target}{suggestion(target, known)}", place + field)


def _cycles(plan: Plan) -> Iterator[Problem]:
    for place, nodes in node_lists_with_places(plan):
        try:
            plan.in_route_order(nodes)
        except CycleError as error:
            cycle = error.args[1]
            members = [index for index, node in enumerate(nodes) if node.name in cycle]
            # A graph's first member is the one that names a later node, which closes the cycle.
            field: Place = (members[-1],) if nodes[0].after is None else (members[0], "after")
            yield Problem(f"{' -> '.join(cycle)} is a cycle", (*place, *field))


def _unreachable_nodes(plan: Plan) -> Iterator[Problem]:
    for place, nodes in node_lists_with_places(plan)[:-1]:
        reachable = {nodes[0].name, *plan.nodes_after(nodes[0].name)}
        for index, node in enumerate(nodes):
            if node.after is None and node.name not in reachable:
                yield Problem(f"{plan.noun} {node.name} is never reached", (*place, index))
            for name in node.after or ():
                if _always_ends_its_branch(plan.nodes[name]):
                    message = f"{plan.noun} {node.name} is never reached, since {name} has `next: end`"
                    yield Problem(message, (*place, index))


def _always_ends_its_branch(node: Node) -> bool:
    return node.next == END and all(each.next or each.finish for each in node.transitions)
