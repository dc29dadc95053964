"""The fields that route a job's steps and a chain's jobs alike."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, Field, WithJsonSchema

from batchline.flow import checks, plan
from batchline.flow.matching import END_CODES, has_empty_range
from batchline.flow.plan import Plan
from batchline.flow.results import Phase
from batchline.protocol import outputs
from batchline_operator.api.base import (
    Model,
    Name,
    Rule,
    Text,
    excludes,
    field_error,
    json_size,
    keys_match,
    one_of,
    raise_problem,
)
from batchline_operator.api.notices import NoticeSettings
from batchline_operator.api.times import TimeZone

if TYPE_CHECKING:
    from batchline_operator.api.waits import Wait

SPEC_BYTES = 900_000  # An execution's spec is kept in a ConfigMap, which holds 1 MiB.
MAX_APPROVALS = 10  # The status has the question of each, and the names of all that it guards.
PATTERN_LENGTH = 200
INT_OR_STRING = {"x-kubernetes-int-or-string": True}

Parameters = Annotated[
    dict[str, Text],
    Field(max_length=100),
    keys_match(
        f"^{outputs.NAME}$", "a name is up to 63 letters, digits, _ and -, and starts with a letter or _"
    ),
]
NodeName = Annotated[
    Name,
    Rule(
        "end is not free as a name, since `next: end` ends the flow",
        "self != 'end'",
        lambda name: name != plan.END,
        plain_schema={"not": {"enum": [plan.END]}},
    ),
]
# The API server has the budget for this on a main list of usual length. batchline.flow.checks does the rest.
NEXT_IS_KNOWN = Rule(
    "a `next` names nothing in this list; `batchline validate` says which",
    "size(self) > 100 || self.all(s, !has(s.next) || s.next == 'end' || self.exists(t, t.name == s.next))",
    lambda _: True,
    cost=3_000_000,
)
FlowNames = Annotated[list[Name], Field(min_length=1, max_length=250)]


def _check_pattern(value: object) -> object:
    if type(value) not in (int, str):
        raise field_error(f"must be a string or an integer, but YAML reads it as {value!r}; put it in quotes")
    if not 0 < len(str(value)) <= PATTERN_LENGTH:
        raise field_error(f"must have 1 to {PATTERN_LENGTH} characters")
    return value


def _check_end_codes(value: object) -> object:
    if not re.fullmatch(END_CODES, str(value)) or has_empty_range(str(value)):
        raise field_error(f"{value!r} is not a number, a range or a comparison, such as 4, 1-7, >=8 or 4,8")
    return value


_PATTERN = {**INT_OR_STRING, "minLength": 1, "maxLength": PATTERN_LENGTH}
Pattern = Annotated[Any, AfterValidator(_check_pattern), WithJsonSchema(_PATTERN)]
EndCodes = Annotated[
    Pattern, AfterValidator(_check_end_codes), WithJsonSchema({**_PATTERN, "pattern": END_CODES})
]


class Transition(Model):
    rules = (
        one_of("when", "when_end_code"),
        excludes("next", "finish", why="set exactly one of next and finish"),
        Rule(
            "goes only with `finish: Stopped`",
            "!has(self.restartAt) || (has(self.finish) && self.finish == 'Stopped')",
            lambda transition: not transition.restart_at or transition.finish == "Stopped",
            "restartAt",
        ),
        Rule(
            "goes only with `finish`",
            "!has(self.exitStatus) || has(self.finish)",
            lambda transition: not transition.exit_status or transition.finish,
            "exitStatus",
        ),
    )

    when: Pattern = None
    """Matches the whole exit status, with * and ? as wildcards. FAILED catches a failure."""
    when_end_code: EndCodes = None
    """Matches the end code: 4, 1-7, >=8, or several with commas."""
    next: Name | None = None
    """Where to go: a name in the same list, or end. In a list that uses after, only end or nothing."""
    finish: Literal["Completed", "Failed", "Stopped"] | None = None
    """Ends the whole run in this phase. In a list that uses after, other branches go on first."""
    exit_status: str | None = Field(None, min_length=1, max_length=PATTERN_LENGTH)
    """The run's exit status, with finish."""
    restart_at: Name | None = None
    """Where a restart goes on, with finish: Stopped. Default: what would have followed."""

    @property
    def planned(self) -> plan.Transition:
        when, codes = (None if value is None else str(value) for value in (self.when, self.when_end_code))
        finish = Phase(self.finish) if self.finish else None
        return plan.Transition(when, codes, self.next, finish, self.exit_status, self.restart_at)


class NamedNode(Model):
    name: NodeName
    """A name that is unique in this resource."""

    @property
    def planned(self) -> plan.Node:
        """This step or entry as a node of the flow engine's plan."""
        return plan.Node(self.name)


class RoutedNode(NamedNode):
    after: list[Name] | None = Field(None, max_length=250)
    """The names in the same list that must complete first. [] starts at once. Default: the one above."""
    split: FlowNames | None = None
    """The flows to run at once. The split ends when all of them have."""
    next: Name | None = None
    """Where to go if no transition matches: a name in the same list, or end. Default: the following one."""
    transitions: list[Transition] = Field([], max_length=50)
    """Routes by result. The first that matches wins."""

    @property
    def planned(self) -> plan.Node:
        transitions = [each.planned for each in self.transitions]
        return plan.Node(self.name, self.next, transitions, self.split or (), after=self.after)


class FlowSpec(NoticeSettings):
    """What the specs of jobs and chains have in common: a plan, parameters, a time zone and notices."""

    time_zone: TimeZone = "UTC"
    """The IANA time zone of dueBy and wait.until. Default: that of its chain or schedule, or else UTC."""

    @cached_property
    def plan(self) -> Plan:
        return self._plan()

    @abstractmethod
    def _plan(self) -> Plan: ...

    @property
    @abstractmethod
    def waits(self) -> Mapping[str, Wait]:
        """The `wait` of each step or entry that has one, by name."""

    @property
    def excludes_submitters(self) -> bool:
        """Whether it has an approval with `notSubmitter`."""
        return any(wait.approval and wait.approval.not_submitter for wait in self.waits.values())

    @abstractmethod
    def declared_parameters(self) -> dict[str, str]: ...

    def _check_flow(self, limit: int) -> None:
        if (size := json_size(self.to_json())) > SPEC_BYTES:
            raise field_error(
                f"takes {size:,} bytes, over the limit of {SPEC_BYTES:,}; put the code in an image"
            )
        count = sum(len(nodes) for _, nodes in checks.node_lists_with_places(self.plan))
        if count > limit:
            raise field_error(f"has {count} {self.plan.noun}s in all, over the limit of {limit}")
        if (count := len(self.plan.approvals)) > MAX_APPROVALS:
            raise field_error(f"has {count} approvals, over the limit of {MAX_APPROVALS}")
        raise_problem(checks.first_problem(self.plan))


def planned(nodes: Sequence[NamedNode]) -> list[plan.Node]:
    """A list as the flow engine takes it. If any node has `after`, the others come after the one above."""
    listed = [node.planned for node in nodes]
    if all(node.after is None for node in listed):
        return listed
    above: list[list[str]] = [[], *([node.name] for node in listed)]
    return [
        replace(node, after=above[index]) if node.after is None else node for index, node in enumerate(listed)
    ]
