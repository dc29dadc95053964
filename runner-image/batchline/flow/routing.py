"""Decides where the flow goes when one node has ended. These are rules 2 to 6 of docs/flow.md."""

from __future__ import annotations

from dataclasses import dataclass, replace

from batchline.flow.matching import matching_transition
from batchline.flow.plan import Node, Transition
from batchline.flow.results import WAIT_FAILURES, Phase, Reason, Result

NEVER_RETRIED = (Reason.START_FAILED, Reason.INVALID_SPEC, Reason.START_LIMIT, Reason.WAIT_TIMEOUT)
MATCHABLE_FAILURES = (Reason.END_CODE, *WAIT_FAILURES)
"""The reasons of the failures that a transition can turn into a success."""


@dataclass(frozen=True)
class Route:
    """Where a node's result leads: to the next node, or to the end of the run."""

    judged: Result
    """The node's result, with the phase that its transitions give it."""
    next: str | None = None
    """The next node's name, ONWARD or END. None if `finish` is set."""
    finish: Result | None = None
    """The result with which the run finishes, unless a split catches it as a failure."""
    transition: Transition | None = None
    """The transition that was followed, if any."""


def route(node: Node, stored: Result, following: str, *, stop_has_fired: bool = False) -> Route:
    """Route a node's result. `following` is where the node leads by default."""
    result = as_returned(stored)
    if transition := matching_transition(node, result):
        judged = _judged(result, transition)
    elif result.phase is Phase.COMPLETED:
        return _route_without_transition(node, result, following)
    else:
        judged, catchers = result, (each for each in node.transitions if each.catches_failure)
        transition = next(catchers, None) if result.phase is Phase.FAILED else None
    if transition is None:
        return Route(result, finish=result)
    if not transition.finish:
        return Route(judged, transition.next or following, transition=transition)
    pauses_again = judged.phase is Phase.FAILED and not transition.restart_at
    if transition.finish is Phase.STOPPED and stop_has_fired and not pauses_again:
        return Route(judged, transition.restart_at or node.next or following, transition=transition)
    return Route(judged, finish=_finish_result(judged, transition), transition=transition)


def may_retry(node: Node, result: Result) -> bool:
    """Whether the result is a failure that `retry` applies to. One that matches a transition is not."""
    failure = result.phase is Phase.FAILED and result.reason not in NEVER_RETRIED
    return failure and matching_transition(node, result) is None


def as_returned(stored: Result) -> Result:
    """Undo what a transition did to a stored result's phase, so that it is routed the same way each time.

    The reason shows what the phase was: EndCode stays on an end code outside successCodes, as WaitTimeout
    does on a wait that ran out, and Transition marks an end code inside.
    """
    if stored.reason in MATCHABLE_FAILURES:
        return replace(stored, phase=Phase.FAILED)
    if stored.reason is Reason.TRANSITION and stored.phase is Phase.FAILED:
        return replace(stored, phase=Phase.COMPLETED, reason=None)
    return stored


def _judged(result: Result, transition: Transition) -> Result:
    if transition.finish is not Phase.FAILED:
        return replace(result, phase=Phase.COMPLETED)
    reason = result.reason if result.reason in MATCHABLE_FAILURES else Reason.TRANSITION
    return replace(result, phase=Phase.FAILED, reason=reason)


def _route_without_transition(node: Node, result: Result, following: str) -> Route:
    if node.next or not node.routes_by_result:
        return Route(result, node.next or following)
    message = (
        f"Exit status {result.exit_status!r} with end code {result.end_code} matches none of: "
        f"{', '.join(map(str, node.transitions))}. Add a transition, or `next`."
    )
    failure = Result(Phase.FAILED, result.end_code, result.exit_status, Reason.NO_TRANSITION_MATCHED, message)
    return Route(result, finish=failure)


def _finish_result(judged: Result, transition: Transition) -> Result:
    assert transition.finish
    exit_status = transition.exit_status or judged.exit_status
    message = f"Its transition ({transition}) finished the run as {transition.finish.value}. {judged.message}"
    reason = {Phase.FAILED: judged.reason, Phase.STOPPED: Reason.TRANSITION}.get(transition.finish)
    return Result(transition.finish, judged.end_code, exit_status, reason, message.strip())
