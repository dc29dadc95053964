"""Where a runner may go after its first task, with no word from the operator.

It goes on only where the operator would have done the same, and the operator checks that it has.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from batchline.flow.attempts import Attempt, Record
from batchline.flow.expansion import expand
from batchline.flow.plan import Node, Transition
from batchline.flow.ranges import Ranges
from batchline.flow.results import Phase, Result
from batchline.flow.routing import route
from batchline.protocol.task import Task


@dataclass(frozen=True)
class Leg:
    node: Node
    following: str
    """What comes after it in its list."""
    settings: Mapping[str, Any]
    """The fields in which its task differs from the first, with `args` not yet expanded."""


@dataclass(frozen=True)
class Itinerary:
    legs: Mapping[str, Leg]
    """By step, the first included."""
    values: Mapping[str, str] = field(default_factory=dict)
    partitions: str = ""
    """For a partitioned step: the others that are reserved for this runner, as ranges."""

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Itinerary:
        legs = {name: Leg(**{**leg, "node": _node(leg["node"])}) for name, leg in data["legs"].items()}
        return cls(legs, data["values"], data["partitions"])

    def after(self, first: Task, trail: Sequence[Record]) -> Task | None:
        """The task that follows these results, if the itinerary holds it."""
        attempt, result = trail[-1].attempt, trail[-1].result
        values, partition = dict(self.values), None
        if result is None:
            return None
        if attempt.partition is None:
            leg = self.legs[attempt.step]
            step = next_step(leg.node, result, leg.following)
            for each in trail:
                outputs = each.result.outputs if each.result else {}
                values |= {f"steps.{each.attempt.step}.{key}": value for key, value in outputs.items()}
        else:
            partition = next(iter(Ranges.parse(self.partitions).without_first(len(trail) - 1)), None)
            step = attempt.step if result.phase is Phase.COMPLETED and partition is not None else None
            values["partition"] = str(partition)
        if step is None or step not in self.legs:
            return None
        task = replace(first, attempt=Attempt(step, attempt.execution, 1, partition), itinerary=None)
        task = replace(task, **self.legs[step].settings)
        try:
            task = replace(task, args=[expand(argument, values) for argument in task.args])
        except KeyError:  # The operator fails the step, and says which output is missing.
            return None
        return task if partition is None else replace(task, joblog_branch=f"{step}/{partition}")


def next_step(node: Node, result: Result, following: str) -> str | None:
    """Only for a plain ending. A failure may be retried, and a finish concerns the whole job."""
    way = route(node, result, following)
    return way.next if result.returned and way.judged.phase is Phase.COMPLETED else None


def _node(data: Mapping[str, Any]) -> Node:
    transitions = [
        Transition(**{**each, "finish": each["finish"] and Phase(each["finish"])})
        for each in data["transitions"]
    ]
    return Node(**{**data, "transitions": transitions})
