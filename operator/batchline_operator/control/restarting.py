"""What a restart keeps, and what it runs again. For jobs and chains."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from batchline.flow.checks import suggestion
from batchline.flow.plan import Plan
from batchline.flow.results import Phase, Reason, Result
from batchline.flow.routing import route
from batchline.protocol.report import shorten
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.problems import InvalidError
from batchline_operator.api.requests import RestartWith
from batchline_operator.api.status import (
    EntryStatus,
    Execution,
    JobRestart,
    JobStatus,
    Override,
    Reached,
    RunStatus,
    StepStatus,
)
from batchline_operator.control.resource import Spec, canonical, digest
from batchline_operator.control.walking import ended

S = TypeVar("S", bound=RunStatus)

HISTORY = 10
UNTOLD = (Reason.REQUESTED, Reason.KILLED, Reason.LOST, Reason.TIMEOUT, Reason.START_FAILED)
SKIPPED = Result(Phase.COMPLETED, 0, "SKIPPED", Reason.SKIPPED, "A restart skipped it.")


class RefusedError(Exception):
    """The message completes the sentence "It cannot be restarted:"."""


def restarted(
    status: S, spec: Spec[FlowSpec], options: RestartWith, now: datetime, *, afresh: bool = False
) -> S:
    """The status of the next execution, which has yet to begin. `afresh` clears every result."""
    parsed = spec.parsed
    if isinstance(parsed, InvalidError):
        raise RefusedError(f"its spec is invalid: {parsed}")
    if status.phase is Phase.ABANDONED:
        raise RefusedError("it is Abandoned")
    if (cause := parsed.refusal_to_restart()) and not (afresh and status.phase is Phase.COMPLETED):
        raise RefusedError(cause)
    assert status.execution
    past = Execution.model_validate(status.model_dump(include=set(Execution.model_fields)))
    following = type(status)(
        **status.model_dump(
            exclude={*Execution.model_fields, "stop", "spec_hash", "history", "overrides", "queue"}
        ),
        phase=Phase.PENDING,
        execution=status.execution + 1,
        history=[*status.history, past.but(message=shorten(past.message, 200))][-HISTORY:],
        overrides=overrides_for(status, spec, parsed, options),
    )
    if isinstance(status, JobStatus):
        following = following.but(possibly_begun=_possibly_begun(status, parsed.plan))
    following = _reopened(following, parsed, options, now, afresh=afresh)
    if isinstance(following, JobStatus) and isinstance(parsed, JobSpec):
        for step in following.steps:
            _check_kind(step, parsed)
    return following


def _check_kind(step: StepStatus, spec: JobSpec) -> None:
    """Partitions cannot go on from a whole step's progress, nor it from theirs, so both would repeat it."""
    if not step.again or bool(step.partitions) == bool(spec.step(step.name).partitions):
        return
    unknown = step.start_time and step.reason in UNTOLD
    if step.checkpointed or unknown or (step.partitions and step.partitions.completed):
        how = "in" if step.partitions else "without"
        raise RefusedError(
            f"{step.name} has done work {how} partitions, which would be repeated. "
            f"Undo that edit, or name {step.name} in `from` to run it from its start"
        )


def _possibly_begun(status: JobStatus, plan: Plan) -> dict[str, int]:
    """If a step ended without its runner's word, those after it may have results or checkpoints."""
    doubt = any(step.reason in UNTOLD and step.execution == status.execution for step in status.steps)
    steps = (
        dict.fromkeys(plan.nodes.keys() - plan.splits if doubt else (), status.execution or 1)
        | status.possibly_begun
    )
    return {name: steps[name] for name in sorted(steps.keys() & plan.nodes.keys() - status.reached.keys())}


def skipping(status: S, plan: Plan, names: Collection[str], now: datetime) -> S:
    reached = status.reached
    for name in _skipped(plan, names):
        node = reached.get(name) or status.blank(name)
        if node.phase is not Phase.COMPLETED or node.again:
            reached[name] = ended(_cleared(node, status).but(execution=status.execution), SKIPPED, now)
    return status.with_reached(reached.values())


def overridden(status: RunStatus) -> dict[str, str]:
    return {override.name: override.value for override in status.overrides}


def overrides_for(
    status: RunStatus, spec: Spec[FlowSpec], parsed: FlowSpec, options: RestartWith
) -> list[Override]:
    declared = parsed.declared_parameters()
    kept = {
        o.name: o.value for o in status.overrides if o.name in declared and digest(declared[o.name]) == o.over
    }
    for name in options.parameters.keys() - declared.keys():
        raise RefusedError(f"it has no parameter {name}{suggestion(name, declared)}")
    values, data = kept | options.parameters, json.loads(spec.text)
    if values:
        trial = replace(
            spec, text=canonical({**data, "parameters": data.get("parameters", {}) | values})
        ).parsed
        if isinstance(trial, InvalidError):
            raise RefusedError(f"with those parameters, {trial}")
    return [Override(name=name, value=value, over=digest(declared[name])) for name, value in values.items()]


def _reopened(status: S, spec: FlowSpec, options: RestartWith, now: datetime, *, afresh: bool) -> S:
    plan, within = spec.plan, _within_jobs(spec, options)
    cleared = set(plan.nodes if afresh else plan.final)
    if options.from_:
        start = options.from_.partition(".")[0] if within else options.from_
        _check_name(start, plan)
        cleared |= plan.after(start) | (set() if "." in options.from_ else set(plan.within(start)))
    kept = [
        node
        for node in status.reached.values()
        if node.name in plan.nodes and not plan.nodes[node.name].split
    ]
    cleared |= {node.name for node in kept if _starts_over(node, spec) and node.name not in within}
    reached = {
        node.name: _cleared(node, status) if node.name in cleared else _carried(node, plan) for node in kept
    }
    skip = [name for name in options.skip if not (within and "." in name)]
    reached = skipping(status.with_reached(reached.values()), plan, skip, now).reached
    for name, restart in within.items():
        node = reached.get(name) or status.blank(name)
        reached[name] = node.but(restart=restart, again=node.result is not None, handled=False)
    fired = [
        name
        for name in status.fired_stops
        if name in plan.nodes and not (name in reached and reached[name].again)
    ]
    if options.from_ or afresh:
        fired = [name for name in fired if name not in cleared]
    if isinstance(status, JobStatus):
        status = status.but(
            possibly_begun={k: v for k, v in status.possibly_begun.items() if k not in cleared}
        )
    worth_keeping = (node for node in reached.values() if node.but(since=1) != status.blank(node.name))
    return status.with_reached(worth_keeping).but(fired_stops=fired)


def _starts_over(node: Reached, spec: FlowSpec) -> bool:
    if isinstance(spec, JobSpec):
        return node.phase is Phase.COMPLETED and spec.step(node.name).rerun_if_completed
    # If the chain's transition failed a job of one step, that is run again as the step alone would be.
    assert isinstance(spec, ChainSpec)
    job = spec.templates[node.name]
    lone = [not step.partitions for step in job.own_steps.values() if step.name not in job.plan.final] == [
        True
    ]
    return _failed_by_transition(node) and lone and job.restartable


def _failed_by_transition(node: Reached) -> bool:
    return node.phase is Phase.FAILED and node.reason is Reason.TRANSITION


def _carried(node: Reached, plan: Plan) -> Reached:
    handled = node.handled and any(
        each.catches_failure for name in plan.around(node.name) for each in plan.nodes[name].transitions
    )
    # A longer job that a chain's transition failed has nothing unfinished, and must not be repeated unasked.
    stands = (
        node.phase is Phase.COMPLETED
        or handled
        or (isinstance(node, EntryStatus) and _failed_by_transition(node))
    )
    return node.but(handled=handled, again=node.again or (node.result is not None and not stands))


def _cleared(node: Reached, status: RunStatus) -> Reached:
    blank = status.blank(node.name).but(since=status.execution)
    if isinstance(node, StepStatus):
        return blank.but(earlier_starts=node.earlier_starts + bool(node.start_time))
    assert isinstance(node, EntryStatus)
    return blank.but(job=node.job, uid=node.uid)


def _skipped(plan: Plan, names: Collection[str]) -> list[str]:
    for name in names:
        _check_name(name, plan)
    inside = [plan.nodes[each] for name in names for each in plan.within(name)]
    for node in inside:
        finish = route(node, SKIPPED, plan.following[node.name]).finish
        if finish and finish.reason is Reason.NO_TRANSITION_MATCHED:
            raise RefusedError(
                f"{node.name} routes by its result; to skip it, add a transition `when: SKIPPED`"
            )
    return [node.name for node in inside if not node.split]


def _within_jobs(spec: FlowSpec, options: RestartWith) -> dict[str, JobRestart]:
    """A chain's restart can name a step of one of its jobs, as JOB.STEP."""
    restarts: dict[str, JobRestart] = {}
    if not isinstance(spec, ChainSpec):
        return restarts
    for name, skip in [*((name, True) for name in options.skip), (options.from_ or "", False)]:
        job, dot, step = name.partition(".")
        if dot:
            if job not in spec.templates:
                raise RefusedError(f"it has no job {job}{suggestion(job, spec.templates)}")
            plan, restart = spec.templates[job].plan, restarts.get(job, JobRestart())
            _skipped(plan, [step]) if skip else _check_name(step, plan)
            restarts[job] = restart.but(skip=[*restart.skip, step]) if skip else restart.but(from_=step)
    return restarts


def _check_name(name: str, plan: Plan) -> None:
    if name not in plan.nodes:
        raise RefusedError(f"it has no {plan.noun} {name}{suggestion(name, plan.nodes)}")
