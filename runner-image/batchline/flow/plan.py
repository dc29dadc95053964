"""A plan: the nodes of a job or chain, and the routes between them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import TopologicalSorter

from batchline.flow.results import REJECTED, TIMEOUT, Phase

END = "end"
ONWARD = "*"
"""Where a node of a graph leads: to every node that comes after it."""
FAILED = "FAILED"


@dataclass(frozen=True)
class Transition:
    """One of a node's transitions. It is the plain form of the API's model of the same name."""

    when: str | None = None
    when_end_code: str | None = None
    next: str | None = None
    finish: Phase | None = None
    exit_status: str | None = None
    restart_at: str | None = None

    @property
    def catches_failure(self) -> bool:
        return self.when == FAILED

    def __str__(self) -> str:
        return f"when {self.when!r}" if self.when is not None else f"whenEndCode {self.when_end_code}"


@dataclass(frozen=True)
class Node:
    """A step or split of a job, or an entry or split of a chain."""

    name: str
    next: str | None = None
    transitions: Sequence[Transition] = ()
    split: Sequence[str] = ()
    partitioned: bool = False
    after: Sequence[str] | None = None
    """The nodes that it comes after. None unless its list is a graph, which is one that uses `after`."""
    only_waits: bool = False
    """Whether it is a wait that runs nothing, and so does not count against a chain's `parallelism`."""
    can_time_out: bool = False
    """Whether it is or holds a wait or a poll, so that `when: TIMEOUT` stands for a failure."""
    is_approval: bool = False

    @property
    def routes_by_result(self) -> bool:
        """Whether a result that matches no transition is an error.

        It is if a transition has `next`, unless that transition only takes a failure, or the list is a graph.
        """
        failures = [FAILED, *[TIMEOUT] * self.can_time_out, *[REJECTED] * self.is_approval]
        return self.after is None and any(
            each.next and each.when not in failures for each in self.transitions
        )


@dataclass(frozen=True)
class Plan:
    main: Sequence[Node]
    flows: Mapping[str, Sequence[Node]] = field(default_factory=dict)
    finally_: Sequence[Node] = ()
    noun: str = "step"
    """What messages call a node: "step" or "job"."""

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {node.name: node for nodes in (*self.lists, self.finally_) for node in nodes}

    @property
    def lists(self) -> list[Sequence[Node]]:
        """The main list and each flow's list, without `finally`."""
        return [self.main, *self.flows.values()]

    @cached_property
    def finally_names(self) -> frozenset[str]:
        return frozenset(node.name for node in self.finally_)

    @cached_property
    def splits(self) -> frozenset[str]:
        return frozenset(name for name, node in self.nodes.items() if node.split)

    @cached_property
    def approvals(self) -> list[str]:
        return [name for name, node in self.nodes.items() if node.is_approval]

    @cached_property
    def following(self) -> dict[str, str]:
        """Where each node leads by default: to the next in its list, to END, or in a graph ONWARD."""
        return {
            node.name: ONWARD if node.after is not None else following
            for nodes in (*self.lists, self.finally_)
            for node, following in zip(nodes, [*(each.name for each in nodes[1:]), END], strict=False)
        }

    @cached_property
    def dependents(self) -> dict[str, list[str]]:
        """For each node, the nodes that name it in `after`."""
        found: dict[str, list[str]] = {name: [] for name in self.nodes}
        for node in self.nodes.values():
            for name in node.after or ():
                found[name].append(node.name)
        return found

    @cached_property
    def has_graph(self) -> bool:
        return any(node.after is not None for node in self.nodes.values())

    @cached_property
    def enclosing(self) -> dict[str, tuple[str, str]]:
        """The innermost split and flow that hold each node, by name. Nodes outside any flow are left out."""
        return {
            inner.name: (node.name, flow)
            for node in self.nodes.values()
            for flow in node.split
            for inner in self.flows[flow]
        }

    def joblog_branch(self, name: str) -> tuple[str, ...]:
        """The folder of a step's joblog, within its execution's. Steps that can run at once share none."""
        return self.enclosing.get(name, ()) if self.nodes[name].after is None else (name,)

    def targets(self, node: Node) -> Iterator[str]:
        """The nodes in the node's own list that can come straight after it."""
        if node.after is not None:
            return iter(self.dependents[node.name])
        onward = node.next or self.following[node.name]
        found = [onward] if node.next or not node.routes_by_result else []
        for transition in node.transitions:
            found.append(transition.next or END)
            if transition.finish is Phase.STOPPED:
                found.append(transition.restart_at or onward)
        return (name for name in dict.fromkeys(found) if name != END)

    def in_route_order(self, nodes: Sequence[Node]) -> list[Node]:
        """A list's nodes, each before all that can come after it. Raises graphlib.CycleError."""
        if nodes and nodes[0].name in self._route_orders:
            return self._route_orders[nodes[0].name]
        sorter = TopologicalSorter[str]({node.name: () for node in nodes})
        for node in nodes:
            for target in self.targets(node):
                sorter.add(target, node.name)
        ordered = [self.nodes[name] for name in sorter.static_order()]
        if nodes:
            self._route_orders[nodes[0].name] = ordered
        return ordered

    @cached_property
    def _route_orders(self) -> dict[str, list[Node]]:
        """The lists that have been sorted, by their first nodes. Every evaluation of a graph needs one."""
        return {}

    def with_nested_nodes(self, name: str) -> list[str]:
        """The named node and, if it is a split, every node in its flows, at any depth."""
        found = [name]
        for each in found:
            found.extend(inner.name for flow in self.nodes[each].split for inner in self.flows[flow])
        return found

    def with_enclosing_splits(self, name: str) -> list[str]:
        """The named node and the splits that hold it, innermost first."""
        found = [name]
        while found[-1] in self.enclosing:
            found.append(self.enclosing[found[-1]][0])
        return found

    def can_affect_exit_status(self, name: str, split: str | None = None) -> bool:
        """Whether the node's exit status can become or steer that of `split`, or else that of the run."""
        around = self.with_enclosing_splits(name)
        nodes = [self.nodes[each] for each in around[: around.index(split) if split else None]]
        comes_last = all(self._can_end_its_list(node) for node in nodes)
        # A `finish` gives the run its result, but passes over the split.
        steers = (each.next or each.restart_at or not split for node in nodes for each in node.transitions)
        return comes_last or any(steers)

    def _can_end_its_list(self, node: Node) -> bool:
        onward = node.next or self.following[node.name]
        return onward == END or (onward == ONWARD and not self.dependents[node.name])

    def nodes_after(self, name: str) -> set[str]:
        """The nodes that can follow the named one. Only a `finally` node has `finally` nodes among them."""
        return set().union(*(self._later_in_list.get(each, ()) for each in self.with_enclosing_splits(name)))

    def nodes_before(self, name: str) -> list[str]:
        """The nodes that end before the named one starts, if they run. They are in the spec's order."""
        return self._earlier[name]

    @cached_property
    def _earlier(self) -> dict[str, list[str]]:
        earlier: dict[str, list[str]] = {name: [] for name in self.nodes}
        for name in self.nodes:
            for later in self.nodes_after(name) | (
                set() if name in self.finally_names else self.finally_names
            ):
                earlier[later].append(name)
        return earlier

    @cached_property
    def _later_in_list(self) -> dict[str, set[str]]:
        later: dict[str, set[str]] = {}
        for nodes in (*self.lists, self.finally_):
            for node in reversed(self.in_route_order(nodes)):
                later[node.name] = found = set[str]()
                for target in self.targets(node):
                    if target not in found:
                        found.update(self.with_nested_nodes(target), later[target])
        return later
