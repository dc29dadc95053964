"""What a restart keeps, and what it runs again. For jobs and chains."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from batchline.flow.checks import suggestion
from batchline.flow.plan import Plan
from batchline.flow.results import SKIPPED, Phase, Reason
from batchline.flow.routing import route
from batchline.protocol.report import shorten
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.status import (
    EntryStatus,
    FlowNodeStatus,
    JobRestart,
    JobStatus,
    Override,
    PastExecution,
    RunStatus,
    StepStatus,
)
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.resource import Spec, canonical, digest
from batchline_operator.control.restart import repeated_work, stop_transitions
from batchline_operator.control.restart.refusals import RefusedError

S = TypeVar("S", bound=RunStatus)

HISTORY = 10
UNTOLD = (Reason.REQUESTED, Reason.KILLED, Reason.LOST, Reason.TIMEOUT, Reason.START_FAILED)


def restarted_status(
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
    past = PastExecution.model_validate(status.model_dump(include=set(PastExecution.model_fields)))
    outdated = {
        *PastExecution.model_fields,
        "stop",
        "spec_hash",
        "history",
        "overrides",
        "queue",
        "unreached",
    }
    following = type(status)(
        **status.model_dump(exclude=outdated),
        phase=Phase.PENDING,
        execution=status.execution + 1,
        history=[*status.history, past.with_changes(message=shorten(past.message, 200))][-HISTORY:],
        overrides=overrides_for(status, spec, parsed, options),
    )
    if isinstance(status, JobStatus):
        following = following.with_changes(possibly_begun=_possibly_begun(status, parsed.plan))
    following = _reopened(status, following, parsed, options, now, afresh=afresh)
    if not afresh and (cause := _repeated_work(status, following, parsed, options)):
        raise RefusedError(cause)
    return following


def check_first_run(status: JobStatus, plan: Plan, restart: JobRestart, now: datetime) -> None:
    """Raises RefusedError unless a chain's job that has never run can begin as this asks."""
    following = with_skipped(status, plan, restart.skip, now)
    if restart.from_ and (cause := repeated_work.before_from(status, following, plan, restart.from_)):
        raise RefusedError(cause)


def _repeated_work(last: RunStatus, following: RunStatus, spec: FlowSpec, options: RestartWith) -> str | None:
    plan, start = spec.plan, _start(spec, options)
    named = {*options.skip, *_cleared_by_from(spec, options)}
    named.update(inner for name in options.skip if name in plan.nodes for inner in plan.within(name))
    cause = repeated_work.by_renaming(last, plan, named)
    if start:
        cause = cause or repeated_work.before_from(last, following, plan, start)
    if isinstance(following, JobStatus) and isinstance(spec, JobSpec):
        cause = cause or repeated_work.by_changed_partitions(following, spec)
        # After a `from`, the `finally` steps have new work to follow.
        cause = cause or repeated_work.by_unrecorded_result(
            last, plan, {*named, *plan.final} if start else named
        )
    return cause


def _possibly_begun(status: JobStatus, plan: Plan) -> dict[str, int]:
    """Steps that were not reached, and that a runner from before the store server may have gone on to.

    Their results and checkpoints count. For a step that nothing has begun, that changes nothing.
    """
    doubt = status.stop or any(
        step.reason in UNTOLD and step.execution == status.execution for step in status.steps
    )
    steps = (
        dict.fromkeys(plan.nodes.keys() - plan.splits if doubt else (), status.execution or 1)
        | status.possibly_begun
    )
    return {name: steps[name] for name in sorted(steps.keys() & plan.nodes.keys() - status.reached.keys())}


def with_skipped(status: S, plan: Plan, names: Collection[str], now: datetime) -> S:
    reached = status.reached
    for name in _skipped(plan, names):
        node = reached.get(name) or status.blank(name)
        if node.phase is not Phase.COMPLETED or node.again:
            reached[name] = with_result(
                _cleared(node, status).with_changes(execution=status.execution), SKIPPED, now
            )
    return status.with_reached(reached.values())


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


def _start(spec: FlowSpec, options: RestartWith) -> str | None:
    """The node that `from` names, which in a chain it may do as JOB.STEP."""
    return options.from_.partition(".")[0] if options.from_ and isinstance(spec, ChainSpec) else options.from_


def _cleared_by_from(spec: FlowSpec, options: RestartWith) -> set[str]:
    if (start := _start(spec, options)) is None:
        return set()
    _check_name(start, spec.plan)
    return spec.plan.after(start) | set(spec.plan.within(start) if start == options.from_ else ())


def _reopened(last: S, status: S, spec: FlowSpec, options: RestartWith, now: datetime, *, afresh: bool) -> S:
    """Marks the results of `last` that no longer stand. `status` is the next execution's."""
    plan, within = spec.plan, _within_jobs(spec, options)
    asked = set(plan.nodes) if afresh else _cleared_by_from(spec, options)
    kept = [node for node in last.reached.values() if node.name in plan.nodes.keys() - plan.splits]
    left_alone = within.keys() | stop_transitions.passed_by_restart_at(last, plan)
    unasked = [node for node in kept if node.name not in left_alone]
    cleared = {*asked, *plan.final, *(node.name for node in unasked if _starts_over(node, spec))}
    rechecked = {node.name for node in unasked if _is_rechecked(node, spec, last)}
    reached = {
        node.name: _cleared(node, status)
        if node.name in cleared
        else _carried(node, plan, again=node.name in rechecked)
        for node in kept
    }
    # To skip one that the spec no longer has is to drop what it had done.
    dropped = last.reached.keys() - plan.nodes.keys()
    skip = [name for name in options.skip if not (within and "." in name) and name not in dropped]
    reached = with_skipped(status.with_reached(reached.values()), plan, skip, now).reached
    for node in kept:  # A gate that is skipped still hands on what it last found.
        if node.phase is Phase.COMPLETED and reached[node.name].reason is Reason.SKIPPED:
            reached[node.name] = reached[node.name].with_changes(
                outputs={} if node.name in asked else node.outputs
            )
    for name, restart in within.items():
        node = reached.get(name) or status.blank(name)
        reached[name] = node.with_changes(restart=restart, again=node.result is not None, handled=False)
    running_again = asked | {name for name, node in reached.items() if node.again or not node.result}
    status = status.with_changes(fired_stops=stop_transitions.still_fired(last, plan, running_again))
    if isinstance(status, JobStatus):
        status = status.with_changes(
            possibly_begun={k: v for k, v in status.possibly_begun.items() if k not in cleared}
        )
    worth_keeping = (
        node for node in reached.values() if node.with_changes(since=1) != status.blank(node.name)
    )
    return status.with_reached(worth_keeping)


def _starts_over(node: FlowNodeStatus, spec: FlowSpec) -> bool:
    if isinstance(spec, JobSpec):
        return node.phase is Phase.COMPLETED and spec.step(node.name).rerun_if_completed
    # If the chain's transition failed a job of one step, that is run again as the step alone would be.
    assert isinstance(spec, ChainSpec)
    job = spec.templates[node.name]
    lone = [not step.partitions for step in job.own_steps.values() if step.name not in job.plan.final] == [
        True
    ]
    return _failed_by_transition(node) and lone and job.restartable


def _is_rechecked(node: FlowNodeStatus, spec: FlowSpec, last: RunStatus) -> bool:
    """Whether a job is a gate on whose result the chain has ended, and so is asked again."""
    if not isinstance(spec, ChainSpec) or node.reason is Reason.SKIPPED:
        return False
    plan, reached = spec.plan, last.reached
    ended_on_it = any(
        stop_transitions.decides(last, plan, node.name, name)
        for name in plan.around(node.name)
        if name in last.fired_stops or (name in reached and _failed_by_transition(reached[name]))
    )
    return ended_on_it and spec.templates[node.name].is_gate


def _failed_by_transition(node: FlowNodeStatus) -> bool:
    return node.phase is Phase.FAILED and node.reason is Reason.TRANSITION


def _carried(node: FlowNodeStatus, plan: Plan, *, again: bool) -> FlowNodeStatus:
    handled = node.handled and any(
        each.catches_failure for name in plan.around(node.name) for each in plan.nodes[name].transitions
    )
    # A longer job that a chain's transition failed has nothing unfinished, and must not be repeated unasked.
    stands = (
        node.phase is Phase.COMPLETED
        or handled
        or (isinstance(node, EntryStatus) and _failed_by_transition(node))
    )
    return node.with_changes(
        handled=handled, again=again or node.again or (node.result is not None and not stands)
    )


def _cleared(node: FlowNodeStatus, status: RunStatus) -> FlowNodeStatus:
    blank = status.blank(node.name).with_changes(since=status.execution)
    if isinstance(node, StepStatus):
        return blank.with_changes(earlier_starts=node.earlier_starts + bool(node.start_time))
    assert isinstance(node, EntryStatus)
    return blank.with_changes(job=node.job, uid=node.uid)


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
            restart = restarts.get(job, JobRestart())
            if not skip:  # Only the job knows whether a step to skip is one that it used to have.
                _check_name(step, spec.templates[job].plan)
            restarts[job] = (
                restart.with_changes(skip=[*restart.skip, step]) if skip else restart.with_changes(from_=step)
            )
    return restarts


def _check_name(name: str, plan: Plan) -> None:
    if name not in plan.nodes:
        raise RefusedError(f"it has no {plan.noun} {name}{suggestion(name, plan.nodes)}")
