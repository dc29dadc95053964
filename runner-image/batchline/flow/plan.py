"""A plan: the nodes of a job or chain, and the routes between them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from batchline.flow.results import Phase

END = "end"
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

    @property
    def routes_by_result(self) -> bool:
        """Whether a transition other than `when: FAILED` has `next`."""
        return any(transition.next and not transition.catches_failure for transition in self.transitions)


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
    def following(self) -> dict[str, str]:
        """The next node in each node's list, or END, by name."""
        return {
            node.name: nodes[index + 1].name if index + 1 < len(nodes) else END
            for nodes in (*self.lists, self.finally_)
            for index, node in enumerate(nodes)
        }

    @cached_property
    def enclosing(self) -> dict[str, tuple[str, str]]:
        """The innermost split and flow that hold each node, by name. Nodes outside any flow are left out."""
        return {
            inner.name: (node.name, flow)
            for node in self.nodes.values()
            for flow in node.split
            for inner in self.flows[flow]
        }

    def targets(self, node: Node) -> Iterator[str]:
        """The nodes in the node's own list that can come straight after it."""
        onward = node.next or self.following[node.name]
        found = [onward] if node.next or not node.routes_by_result else []
        for transition in node.transitions:
            found.append(transition.next or END)
            if transition.finish is Phase.STOPPED:
                found.append(transition.restart_at or onward)
        return (name for name in dict.fromkeys(found) if name != END)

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
        comes_last = all((node.next or self.following[node.name]) == END for node in nodes)
        # A `finish` gives the run its result, but passes over the split.
        steers = (each.next or each.restart_at or not split for node in nodes for each in node.transitions)
        return comes_last or any(steers)

    def nodes_after(self, name: str) -> set[str]:
        """Every node outside `finally` that can start once the named node has ended."""
        starts = self.with_enclosing_splits(name)
        waiting, found = [target for start in starts for target in self.targets(self.nodes[start])], set()
        while waiting:
            if (each := waiting.pop()) not in found:
                found.update(self.with_nested_nodes(each))
                waiting.extend(self.targets(self.nodes[each]))
        return found
