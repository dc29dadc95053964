"""How a graph, which is a list whose nodes use `after`, is followed, and how its result is made.

1. A node starts once every node that it comes after has ended and gone on.
2. A node that ends its branch by `next: end` or `finish` passes over all that comes after it.
3. A node that fails or is stopped holds up all that comes after it. The other branches go on.
4. When nothing more can run, the worst branch gives the result: Failed beats Stopped, Stopped beats
   Completed, and the order in the list breaks ties.
5. If all completed, the first `finish` gives the exit status. Without one, it is that of the branches' last
   nodes if they agree, and otherwise MIXED.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from batchline.flow.outcome import Outcome
from batchline.flow.plan import END, Node, Plan
from batchline.flow.results import SEVERITY, Phase, common_exit_status


@dataclass(frozen=True)
class Exit:
    """How the flow leaves a node that has ended."""

    outcome: Outcome
    """The outcome of the node's list, or of its branch, if that ends here."""
    next: str | None = None
    """The next node's name, ONWARD or END. None if the node has failed, stopped or finished the run."""
    by_transition: bool = False


@dataclass(frozen=True)
class GraphPosition:
    outcome: Outcome | None
    """The graph's outcome. None while a node is under way or due."""
    passed_over: list[str]
    held_up: list[str]


class _Effect(Enum):
    """What a node does to the nodes that come after it. Of several effects, the first here counts."""

    PASSES_OVER = auto()
    HOLDS_UP = auto()
    DELAYS = auto()
    LETS_START = auto()


_BLOCKING = (_Effect.PASSES_OVER, _Effect.HOLDS_UP, _Effect.DELAYS)


def follow(
    plan: Plan, nodes: Sequence[Node], leave: Callable[[Node, tuple[str, ...]], Exit | None]
) -> GraphPosition:
    """Follow a graph as far as the results reach.

    `leave` is called for each node that may start, with the handled failures before it. It returns None
    while the node has no result.
    """
    having, exits = {effect: set[str]() for effect in _Effect}, dict[str, Exit]()
    handled = dict[str, tuple[str, ...]]()
    for node in plan.in_route_order(nodes):
        before = node.after or ()
        effect = next((each for each in _BLOCKING if not having[each].isdisjoint(before)), None)
        if effect is None:
            on_the_way = set[str]().union(*(handled[name] for name in handled.keys() & before))
            if left := leave(node, tuple(sorted(on_the_way))):
                exits[node.name] = left
            if left and left.outcome.handled:
                handled[node.name] = left.outcome.handled
            effect = _effect_of(left)
        having[effect].add(node.name)
    unreached = [node.name for node in nodes if node.name not in exits]
    passed_over = [name for name in unreached if name in having[_Effect.PASSES_OVER]]
    held_up = [name for name in unreached if name in having[_Effect.HOLDS_UP]]
    if having[_Effect.DELAYS]:
        return GraphPosition(None, passed_over, held_up)
    ends = [
        exits[node.name].outcome
        for node in nodes
        if node.name in exits and not (node.name in having[_Effect.LETS_START] and plan.dependents[node.name])
    ]
    all_handled = tuple(sorted(set[str]().union(*handled.values())))
    return GraphPosition(replace(_combined(ends), handled=all_handled), passed_over, held_up)


def _effect_of(left: Exit | None) -> _Effect:
    if left is None:
        return _Effect.DELAYS
    if left.next not in (None, END):
        return _Effect.LETS_START
    is_chosen = left.by_transition or left.outcome.result.phase is Phase.COMPLETED
    return _Effect.PASSES_OVER if is_chosen else _Effect.HOLDS_UP


def _combined(ends: Sequence[Outcome]) -> Outcome:
    worst = min(ends, key=lambda end: SEVERITY.index(end.result.phase))
    finishing = [end for end in ends if end.finishes]
    if worst.result.phase is not Phase.COMPLETED:
        failures = tuple(name for end in ends for name in end.failures)
        return Outcome(worst.result, worst.node, bool(finishing), failures)
    if finishing:
        return finishing[0]
    exit_status = common_exit_status(end.result.exit_status for end in ends)
    return Outcome(replace(worst.result, exit_status=exit_status), worst.node)
