"""What a restart keeps, and what it runs again. For jobs and chains.

A Completed step or job keeps its result, and so does a failure that a transition went around. Any other
result is marked `again`, and its step or job resumes from its checkpoint. `from`, `only`,
`rerunIfCompleted` and `finally` clear a result together with its checkpoints. An approval is asked again
unless it was given, nothing before it runs again, and no `from` or `only` repeats work after it. refusals.py
says when a restart is refused.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import datetime
from typing import TypeVar

from batchline.flow.plan import Plan
from batchline.flow.results import SKIPPED, Phase, Reason
from batchline.protocol.report import shorten
from batchline_operator.api.annotation_keys import RestartWith
from batchline_operator.api.chain import ChainSpec
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.job import JobSpec
from batchline_operator.api.run_status import JobStatus, PastExecution, RunStatus
from batchline_operator.api.step_status import EntryStatus, FlowNodeStatus, JobRestart, StepStatus
from batchline_operator.control.flow_status import with_result
from batchline_operator.control.resource import Spec
from batchline_operator.control.restart import gates, refusals
from batchline_operator.control.restart.options import (
    cleared_by_from,
    cleared_by_only,
    job_restarts,
    names_to_skip,
    next_overrides,
    restarted_in_part,
)

S = TypeVar("S", bound=RunStatus)

HISTORY = 10
# A step that ends for one of these reasons may have had no report from its runner.
UNREPORTED = (Reason.REQUESTED, Reason.KILLED, Reason.LOST, Reason.TIMEOUT, Reason.START_FAILED)


def restarted_status(
    status: S, spec: Spec[FlowSpec], options: RestartWith, now: datetime, *, afresh: bool = False
) -> S:
    """The status of the next execution, which has yet to begin. Raises RefusedError.

    `afresh` clears every result.
    """
    parsed = refusals.check_run(status, spec, options, afresh=afresh)
    following = _next_execution(status, parsed, options)
    following = _with_results_carried_over(status, following, parsed, options, now, afresh=afresh)
    if not afresh:
        refusals.check_repeated_work(status, following, parsed, options)
        refusals.check_rerun(status, following, parsed, options)
    return following


def _next_execution(last: S, spec: FlowSpec, options: RestartWith) -> S:
    """The status with the last execution moved to its history. Its steps or jobs are still as they were."""
    assert last.execution
    past = PastExecution.model_validate(last.model_dump(include=set(PastExecution.model_fields)))
    outdated = {
        *PastExecution.model_fields,
        "stop",
        "spec_hash",
        "history",
        "overrides",
        "queue",
        "unreached",
        "passed_over",
        "held_up",
        "only",
    }
    following = type(last)(
        **last.model_dump(exclude=outdated),
        phase=Phase.PENDING,
        execution=last.execution + 1,
        history=[*last.history, past.with_changes(message=shorten(past.message, 200))][-HISTORY:],
        overrides=next_overrides(last, spec, options),
    )
    if isinstance(last, JobStatus):
        return following.with_changes(possibly_begun=_possibly_begun(last, spec.plan))
    return following


def _possibly_begun(status: JobStatus, plan: Plan) -> dict[str, int]:
    """The unreached steps that a runner from before the store server may have begun, with the execution.

    Their results and checkpoints count. For a step that nothing has begun, that changes nothing.
    """
    doubt = status.stop or any(
        step.reason in UNREPORTED and step.execution == status.execution for step in status.steps
    )
    steps = (
        dict.fromkeys(plan.nodes.keys() - plan.splits if doubt else (), status.execution or 1)
        | status.possibly_begun
    )
    return {name: steps[name] for name in sorted(steps.keys() & plan.nodes.keys() - status.reached.keys())}


def _with_results_carried_over(
    last: S, status: S, spec: FlowSpec, options: RestartWith, now: datetime, *, afresh: bool
) -> S:
    """The next execution's `status`, with each result of `last` kept, marked `again`, cleared or skipped."""
    plan, restarts = spec.plan, job_restarts(spec, options)
    asked = set(plan.nodes) if afresh else cleared_by_from(spec, options) | cleared_by_only(spec, options)
    kept = [node for node in last.reached.values() if node.name in plan.nodes.keys() - plan.splits]
    left_alone = restarts.keys() | gates.passed_by_restart_at(last, plan)
    unasked = [node for node in kept if node.name not in left_alone]
    starting_over = {node.name for node in unasked if _starts_over(node, spec)}
    if options.only and last.phase is not Phase.COMPLETED and isinstance(spec, ChainSpec):
        starting_over -= spec.templates.keys()  # Their failures stand until a restart without `only`.
    cleared = {*asked, *plan.finally_names, *starting_over}
    rechecked = {
        node.name
        for node in unasked
        if last.phase is not Phase.COMPLETED and gates.is_rechecked(node, spec, last)
    }
    reached = {
        node.name: _cleared(node, status)
        if node.name in cleared
        else _carried_over(node, plan, again=node.name in rechecked)
        for node in kept
    }
    skip = names_to_skip(last, spec, options)
    reached = with_skipped(status.with_reached(reached.values()), plan, skip, now).reached
    for node in kept:  # A skipped gate still hands on its last outputs.
        if node.phase is Phase.COMPLETED and reached[node.name].reason is Reason.SKIPPED:
            reached[node.name] = reached[node.name].with_changes(
                outputs={} if node.name in asked else node.outputs
            )
    for name, restart in restarts.items():
        if options.only and name in asked:  # `only` names the whole job too.
            continue
        node = reached.get(name) or status.blank(name)
        assert isinstance(node, EntryStatus)
        assert isinstance(spec, ChainSpec)
        merged = _with_pending(restart, node.restart, spec.templates[name].plan)
        reached[name] = node.with_changes(restart=merged, again=node.result is not None, handled=False)
    running_again = asked | {name for name, node in reached.items() if node.again or not node.result}
    repeated = (asked | restarted_in_part(spec, options)) & last.reached.keys()
    for name in _approvals_to_ask_again(last, reached, plan, running_again | {*skip}, repeated):
        reached[name] = _cleared(reached[name], status)
        running_again.add(name)
    only = sorted(running_again & (cleared | restarts.keys())) if options.only and not afresh else []
    status = status.with_changes(fired_stops=gates.still_fired(last, plan, running_again), only=only)
    if isinstance(status, JobStatus):
        status = status.with_changes(
            possibly_begun={k: v for k, v in status.possibly_begun.items() if k not in cleared}
        )
    not_blank = (node for node in reached.values() if node.with_changes(since=1) != status.blank(node.name))
    return status.with_reached(not_blank)


def _with_pending(restart: JobRestart, pending: JobRestart | None, plan: Plan) -> JobRestart:
    """What a job is asked, if the chain ended before the job got the `pending` request. Raises RefusedError.

    A new `from` or `only` replaces that. A `skip` must not, or the job would keep its old results.
    """
    if pending is None or restart.from_ or restart.only:
        return restart
    if pending.from_:
        return pending.with_changes(skip=list(dict.fromkeys([*pending.skip, *restart.skip])))
    refusals.check_skip(plan, restart.skip)
    skipped = {each for name in restart.skip for each in plan.with_nested_nodes(name)}
    only = [name for name in pending.only if name not in skipped]
    return JobRestart(only=only) if only else restart


def _approvals_to_ask_again(
    last: RunStatus, reached: Mapping[str, FlowNodeStatus], plan: Plan, changing: set[str], repeated: set[str]
) -> list[str]:
    """The approvals that need a new answer. `changing` has the steps or jobs whose results are to change.

    One that was given does not cover work that is `repeated` after it. In a Completed run, a transition has
    taken any rejection or timeout to the end, so that stands like any other result.
    """
    if not plan.approvals:
        return []
    later = set[str]().union(*(plan.nodes_after(name) for name in changing & plan.nodes.keys()))

    def stands(node: FlowNodeStatus) -> bool:
        if node.approval and node.approval.approved:
            return repeated.isdisjoint(plan.nodes_after(node.name))
        return last.phase is Phase.COMPLETED and not node.again

    return [
        name for name in plan.approvals if name in reached and (name in later or not stands(reached[name]))
    ]


def _starts_over(node: FlowNodeStatus, spec: FlowSpec) -> bool:
    """Whether a step or job runs from its start, though `from` does not name it."""
    if isinstance(spec, JobSpec):
        return node.phase is Phase.COMPLETED and spec.step(node.name).rerun_if_completed
    # A one-step job that the chain's transition failed runs again, as that step alone would.
    assert isinstance(spec, ChainSpec)
    if (job := spec.templates.get(node.name)) is None:  # It is a wait.
        return gates.is_failed_by_transition(node)
    steps = [step for step in job.own_steps.values() if step.name not in job.plan.finally_names]
    is_one_step = len(steps) == 1 and not steps[0].partitions
    return gates.is_failed_by_transition(node) and is_one_step and job.restartable


def _carried_over(node: FlowNodeStatus, plan: Plan, *, again: bool) -> FlowNodeStatus:
    """The status of a step or job that keeps its checkpoints, marked `again` unless its result stands."""
    handled = node.handled and any(
        each.catches_failure
        for name in plan.with_enclosing_splits(node.name)
        for each in plan.nodes[name].transitions
    )
    # A longer job that a chain's transition failed has nothing unfinished, and must not be repeated unasked.
    stands = (
        node.phase is Phase.COMPLETED
        or handled
        or (isinstance(node, EntryStatus) and gates.is_failed_by_transition(node))
    )
    return node.with_changes(
        handled=handled, again=again or node.again or (node.result is not None and not stands)
    )


def _cleared(node: FlowNodeStatus, status: RunStatus) -> FlowNodeStatus:
    """The status of a step or job whose result and checkpoints no longer count."""
    blank = status.blank(node.name).with_changes(since=status.execution)
    if isinstance(node, StepStatus):
        return blank.with_changes(earlier_starts=node.earlier_starts + bool(node.start_time))
    assert isinstance(node, EntryStatus)
    return blank.with_changes(job=node.job, uid=node.uid)


def with_skipped(status: S, plan: Plan, names: Collection[str], now: datetime) -> S:
    """The status with the named steps or jobs SKIPPED, except those whose Completed result stands.

    Raises RefusedError, since it is also used for a chain's job that has never run.
    """
    refusals.check_skip(plan, names)
    reached = status.reached
    for name in (
        each for outer in names for each in plan.with_nested_nodes(outer) if each not in plan.splits
    ):
        node = reached.get(name) or status.blank(name)
        if node.phase is not Phase.COMPLETED or node.again:
            cleared = _cleared(node, status).with_changes(execution=status.execution)
            reached[name] = with_result(cleared, SKIPPED, now)
    return status.with_reached(reached.values())
