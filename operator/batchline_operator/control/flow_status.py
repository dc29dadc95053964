"""Passes a run's status to the flow engine, and records the engine's answers. For jobs and chains."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from batchline.flow import engine
from batchline.flow.expansion import JOB_FACTS
from batchline.flow.matching import matching_transition
from batchline.flow.plan import Node, Plan
from batchline.flow.results import Phase, Reason, Result, failed, stopped
from batchline.flow.routing import as_returned
from batchline.protocol.report import shorten
from batchline.protocol.stop import Stop
from batchline_operator.api.flow import FlowSpec
from batchline_operator.api.run_status import RunStatus
from batchline_operator.api.status import PhaseStatus
from batchline_operator.api.step_status import FlowNodeStatus
from batchline_operator.api.validation import InvalidError
from batchline_operator.control.resource import Resource, Spec

F = TypeVar("F", bound=FlowSpec)
S = TypeVar("S", bound=RunStatus)
P = TypeVar("P", bound=PhaseStatus)

WAIT_REASONS = (Reason.WAITING, Reason.QUEUED, Reason.AWAITING)


def with_spec(run: Resource[F, S], status: S, spec: Spec[F]) -> S:
    """The status with the execution tied to the spec that it runs, and with its instance and number set."""
    return status.with_changes(
        spec=spec.inline_text,
        spec_hash=spec.hash,
        work_hash=spec.work_hash,
        instance=run.instance,
        execution=status.execution or 1,
    )


def failed_for_invalid_spec(status: S, error: InvalidError | str, now: datetime) -> S:
    return with_run_result(status, engine.RunResult(failed(Reason.INVALID_SPEC, str(error))), now)


def is_underway(node: FlowNodeStatus) -> bool:
    return node.phase is not None and not node.phase.finished


def apply_routing(
    status: S,
    plan: Plan,
    now: datetime,
    overdue: Result | None = None,
    unroutable: Collection[str] = (),
    parallelism: int | None = None,
) -> tuple[S, engine.FlowPosition]:
    """Run the flow engine on the status.

    Returns the status, with its splits and the effects of transitions recorded, and the flow's position.
    `overdue`, `unroutable` and `parallelism` are as in `engine.State`.
    """
    reached = status.reached
    leaves = [
        node for node in reached.values() if node.name in plan.nodes and not plan.nodes[node.name].split
    ]
    state = engine.State(
        results={node.name: result for node in leaves if not node.again and (result := node.result)},
        underway={node.name for node in leaves if is_underway(node)},
        unroutable={
            *unroutable,
            *(name for name in plan.approvals if is_refused_approval(reached.get(name), plan)),
        },
        fired_stops=status.fired_stops,
        stop=engine.StopRequest(status.stop.force, status.stop.late) if status.stop else None,
        overdue=overdue,
        parallelism=parallelism,
        only=status.only,
    )
    position = engine.evaluate(plan, state)
    for name in [*reversed(position.open_splits), *position.judged]:
        if plan.nodes[name].split:
            split = reached.get(name) or status.blank(name).with_changes(
                execution=status.execution, start_time=now
            )
            result = position.judged.get(name)
            reached[name] = (
                with_result(split, result, split.completion_time or now)
                if result
                else split.with_changes(phase=Phase.RUNNING)
            )
        else:
            # Under a stop no route is taken, so a failure has not been gone around.
            handled = name in position.handled and (reached[name].handled or not (status.stop or overdue))
            result = position.judged[name]
            reached[name] = reached[name].with_changes(
                phase=result.phase, reason=result.reason, handled=handled
            )
    # What has a result from an earlier execution is not waiting to run.
    held_up = [name for name in position.held_up if name not in state.results]
    passed_over = [name for name in position.passed_over if name not in state.results]
    status = status.with_changes(passed_over=passed_over, held_up=held_up)
    return status.with_reached(reached.values()), position


def is_refused_approval(approval: FlowNodeStatus | None, plan: Plan) -> bool:
    """Whether an approval has failed, and no literal `when` takes that. `when: FAILED` must not pass it."""
    if not (approval and approval.result and approval.phase is Phase.FAILED):
        return False
    return not matching_transition(plan.nodes[approval.name], as_returned(approval.result))


def forbids_catching(status: PhaseStatus, node: Node, deadline: datetime | None, now: datetime) -> bool:
    """Whether a step or job failed at or after the deadline, with a result that no transition names."""
    assert status.result
    is_late = deadline is not None and (status.completion_time or now) >= deadline
    return is_late and not matching_transition(node, as_returned(status.result))


def with_result(status: P, result: Result, when: datetime) -> P:
    return status.with_changes(
        phase=result.phase,
        reason=result.reason,
        message=shorten(result.message),
        end_code=result.end_code,
        exit_status=result.exit_status,
        completion_time=when,
    )


def with_run_result(status: S, run_result: engine.RunResult, now: datetime, plan: Plan | None = None) -> S:
    """The status of an execution that has ended. `plan` is None if its spec was invalid."""
    result = run_result.result
    gone = stopped(Reason.KILLED, "The execution ended without it.")
    status = status.with_reached(
        with_result(n, gone, now) if is_underway(n) else n for n in status.reached.values()
    )
    if (
        result.phase is Phase.STOPPED
        and result.reason is Reason.TRANSITION
        and run_result.node not in status.fired_stops
    ):
        status = status.with_changes(fired_stops=[*status.fired_stops, run_result.node])
    if plan:
        unreached = () if result.phase is Phase.COMPLETED else plan.nodes.keys() - status.reached.keys()
        status = status.with_changes(unreached=sorted(unreached))
    return with_result(status, result, now).with_changes(
        spec=None, failed_step=run_result.node if result.phase is Phase.FAILED else None
    )


def with_active_phase(status: S, plan: Plan) -> S:
    """The status of a run that goes on, with its phase and the first thing that it waits for.

    The message begins with a graph's failures, since its other branches may go on for hours.
    """
    own = [
        n for n in status.reached.values() if n.execution == status.execution and n.name not in plan.splits
    ]
    begun = any(node.start_time for node in own)
    phase = Phase.STOPPING if status.stop else Phase.RUNNING if begun else Phase.PENDING
    # A wait that was asked for must not hide one that may need attention.
    waits = (node for node in own if is_underway(node) and node.reason)
    waiting = min(waits, key=lambda node: node.reason is Reason.AWAITING, default=None)
    note = failures_so_far(status, plan)
    if waiting is None:
        return status.with_changes(phase=phase, reason=None, message=note)
    message = f"{note} {engine.prefix_with_node(plan, waiting.name, describe_wait(waiting))}"
    return status.with_changes(phase=phase, reason=wait_reason(waiting), message=shorten(message))


def failures_so_far(status: RunStatus, plan: Plan) -> str:
    """A sentence that names what has failed in this execution of a graph. Otherwise it is empty."""
    own = (
        n for n in status.reached.values() if n.execution == status.execution and n.name not in plan.splits
    )
    failures = [node.name for node in own if node.phase is Phase.FAILED and not node.handled]
    return engine.describe_failures(plan, failures) if failures and plan.has_graph else ""


def wait_reason(status: PhaseStatus) -> Reason:
    return status.reason if status.reason in WAIT_REASONS else Reason.RETRYING


def describe_wait(status: PhaseStatus) -> str:
    if retry_time := getattr(status, "retry_time", None):
        if status.reason is Reason.AWAITING:
            return f"{status.message} It looks again at {retry_time:%Y-%m-%dT%H:%M:%SZ}."
        return f"It failed, and is retried at {retry_time:%Y-%m-%dT%H:%M:%SZ}. {status.message}"
    return status.message


def values_for_finally(
    run_result: engine.RunResult, values: Mapping[str, str], used: Iterable[str]
) -> dict[str, str]:
    """The values of a `finally` node's references. An output that nothing set is empty, as it must run."""
    result = run_result.result
    end_code = "" if result.end_code is None else str(result.end_code)
    failed_step = run_result.node if result.phase is Phase.FAILED else None
    facts = (result.phase.value, end_code, result.exit_status, failed_step or "")
    return {**dict.fromkeys(used, ""), **values, **dict(zip(JOB_FACTS, facts, strict=True))}


def stop_for(status: RunStatus, plan: Plan, name: str) -> Stop | None:
    """The stop to pass on to a step or job, if any. Only a forced stop reaches `finally`."""
    if status.stop is None:
        return None
    if status.stop.force:
        return Stop.FORCE
    return None if name in plan.finally_names else Stop.GRACEFUL
