"""Checks a job's $(...) references, and the size of its inputs, before anything runs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from batchline.flow.checks import Place, Problem, node_lists_with_places, suggestion
from batchline.flow.expansion import ITEM, JOB_FACTS, REFERENCE, references
from batchline.flow.plan import Plan
from batchline.protocol import outputs, variables
from batchline_operator.api.base import json_size
from batchline_operator.api.step import PlainStep, Step, StepSettings
from batchline_operator.api.waits import DEFAULT_DATE, NEEDS_DATE

INPUT_BYTES = 100_000  # Linux allows an argument or a variable 128 KiB.
ITEM_ONLY_IN_ARGS = f"{ITEM} expands only in args; a program can also read the variable {variables.ITEM}"


def placed_steps(plan: Plan, steps: Mapping[str, PlainStep]) -> Iterator[tuple[Place, PlainStep]]:
    """Each step with its place in the spec."""
    for place, nodes in node_lists_with_places(plan):
        yield from (((*place, index), steps[node.name]) for index, node in enumerate(nodes))


def used_by(step: PlainStep) -> Iterator[tuple[Place, str]]:
    """The references in a step's args, partition count and wait, each with its place in the step."""
    if isinstance(step, Step) and step.wait:
        yield from step.wait.references()
    for index, argument in enumerate(step.args):
        yield from ((("args", index), name) for name in references(argument))
    if step.partitions and (count := str(step.partitions.count)).startswith("$("):
        yield ("partitions", "count"), count[2:-1]


def in_short_form(problem: Problem | None) -> Problem | None:
    """The problem as placed in a job with no `steps`, where the step's fields are the job's own."""
    return Problem(problem.message, problem.place[2:]) if problem and problem.place[0] == "steps" else problem


def first_problem(
    plan: Plan, steps: Mapping[str, PlainStep], parameters: Mapping[str, str], given: Mapping[str, str]
) -> Problem | None:
    """The first bad reference, clash of parameter names or oversized input, if there is one.

    `given` has the values that come from a chain.
    """
    owners: dict[str, str] = {}
    for name in parameters:
        variable = variables.for_parameter(name)
        if owners.setdefault(variable, name) != name:
            return Problem(f"this and {owners[variable]} would both be {variable}", ("parameters", name))
    values = {**given, **{f"params.{name}": value for name, value in parameters.items()}}
    sizes, base = {name: json_size(value) for name, value in values.items()}, json_size(parameters)
    later = {name: plan.nodes_after(name) for name in plan.nodes}
    has_lists = any(step.fans_out for step in steps.values())
    for place, step in placed_steps(plan, steps):
        for field, name in used_by(step):
            if name not in values and field == DEFAULT_DATE:
                return Problem(NEEDS_DATE, (*place, "wait", "date"))
            if name not in values and (cause := _why_unknown(name, field, step, plan, later, values)):
                return Problem(f"$({name}) {cause}", place + field)
        if problem := _list_problem(step, plan, steps, has_lists):
            return Problem(problem.message, place + problem.place)
        size = (
            base
            + _item_bytes(step)
            + json_size([step.command, [REFERENCE.sub("", argument) for argument in step.args]])
        )
        size += sum(sizes.get(name, 5 if name == "partition" else outputs.BYTES) for _, name in used_by(step))
        if size > INPUT_BYTES:
            message = (
                f"command, args and parameters together can take {size:,} bytes; the limit is {INPUT_BYTES:,}"
            )
            return Problem(message, (*place, "args"))
    return None


def places_with_item(step: PlainStep) -> Iterator[Place]:
    """Where a step's args, command, env and workFiles have `$(item)`."""
    yield from (("args", index) for index, text in enumerate(step.args) if ITEM in text)
    yield from (("command", index) for index, text in enumerate(step.command or ()) if ITEM in text)
    yield from settings_with_item(step)


def settings_with_item(settings: StepSettings) -> Iterator[Place]:
    yield from (("env", n, "value") for n, each in enumerate(settings.env) if ITEM in (each.value or ""))
    yield from (("workFiles", n) for n, text in enumerate(settings.work_files or ()) if ITEM in text)


def _list_problem(
    step: PlainStep, plan: Plan, steps: Mapping[str, PlainStep], has_lists: bool
) -> Problem | None:
    """A bad `over`, or a `$(item)` that would not expand. In a job with no list, that is the user's text."""
    for place in places_with_item(step) if has_lists else ():
        if not step.fans_out:
            return Problem(f"{ITEM} is known only in a step with partitions.values or partitions.over", place)
        if place[0] != "args":
            return Problem(ITEM_ONLY_IN_ARGS, place)
    if not (step.partitions and (source := step.partitions.over)):
        return None
    if source not in plan.nodes:
        cause = f"there is no step {source}{suggestion(source, plan.nodes.keys() - {step.name})}"
    elif plan.nodes[source].split or getattr(steps[source], "wait", None):
        cause = f"{source} is a {'split' if plan.nodes[source].split else 'wait'}, which has no job.result"
    elif source not in plan.nodes_before(step.name):
        cause = f"{source} does not end before {step.name} starts"
    else:
        return None
    return Problem(cause, ("partitions", "over"))


def _item_bytes(step: PlainStep) -> int:
    """What `$(item)` adds to a step's args. An item that only a run can give is counted like an output."""
    if not (step.partitions and step.fans_out):
        return 0
    uses, values = sum(argument.count(ITEM) for argument in step.args), step.partitions.values
    return uses and uses * max(map(json_size, values or ()), default=outputs.BYTES)


def _why_unknown(
    name: str,
    field: Place,
    step: PlainStep,
    plan: Plan,
    later: Mapping[str, set[str]],
    values: Mapping[str, str],
) -> str | None:
    match name.split("."):
        case ["partition"]:
            return (
                None
                if step.partitions and field[0] == "args"
                else "is known only in a partitioned step's args"
            )
        case ["job", _] if name in JOB_FACTS:
            return None if step.name in plan.finally_names else "is known only in `finally`"
        case ["steps", source, output] if re.fullmatch(outputs.NAME, output):
            return why_no_outputs(source, step.name, plan, later)
        case ["jobs", *_] if not any(known.startswith("jobs.") for known in values):
            return "is known only in a BatchChain, as $(jobs.JOB.STEP.OUTPUT)"
        case ["steps", *_]:
            return "must have the form $(steps.STEP.OUTPUT)"
    return f"is unknown{suggestion(name, [*values, *JOB_FACTS])}"


def why_no_outputs(source: str, user: str, plan: Plan, later: Mapping[str, set[str]]) -> str | None:
    """Why `user` cannot refer to the outputs of `source`, or None. `later` has what can follow each node."""
    if source not in plan.nodes:
        return f"names no {plan.noun}{suggestion(source, plan.nodes)}"
    if plan.nodes[source].split or plan.nodes[source].partitioned:
        return f"names {source}, but splits and partitioned steps have no outputs"
    if plan.nodes[source].only_waits:
        return f"names {source}, but only a wait for a file has an output"
    if user in later[source] or (user in plan.finally_names and source not in plan.finally_names):
        return None
    return f"names {source}, which does not end before {user} starts"
