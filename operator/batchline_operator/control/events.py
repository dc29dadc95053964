"""The Kubernetes Events for a change in a run's status."""

from __future__ import annotations

from dataclasses import dataclass

from batchline.flow.results import Phase, Reason
from batchline_operator.api.run_status import JobStatus, RunStatus
from batchline_operator.api.status import LATE
from batchline_operator.api.step_status import FlowNodeStatus
from batchline_operator.control.job.pool_waits import only_waits_its_turn
from batchline_operator.control.ttl import describe_blocked_ttl


@dataclass(frozen=True)
class Event:
    reason: str
    message: str
    warning: bool = False


def events_between(old: RunStatus, new: RunStatus) -> list[Event]:
    events = [
        Event("Refused", each.message, True)
        for each in new.requests.refused
        if each not in old.requests.refused
    ]
    renewed = old.instance not in (None, new.instance)
    if renewed:
        events.append(Event("SpecChanged", f"The spec has changed, so it runs afresh as {new.instance}."))
    if new.execution != old.execution or renewed:
        joblog = f" Its joblog is {new.joblog}." if isinstance(new, JobStatus) and new.joblog else ""
        events.append(
            Event(
                "Restarted" if old.execution and not renewed else "Started",
                f"Execution {new.execution} began.{joblog}",
            )
        )
        resumed = [node.name for node in new.reached.values() if _will_resume(node, old)]
        if resumed and new.parameters_hash != old.parameters_hash:
            message = (
                f"The parameters have changed, and {', '.join(resumed[:10])} will resume from a checkpoint."
            )
            events.append(Event("ParametersChanged", message, warning=True))
    if new.kept_for and new.kept_for != old.kept_for:
        events.append(Event("Kept", describe_blocked_ttl(new.kept_for), warning=True))
    if new.stop and new.stop != old.stop:
        events.append(
            Event(Phase.STOPPING.value, f"A {'forced' if new.stop.force else 'graceful'} stop was requested.")
        )
    if (wait := _troubled_wait(new)) and wait is not _troubled_wait(old):
        events.append(Event(wait.value, new.message, warning=True))
    if new.is_late and not old.is_late:
        events += [Event(LATE, each.message, warning=True) for each in new.conditions if each.type == LATE]
    if (result := new.result) and ((new.phase, new.execution) != (old.phase, old.execution) or renewed):
        code = "no end code" if result.end_code is None else f"end code {result.end_code}"
        message = f"{result.phase.value} with {code}, exit status {result.exit_status}. {result.message}"
        reason = result.phase if result.phase is not Phase.FAILED else result.reason or result.phase
        # A Completed run has a message only if something is amiss, such as a thread that had to be ended.
        events.append(Event(reason.value, message.strip(), warning=bool(result.message)))
    return events


def _troubled_wait(status: RunStatus) -> Reason | None:
    """The reason of a wait that calls for a warning. A turn at a pool's busy runners does not."""
    is_waiting = status.reason in (Reason.WAITING, Reason.RETRYING)
    return status.reason if is_waiting and not only_waits_its_turn(status.message) else None


def _will_resume(node: FlowNodeStatus, old: RunStatus) -> bool:
    before = old.reached.get(node.name)
    unfinished = node.again or (node.phase is not Phase.COMPLETED and not node.handled)
    return bool(
        before and getattr(before, "checkpointed", False) and before.since == node.since and unfinished
    )
